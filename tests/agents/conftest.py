from contextlib import ExitStack
from functools import cache

import pytest

from tests.agents.provider import Provider
from tests.agents.script import POLICY
from tests.support.proxy import Proxy
from tests.support.upstream import ScriptedUpstream


@pytest.fixture(scope="package")
def shared_upstream():
    with ScriptedUpstream() as scripted:
        scripted.provider = None  # each test brings its own
        yield scripted


@pytest.fixture
def model(shared_upstream):
    """`model(*turns)` scripts the shared upstream, and gives the `Provider`."""

    def script(*turns):
        shared_upstream.play(provider := Provider(*turns))
        return provider

    return script


@pytest.fixture(scope="package")
def gate(shared_upstream, tmp_path_factory):
    """`gate(on_block)` is a `callgate serve` before the shared upstream."""
    with ExitStack() as stack:

        @cache
        def started(on_block="error"):
            policy = {**POLICY, "on_block": on_block}
            return stack.enter_context(Proxy(tmp_path_factory.mktemp("gate"), shared_upstream.url, policy=policy))

        yield started


@pytest.fixture(params=[False, True], ids=["plain", "streamed"])
def stream(request):
    return request.param
