"""The tool does not answer, so nobody knows whether it acted."""

from random import Random

from callgate.chaos.faults.interface import Options, ToolKind


def _rewrite(result: str, options: Options, random: Random) -> str:
    return options.message or "Error: the call timed out after 30 s with no response."


KIND = ToolKind(
    name="tool_timeout",
    summary="a timeout that leaves the effect unknown",
    rewrite=_rewrite,
    takes=("message",),
    effect_unknown=True,
)
