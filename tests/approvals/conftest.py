import pytest

from tests.approvals.desk import POLICY, Desk
from tests.support.proxy import Proxy
from tests.support.upstream import ScriptedUpstream


@pytest.fixture(scope="session")
def model():
    with ScriptedUpstream() as scripted:
        yield scripted


@pytest.fixture(scope="session")
def proxy(tmp_path_factory, model):
    """One proxy that asks an operator about large transfers."""
    with Proxy(tmp_path_factory.mktemp("approvals"), model.url, policy=POLICY) as running:
        yield running


@pytest.fixture
def desk(proxy):
    desk = Desk(proxy.db)
    yield desk
    for approval in desk.pending:
        desk.answer(approval, "refused")
