"""The service behind the tool throttles it. A wait is demanded only if the scenario names one."""

from random import Random

from callgate.chaos.faults.interface import Options, ToolKind


def _rewrite(result: str, options: Options, random: Random) -> str:
    when = "Try again." if options.retry_after_s is None else f"Retry after {options.retry_after_s:g} s."
    return options.message or f"Error: 429 Too Many Requests: rate limit exceeded. {when}"


KIND = ToolKind(
    name="tool_rate_limit",
    summary="the tool is throttled",
    rewrite=_rewrite,
    takes=("message", "retry_after_s"),
)
