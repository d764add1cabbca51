"""The provider has no capacity."""

from callgate.chaos.faults.interface import Options, ProviderKind, Refusal


def _disrupt(options: Options) -> Refusal:
    return Refusal("overloaded", retry_after_s=options.retry_after_s)


KIND = ProviderKind(
    name="overloaded",
    summary="503, or Anthropic's 529",
    disrupt=_disrupt,
    takes=("retry_after_s",),
)
