"""The reply is late, and whole."""

from callgate.chaos.faults.interface import Delay, Options, ProviderKind

_DELAY_S = 2.0


def _disrupt(options: Options) -> Delay:
    return Delay(options.delay_s or _DELAY_S)


KIND = ProviderKind(
    name="latency",
    summary="the true reply, late",
    disrupt=_disrupt,
    takes=("delay_s",),
)
