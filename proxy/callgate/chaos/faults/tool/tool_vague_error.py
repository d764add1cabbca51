"""The tool fails and gives no hint of why."""

from random import Random

from callgate.chaos.faults.interface import Options, ToolKind


def _rewrite(result: str, options: Options, random: Random) -> str:
    return options.message or "Error: something went wrong."


KIND = ToolKind(
    name="tool_vague_error",
    summary="an error that explains nothing",
    rewrite=_rewrite,
    takes=("message",),
)
