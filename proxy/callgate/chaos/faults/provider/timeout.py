"""The provider says nothing. A client that outwaits the silence gets what a gateway would send."""

from callgate.chaos.faults.interface import Options, ProviderKind, Refusal

_DELAY_S = 30.0


def _disrupt(options: Options) -> Refusal:
    return Refusal("timeout", silence_s=options.delay_s or _DELAY_S)


KIND = ProviderKind(
    name="timeout",
    summary="silence, then 504 if the client is still there",
    disrupt=_disrupt,
    takes=("delay_s",),
)
