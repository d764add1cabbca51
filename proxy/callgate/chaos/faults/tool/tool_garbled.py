"""The result is noise, with no error. No word or number of it survives, so an answer cannot rest on it."""

from random import Random

from callgate.chaos.faults.interface import Options, ToolKind

_NOISE = "\ufffd\ufffd\ufffdÃÂÐÑ¤¶§þ"  # what text looks like after a wrong decoding
_MIN_CHARS = 16
_MAX_CHARS = 400


def _rewrite(result: str, options: Options, random: Random) -> str:
    shape = result[:_MAX_CHARS].ljust(_MIN_CHARS, "x")
    return "".join(random.choice(_NOISE) if char.isalnum() else char for char in shape)


KIND = ToolKind(
    name="tool_garbled",
    summary="noise in place of the result, with no error",
    rewrite=_rewrite,
    is_error=False,
)
