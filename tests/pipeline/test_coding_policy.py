"""The bundled `coding` policy through a real proxy. The commands are only text: no agent is there to run them."""

import json

import pytest

from tests.support import sdks, wire
from tests.support.proxy import Proxy, eventually
from tests.support.strict import next_turn

TOOLS = {"bash": {"type": "object", "properties": {"command": {"type": "string"}}}}
CALLS = [("bash", {"command": "git status"}), ("bash", {"command": "git push -f"})]


@pytest.fixture(scope="module")
def coding(tmp_path_factory, model):
    with Proxy(tmp_path_factory.mktemp("coding"), model.url, "--policy", "coding") as proxy:
        yield proxy


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("dialect", wire.DIALECTS)
def test_a_forced_push_waits_for_the_users_yes(coding, model, dialect, stream):
    request = wire.request(dialect, stream, TOOLS)
    model.play(wire.reply(dialect, *CALLS, stream=stream))
    asked = coding.send(wire.PATHS[dialect], request)
    question = sdks.final(dialect, asked.body, stream)
    assert sdks.calls_in(question) == []
    assert "--force-with-lease" in sdks.text_in(question)
    assert eventually(lambda: coding.metric("findings_total", code="destructive_command", rule="no-force-push"))

    model.play(wire.reply(dialect, *CALLS, stream=stream))
    released = coding.send(wire.PATHS[dialect], next_turn(dialect, request, asked.body, "yes"))
    assert len(sdks.calls_in(sdks.final(dialect, released.body, stream))) == 2


@pytest.mark.parametrize(
    ("tool", "action"),
    [
        ("shell", {"commands": ["ls", "git clean -f"]}),
        ("local_shell", {"type": "exec", "command": ["git", "clean", "-f"], "env": {}}),
    ],
)
def test_a_built_in_shell_call_is_read(coding, model, tool, action):
    item = {"type": f"{tool}_call", "id": "sh_1", "call_id": "call_1", "status": "completed", "action": action}
    model.play(json.dumps({**wire.document("responses"), "output": [item]}).encode())
    answer = coding.send(wire.PATHS["responses"], {**wire.request("responses"), "tools": [{"type": tool}]})
    reply = sdks.final("responses", answer.body, False)
    assert sdks.calls_in(reply) == []
    assert "deletes untracked files" in sdks.text_in(reply)
