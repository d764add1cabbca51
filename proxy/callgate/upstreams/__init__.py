"""Where attempts go: a real endpoint, the mock or a recording."""

import os
from pathlib import Path

from callgate.core.errors import UserError
from callgate.core.http import Upstream
from callgate.upstreams.connections import Connecting


def open_upstream(target: str, connecting: Connecting | None = None) -> Upstream:
    """Call it inside the event loop. Raises `UserError` if the target is wrong."""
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

    return HttpUpstream(target, connecting or Connecting())
