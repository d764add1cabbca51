import json

import pytest

from callgate.core.calls import Call, Result, Tool
from callgate.core.history import History, Message
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.guard.judge import judge
from callgate.guard.loading import load_policy

SCHEMAS = {
    "set_priority": {
        "properties": {"ticket": {"type": "integer"}, "priority": {"enum": ["low", "medium", "high"]}},
        "required": ["ticket", "priority"],
    },
    "pay": {"properties": {"to": {"type": "string"}, "amount": {"type": "number"}}},
    "look_up": None,
    "verify": None,
}
NOW = 1_804_237_200.0  # 2027-03-05T09:00:00Z


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value)


class Guard:
    """Short ways to write a policy, a history and a reply."""

    def __init__(self, folder):
        self.folder = folder

    def policy(self, content, **options):
        path = self.folder / "policy.yaml"
        path.write_text(as_text(content), encoding="utf-8")
        return load_policy(str(path), **options)

    def call(self, name, arguments="{}", **fields):
        return Call("c", name, as_text(arguments), slot=0, **fields)

    def request(self, history=(), schemas=SCHEMAS, **fields):
        """A history's item is the user's text, a `Message`, or (tool, arguments, result)."""
        messages = []
        for item in history:
            if isinstance(item, tuple):
                messages.append(Message("assistant", calls=(self.call(*item[:2]),)))
                messages.append(Message("tool", results=(Result("c", as_text(item[2])),)))
            else:
                messages.append(Message("user", item) if isinstance(item, str) else item)
        tools = {name: Tool(name, schema and json.dumps(schema).encode()) for name, schema in schemas.items()}
        return Request(**{"tools": tools, "history": History(messages), **fields})

    def judge(self, policy, *calls, text="", may_reask=True, **request):
        made = tuple(call if isinstance(call, Call) else self.call(*call) for call in calls)
        reply = Reply(text=text, calls=made)
        return judge(self.policy(policy), self.request(**request), reply, now=NOW, may_reask=may_reask)

    def rule(self, policy, *call, **request):
        """One call's verdict, then the codes of its findings."""
        (ruling,) = self.judge(policy, call if len(call) > 1 else call[0], **request).rulings
        return " ".join([ruling.verdict, *(finding.code for finding in ruling.findings)])


@pytest.fixture
def guard(tmp_path):
    return Guard(tmp_path)
