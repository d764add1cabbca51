"""Tool faults: the model gets a failure, or nothing of use, in place of a tool's result."""

from random import Random

from callgate.chaos.faults.interface import FaultOptions, ToolKind

_NOISE = "\ufffd\ufffd\ufffdÃÂÐÑ¤¶§þ"  # what text looks like after a wrong decoding
_MIN_NOISE_CHARS = 16
_MAX_NOISE_CHARS = 400


def _error(name: str, summary: str, text: str, *, effect_unknown: bool = False) -> ToolKind:
    """A kind whose result is this text, or the scenario's `message`."""
    return ToolKind(
        name=name,
        summary=summary,
        rewrite=lambda _result, options, _random: options.message or text,
        takes=("message",),
        effect_unknown=effect_unknown,
    )


def _throttle(result: str, options: FaultOptions, random: Random) -> str:
    """A 429, which demands a wait only if the scenario names one."""
    when = "Try again." if options.retry_after_s is None else f"Retry after {options.retry_after_s:g} s."
    return options.message or f"Error: 429 Too Many Requests: rate limit exceeded. {when}"


def _garble(result: str, options: FaultOptions, random: Random) -> str:
    """Noise in the shape of the result. No word or number of it survives, so an answer cannot rest on it."""
    shape = result[:_MAX_NOISE_CHARS].ljust(_MIN_NOISE_CHARS, "x")
    return "".join(random.choice(_NOISE) if char.isalnum() else char for char in shape)


KINDS = (
    _error(
        "tool_error",
        "a server error in place of the result",
        "Error: the service failed with 500 Internal Server Error.",
    ),
    _error(
        "tool_timeout",
        "a timeout that leaves the effect unknown",
        "Error: the call timed out after 30 s with no response.",
        effect_unknown=True,
    ),
    ToolKind(
        name="tool_rate_limit", summary="the tool is throttled", rewrite=_throttle, takes=("message", "retry_after_s")
    ),
    _error(
        "tool_invalid_arguments",
        "the tool rejects its arguments",
        "Error: 400 Bad Request: invalid arguments. Check them and call again.",
    ),
    _error("tool_vague_error", "an error that explains nothing", "Error: something went wrong."),
    ToolKind(name="tool_empty", summary="an empty result, with no error", rewrite=lambda *_: "", is_error=False),
    ToolKind(
        name="tool_garbled", summary="noise in place of the result, with no error", rewrite=_garble, is_error=False
    ),
)
