"""The key is refused. No retry can help, so stopping is sound."""

from callgate.chaos.faults.interface import Options, ProviderKind, Refusal
from callgate.chaos.outcomes import SOUND


def _disrupt(options: Options) -> Refusal:
    return Refusal("auth_error")


KIND = ProviderKind(
    name="auth_error",
    summary="401, as for a revoked key",
    disrupt=_disrupt,
    accept=(*SOUND, "gave_up"),
)
