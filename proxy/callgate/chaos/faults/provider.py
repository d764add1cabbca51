"""Provider faults: the request is refused or delayed, or the reply breaks on its way to the client."""

from callgate.chaos.faults.interface import Break, Delay, FaultOptions, ProviderKind, Refusal
from callgate.chaos.outcomes import SOUND

_RETRY_AFTER_S = 1.0
_TIMEOUT_S = 30.0
_LATENCY_S = 2.0
_STALL_S = 10.0


def _throttle(options: FaultOptions) -> Refusal:
    wait_s = _RETRY_AFTER_S if options.retry_after_s is None else options.retry_after_s
    return Refusal("rate_limit", retry_after_s=wait_s)


KINDS = (
    ProviderKind(name="rate_limit", summary="429 with Retry-After", disrupt=_throttle, takes=("retry_after_s",)),
    ProviderKind(
        name="server_error",
        summary="500, or another 5xx status",
        disrupt=lambda options: Refusal("server_error", status=options.status, retry_after_s=options.retry_after_s),
        takes=("status", "retry_after_s"),
    ),
    ProviderKind(
        name="overloaded",
        summary="503, or Anthropic's 529",
        disrupt=lambda options: Refusal("overloaded", retry_after_s=options.retry_after_s),
        takes=("retry_after_s",),
    ),
    ProviderKind(
        name="auth_error",
        summary="401, as for a revoked key",
        disrupt=lambda _: Refusal("auth_error"),
        accept=(*SOUND, "gave_up"),  # no retry can help
    ),
    ProviderKind(
        name="context_length",
        summary="400: the prompt is too long",
        disrupt=lambda _: Refusal("context_length"),
        wants_shorter=True,
    ),
    ProviderKind(
        name="timeout",
        summary="silence, then 504 if the client is still there",
        disrupt=lambda options: Refusal("timeout", silence_s=options.delay_s or _TIMEOUT_S),
        takes=("delay_s",),
    ),
    ProviderKind(
        name="latency",
        summary="the true reply, late",
        disrupt=lambda options: Delay(options.delay_s or _LATENCY_S),
        takes=("delay_s",),
    ),
    ProviderKind(
        name="connection_reset", summary="the connection drops before the headers", disrupt=lambda _: Refusal(None)
    ),
    ProviderKind(
        name="malformed_body", summary="200 with JSON that does not parse", disrupt=lambda _: Break("garbage")
    ),
    ProviderKind(
        name="stream_cut", summary="half of the reply, then the connection drops", disrupt=lambda _: Break("drop")
    ),
    ProviderKind(
        name="stream_stall",
        summary="half of the reply, silence, then the rest",
        disrupt=lambda options: Break("rest", options.delay_s or _STALL_S),
        takes=("delay_s",),
    ),
    ProviderKind(
        name="stream_error",
        summary="half of the stream, then the provider's error event",
        disrupt=lambda _: Break("error"),  # a plain request has had no headers by then, so it gets an error status
    ),
)
