"""The history no longer fits the model."""

from callgate.chaos.faults.interface import Options, ProviderKind, Refusal


def _disrupt(options: Options) -> Refusal:
    return Refusal("context_length")


KIND = ProviderKind(
    name="context_length",
    summary="400: the prompt is too long",
    disrupt=_disrupt,
    wants_shorter=True,
)
