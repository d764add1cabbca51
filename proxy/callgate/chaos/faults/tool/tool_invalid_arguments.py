"""The tool rejects arguments that fit its schema."""

from random import Random

from callgate.chaos.faults.interface import Options, ToolKind


def _rewrite(result: str, options: Options, random: Random) -> str:
    return options.message or "Error: 400 Bad Request: invalid arguments. Check them and call again."


KIND = ToolKind(
    name="tool_invalid_arguments",
    summary="the tool rejects its arguments",
    rewrite=_rewrite,
    takes=("message",),
)
