import os
from contextlib import ExitStack

import pytest

from tests.support.proxy import Proxy
from tests.support.upstream import ScriptedUpstream

pytest_plugins = ["tests.postgres"]

# A developer's own recording must never receive a test's traffic.
os.environ.pop("CALLGATE_DB", None)


@pytest.fixture
def upstream():
    with ScriptedUpstream() as scripted:
        yield scripted


@pytest.fixture
def serve(tmp_path):
    """Starts `callgate serve` as a process: `serve(upstream.url, "--flag", policy={...})`."""
    with ExitStack() as stack:
        yield lambda *args, **settings: stack.enter_context(Proxy(tmp_path, *args, **settings))
