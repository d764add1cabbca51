import json

import pytest

from callgate.core.calls import Call, Tool
from callgate.core.history import History
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.guard.judge import judge
from callgate.guard.loading import load_policy


@pytest.fixture(scope="session")
def coding():
    """Gives the ruling of the bundled policy on one call."""
    policy = load_policy("coding")

    def rule(tool, arguments, history=(), kind="function"):
        request = Request(tools={tool: Tool(tool, kind=kind)}, history=History(history))
        reply = Reply(calls=(Call("c", tool, json.dumps(arguments), kind, slot=0),))
        (ruling,) = judge(policy, request, reply, now=0, may_reask=False).rulings
        return ruling

    return rule


@pytest.fixture(scope="session")
def found(coding):
    """Gives the rules of its findings, or the code of one that has none."""
    return lambda *call, **more: [finding.rule or finding.code for finding in coding(*call, **more).findings]
