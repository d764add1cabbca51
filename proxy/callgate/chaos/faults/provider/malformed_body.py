"""A reply that ends in good order, in the middle of its JSON."""

from callgate.chaos.faults.interface import Break, Options, ProviderKind


def _disrupt(options: Options) -> Break:
    return Break("garbage")


KIND = ProviderKind(
    name="malformed_body",
    summary="200 with JSON that does not parse",
    disrupt=_disrupt,
)
