"""The connection drops in the middle of the reply."""

from callgate.chaos.faults.interface import Break, Options, ProviderKind


def _disrupt(options: Options) -> Break:
    return Break("drop")


KIND = ProviderKind(
    name="stream_cut",
    summary="half of the reply, then the connection drops",
    disrupt=_disrupt,
)
