"""The reply stops in the middle, and goes on for a client that waits."""

from callgate.chaos.faults.interface import Break, Options, ProviderKind

_DELAY_S = 10.0


def _disrupt(options: Options) -> Break:
    return Break("rest", options.delay_s or _DELAY_S)


KIND = ProviderKind(
    name="stream_stall",
    summary="half of the reply, silence, then the rest",
    disrupt=_disrupt,
    takes=("delay_s",),
)
