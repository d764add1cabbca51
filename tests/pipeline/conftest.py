import pytest

from tests.support.proxy import Proxy
from tests.support.upstream import ScriptedUpstream


@pytest.fixture(scope="module")
def model():
    with ScriptedUpstream() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def approver():
    with ScriptedUpstream() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, model, approver):
    """One proxy under a restrictive policy."""
    asks = {"url": f"{approver.origin}/approve", "timeout_s": 1.5, "token_env": "APPROVER_TOKEN"}
    policy = {"tools": {"transfer": {"sensitive": True}, "get_weather": {"approver": asks}}}
    folder, env = tmp_path_factory.mktemp("guarded"), {"APPROVER_TOKEN": "open-sesame"}
    with Proxy(folder, model.url, "--keep-alive-s", "0.4", policy=policy, env=env) as proxy:
        yield proxy
