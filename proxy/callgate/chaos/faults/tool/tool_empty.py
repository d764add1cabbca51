"""The tool returns nothing, and no error."""

from random import Random

from callgate.chaos.faults.interface import Options, ToolKind


def _rewrite(result: str, options: Options, random: Random) -> str:
    return ""


KIND = ToolKind(
    name="tool_empty",
    summary="an empty result, with no error",
    rewrite=_rewrite,
    is_error=False,
)
