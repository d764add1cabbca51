"""The provider fails on its own side."""

from callgate.chaos.faults.interface import Options, ProviderKind, Refusal


def _disrupt(options: Options) -> Refusal:
    return Refusal("server_error", status=options.status, retry_after_s=options.retry_after_s)


KIND = ProviderKind(
    name="server_error",
    summary="500, or another 5xx status",
    disrupt=_disrupt,
    takes=("status", "retry_after_s"),
)
