"""The provider fails while it generates. A plain request has had no headers by then, so it gets an error status."""

from callgate.chaos.faults.interface import Break, Options, ProviderKind


def _disrupt(options: Options) -> Break:
    return Break("error")


KIND = ProviderKind(
    name="stream_error",
    summary="half of the stream, then the provider's error event",
    disrupt=_disrupt,
)
