"""Where attempts go: a real endpoint, the mock or a recording."""

from pathlib import Path

from callgate.core.http import Upstream
from callgate.upstreams.connections import Connecting


def open_upstream(target: str, connecting: Connecting | None = None) -> Upstream:
    """Call it inside the event loop. Raises `UserError` if the target is wrong."""
    kind, colon, file = target.partition(":")
    if kind == "mock":
        from callgate.upstreams.mock import MockUpstream

        return MockUpstream(Path(file) if colon else None)
    if kind == "replay":
        from callgate.upstreams.replay import ReplayUpstream

        return ReplayUpstream(file)
    from callgate.upstreams.http import HttpUpstream

    return HttpUpstream(target, connecting or Connecting())
