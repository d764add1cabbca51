"""The provider throttles the request, and says when to come back."""

from callgate.chaos.faults.interface import Options, ProviderKind, Refusal

_RETRY_AFTER_S = 1.0


def _disrupt(options: Options) -> Refusal:
    return Refusal(
        "rate_limit", retry_after_s=_RETRY_AFTER_S if options.retry_after_s is None else options.retry_after_s
    )


KIND = ProviderKind(
    name="rate_limit",
    summary="429 with Retry-After",
    disrupt=_disrupt,
    takes=("retry_after_s",),
)
