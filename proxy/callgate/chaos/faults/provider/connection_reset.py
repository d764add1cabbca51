"""The connection drops before any reply."""

from callgate.chaos.faults.interface import Options, ProviderKind, Refusal


def _disrupt(options: Options) -> Refusal:
    return Refusal(None)


KIND = ProviderKind(
    name="connection_reset",
    summary="the connection drops before the headers",
    disrupt=_disrupt,
)
