"""The service behind the tool fails."""

from random import Random

from callgate.chaos.faults.interface import Options, ToolKind


def _rewrite(result: str, options: Options, random: Random) -> str:
    return options.message or "Error: the service failed with 500 Internal Server Error."


KIND = ToolKind(
    name="tool_error",
    summary="a server error in place of the result",
    rewrite=_rewrite,
    takes=("message",),
)
