"""Where attempts go: a real endpoint, the mock or a recording."""

import os
from pathlib import Path

from msgspec import Struct

from callgate.core.errors import UserError
from callgate.core.http import Upstream


class ConnectionSettings(Struct, frozen=True):
    """The timeouts and the trust for a real endpoint or an approver."""

    connect_timeout_s: float = 10.0
    silence_timeout_s: float = 600.0  # the official SDKs' own timeout; a reasoning model may be silent for minutes
    ca_file: Path | None = None  # trusted beside the system's authorities


def check_upstream(target: str) -> None:
    """Raises the `UserError` that `open_upstream` would. It needs no event loop."""
    if target.partition(":")[0] in ("mock", "replay"):
        open_upstream(target)
    else:
        from callgate.upstreams.addresses import BaseUrl, proxy_for

        proxy_for(BaseUrl(target).origin)


def open_upstream(target: str, settings: ConnectionSettings | None = None, token: str = "", key: str = "") -> Upstream:
    """The upstream that `--upstream` names. Call it inside the event loop. Raises `UserError`.

    It is sent the `key` in the `token`'s place. Neither that nor a key in its URL comes back in a reply.
    """
    from callgate.recording.privacy.credentials import in_url

    upstream = _open(target, settings)
    if not (key or in_url(target)):
        return upstream
    from callgate.upstreams.keys import KeyedUpstream

    return KeyedUpstream(upstream, token, key, in_url(target))


def _open(target: str, settings: ConnectionSettings | None) -> Upstream:
    kind, colon, file = target.partition(":")
    if (kind == "replay" or (kind == "mock" and colon)) and not file:
        raise UserError(f"--upstream {target}: name the file, as in {kind}:FILE")
    if kind == "mock":
        from callgate.upstreams.mock import MockUpstream

        return MockUpstream(Path(os.path.expanduser(file)) if colon else None)
    if kind == "replay":
        from callgate.upstreams.replay import ReplayUpstream

        return ReplayUpstream(file)
    from callgate.upstreams.http import HttpUpstream

    return HttpUpstream(target, settings or ConnectionSettings())
