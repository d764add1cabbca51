"""Several agents behind one proxy: their routes, keys and reloads, and what keeps them apart."""

import json
import shutil
from contextlib import ExitStack, closing
from types import SimpleNamespace

import anthropic
import openai
import pytest

from tests.approvals.desk import LARGE, POLICY, Desk, fresh
from tests.support import wire
from tests.support.proxy import Proxy, callgate, eventually
from tests.support.upstream import Scripted, ScriptedUpstream

KEY = "sk-proj-9f8e7d6c5b4a39281706f5e4wxyz"
TOKEN = "support-token-51c0ffee"
ENV = {"SUPPORT_TOKEN": f"{TOKEN}\n", "PROVIDER_KEY": KEY, "CODER_TOKEN": "coder-token-77aa88bb"}
SUPPORT, CODER = {"authorization": f"Bearer {TOKEN}"}, {"x-api-key": ENV["CODER_TOKEN"]}
CHAT = wire.PATHS["chat"]


def write(path, content):
    path.write_text(json.dumps(content, indent=1))
    return path


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    with ExitStack() as stack:
        first, second = (stack.enter_context(ScriptedUpstream()) for _ in range(2))
        write(folder / "strict.yaml", {"tools": {"transfer": {"deny": True}}})
        agents = {
            "support": {"upstream": first.url, "token_env": "SUPPORT_TOKEN", "upstream_key_env": "PROVIDER_KEY"},
            "coder": {"upstream": second.url, "policy": "strict.yaml", "token_env": "CODER_TOKEN"},
            "open": {"upstream": second.url},
        }
        config = write(folder / "callgate.yaml", {"agents": agents})
        proxy = stack.enter_context(Proxy(folder, None, "--config", config, "--log-format", "json", env=ENV))
        yield SimpleNamespace(proxy=proxy, first=first, second=second)


@pytest.fixture
def rig(running):
    for upstream in (running.first, running.second):
        upstream.play(wire.reply("chat", text="Hello."))
    return running


def recorded(proxy, answer, columns):
    sql = f"select {columns} from exchanges where id = ?"
    return eventually(lambda: proxy.rows(sql, answer.headers["x-callgate-exchange"]))[0]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("dialect", wire.DIALECTS)
def test_each_agent_has_its_own_upstream_and_policy(rig, dialect, stream):
    for upstream in (rig.first, rig.second):
        upstream.play(lambda _: wire.reply(dialect, wire.TRANSFER, stream=stream))
    path, request = wire.PATHS[dialect], wire.request(dialect, stream)
    allowed = rig.proxy.send(f"/agents/support/runs/night{path}", request, SUPPORT)
    assert (allowed.status, len(rig.first.received), len(rig.second.received)) == (200, 1, 0)
    assert rig.first.received[0].target == path
    denied = rig.proxy.send(f"/agents/coder{path}", request, CODER)
    assert denied.status == 422
    assert rig.second.received[0].headers["x-api-key"] == ENV["CODER_TOKEN"]
    assert recorded(rig.proxy, allowed, "agent, run, policy_name") == ("support", "night", "default")
    assert recorded(rig.proxy, denied, "agent, run, policy_name") == ("coder", None, "strict")
    assert rig.proxy.metric("tool_calls_total", agent="coder", verdict="blocked")
    assert not rig.proxy.metric("tool_calls_total", agent="support", verdict="blocked")


@pytest.mark.parametrize("place", ["authorization", "x-api-key", "api-key", "x-goog-api-key", "?key"])
def test_the_key_goes_where_the_token_was_and_no_other_credential_goes(rig, place):
    headers = {"x-copy": TOKEN, "x-http-method-override": "GET", **({} if place == "?key" else {place: TOKEN})}
    query = f"?a=1&key={TOKEN}" if place == "?key" else "?a=1"
    assert rig.proxy.send(f"/agents/support{CHAT}{query}", wire.request("chat"), headers).status == 200
    [sent] = rig.first.received
    assert KEY in (sent.target if place == "?key" else sent.headers[place])
    everything = f"{sent.target} {sent.headers}"
    assert everything.count(KEY) == 1
    assert not any(word in everything for word in (TOKEN, "sk-test", "override"))


def test_the_official_sdks_get_in_with_the_token_and_raise_their_own_errors_without(rig):
    base, hello = f"{rig.proxy.origin}/agents/support", {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
    with openai.AzureOpenAI(azure_endpoint=base, api_key=TOKEN, api_version="2024-10-21") as azure:
        assert azure.chat.completions.create(**hello).choices[0].message.content == "Hello."
    with openai.OpenAI(base_url=f"{base}/v1", api_key=KEY) as client, pytest.raises(openai.AuthenticationError):
        client.chat.completions.create(**hello)
    with anthropic.Anthropic(base_url=base, api_key="x") as client, pytest.raises(anthropic.AuthenticationError) as e:
        client.messages.create(**hello, max_tokens=9)
    assert (e.value.body["type"], e.value.body["error"]["type"]) == ("error", "authentication_error")
    assert [one.headers["api-key"] for one in rig.first.received] == [KEY]


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        (f"/agents/support{CHAT}", CODER, 401),
        (f"/agents/support{CHAT}", {"authorization": f"Bearer {TOKEN[:-1]}"}, 401),
        (f"/agents/support{CHAT}", {"authorization": "Bearer é"}, 401),
        ("/agents/support/v1/embeddings", {"authorization": ""}, 401),
        (f"/agents/open/../support{CHAT}", {}, 401),
        (f"/agents/nobody{CHAT}", SUPPORT, 404),
        ("/agents/support/metrics", SUPPORT, 404),
        ("/agents", SUPPORT, 404),
        (CHAT, SUPPORT, 404),
        (f"/runs/a/agents/support{CHAT}", SUPPORT, 404),
        ("/agents/support/v1/realtime/client_secrets", SUPPORT, 400),
        ("/agents/support/v1/batches", SUPPORT, 400),
    ],
)
def test_what_is_refused_reaches_no_upstream(rig, path, headers, status):
    answer = rig.proxy.send(path, wire.request("chat"), headers)
    assert (answer.status, rig.first.received, rig.second.received) == (status, [], [])
    assert answer.json()["error"]["message"].startswith("callgate: ")
    assert recorded(rig.proxy, answer, "agent")[0] in ("", "support")


def test_a_key_that_the_provider_repeats_reaches_no_client_record_or_log(rig):
    said = f"Incorrect API key provided: {KEY}, also sk-proj-****wxyz and {KEY[:20]}..."
    stream = wire.reply("chat", text=f"{'.' * 80} {KEY}", stream=True)
    cut = stream.index(KEY.encode()) + 9
    answers = []
    for scripted in (
        Scripted([json.dumps({"error": {"message": said}}).encode()], status=401),
        Scripted([stream[:cut], stream[cut:]]),
    ):
        rig.first.play(scripted)
        answers.append(rig.proxy.send(f"/agents/support{CHAT}", wire.request("chat", stream=True), SUPPORT))
    assert answers[0].status == 401
    assert (
        answers[0].json()["error"]["message"] == "Incorrect API key provided: [removed], also [removed] and [removed]"
    )
    assert b"[removed]" in answers[1].body
    recorded(rig.proxy, answers[1], "id")
    exported = callgate("log", "export", "--db", rig.proxy.db, "--agent", "support").stdout
    assert "Incorrect API key" in exported
    for text in (exported, rig.proxy.log, answers[1].body.decode()):
        assert KEY[:16] not in text
        assert TOKEN not in text


def test_agents_share_no_conversation_named_inferred_or_stateful(rig):
    def conversations(*turns):
        answers = [rig.proxy.send(*turn) for turn in turns]
        return [recorded(rig.proxy, answer, "conversation_id")[0] for answer in answers]

    named, chat = {"x-callgate-conversation": "42"}, wire.request("chat", prompt="Shared words")
    support, other = f"/agents/support{CHAT}", f"/agents/open{CHAT}"
    assert conversations((support, chat, SUPPORT | named), (other, chat, named)) == ["support:42", "open:42"]
    shown = callgate("log", "ls", "--json", "--db", rig.proxy.db, "--conversation", "42", "--agent", "open").stdout
    assert '"open:42"' in shown
    assert "support" not in shown

    more = [{"role": "assistant", "content": "Hello."}, {"role": "user", "content": "More"}]
    later = chat | {"messages": chat["messages"] + more}
    start, strangers, own = conversations((support, chat, SUPPORT), (other, later), (support, later, SUPPORT))
    assert start == own != strangers

    for upstream in (rig.first, rig.second):
        upstream.provider = None
        upstream.play(wire.reply("responses", text="Hello.", reply_id="resp_1"), wire.reply("responses", text="Yes."))
    support, other = (f"/agents/{name}/v1/responses" for name in ("support", "open"))
    first, later = wire.request("responses"), wire.request("responses", previous_response_id="resp_1")
    rig.second.play(wire.reply("responses", text="Yes."))
    start, strangers, own = conversations((support, first, SUPPORT), (other, later), (support, later, SUPPORT))
    assert start == own != strangers


def test_a_policy_is_drafted_and_tested_on_one_agents_traffic(rig, tmp_path):
    for name, tool in (("support", "only_for_support"), ("open", "only_for_open")):
        request = wire.request("chat", tools={tool: {"type": "object"}})
        recorded(rig.proxy, rig.proxy.send(f"/agents/{name}{CHAT}", request, SUPPORT), "id")
    draft = callgate("policy", "init", "--db", rig.proxy.db, "--agent", "support").stdout
    assert ("only_for_support" in draft, "only_for_open" in draft) == (True, False)
    tested = callgate("policy", "test", "default", "--db", rig.proxy.db, "--agent", "suport")
    assert "no exchange of the agent `suport`" in tested.stderr


def test_prune_takes_one_agent(rig, tmp_path):
    for name in ("support", "open"):
        recorded(rig.proxy, rig.proxy.send(f"/agents/{name}{CHAT}", wire.request("chat"), SUPPORT), "id")
    assert callgate("log", "prune", "--db", rig.proxy.db, "--agent", "open").returncode == 0
    left = {agent for (agent,) in rig.proxy.rows("select agent from exchanges")}
    assert "support" in left
    assert "open" not in left


def test_one_agents_yes_is_not_for_another_with_the_same_request_and_key(serve, upstream, tmp_path, database):
    upstream.play(lambda _: wire.reply("chat", LARGE))
    agent = {"upstream": upstream.url, "policy": write(tmp_path / "asks.yaml", POLICY).name}
    config = write(tmp_path / "callgate.yaml", {"agents": {"a": agent, "b": agent}})
    proxy, desk, request = serve(None, "--config", config, "--workers", 2, db=database), Desk(database), fresh()
    with closing(proxy.open(f"/agents/a{CHAT}", request)) as first:
        desk.waiting()
        with closing(proxy.open(f"/agents/b{CHAT}", request)) as second:
            eventually(lambda: len(desk.pending) == 2)
            for approval in desk.pending:
                desk.answer(approval, {"a": "approved", "b": "refused"}[approval.agent])
            assert (first.getresponse().status, second.getresponse().status) == (200, 422)
    eventually(lambda: proxy.metric("asks_total", agent="b", outcome="refused") == 1)
    assert proxy.stop() == 0
    [listed] = json.loads(callgate("log", "ls", "--json", "--db", database, "--agent", "b").stdout)
    assert (listed["agent"], listed["status"]) == ("b", 422)


@pytest.mark.parametrize("workers", [1, 2])
def test_the_config_and_each_policy_reload_and_a_broken_one_holds_up_no_other(serve, upstream, tmp_path, workers):
    def statuses(name):
        path = f"/agents/{name}{CHAT}" if name else CHAT
        return {proxy.send(path, wire.request("chat")).status for _ in range(3 * workers)}

    upstream.play(lambda _: wire.reply("chat", wire.TRANSFER))
    denial, agents = {"tools": {"transfer": {"deny": True}}}, {}
    for name in "ab":
        agents[name] = {"upstream": upstream.url, "policy": write(tmp_path / f"{name}.yaml", {}).name}
    config = write(tmp_path / "callgate.yaml", {"agents": agents})
    proxy = serve(upstream.url, "--config", config, "--workers", workers)
    assert (statuses("a"), statuses(""), statuses("c")) == ({200}, {200}, {404})

    write(tmp_path / "a.yaml", {"tols": {}})
    eventually(lambda: proxy.metric("policy_stale", agent="a"))
    write(tmp_path / "b.yaml", denial)
    eventually(lambda: statuses("b") == {422})

    write(config, {"agents": {"a": agents["a"], "c": {"upstream": upstream.url, "policy": "c.yaml"}}})
    eventually(lambda: proxy.metric("config_stale"))
    assert (statuses("a"), statuses("b"), statuses("c")) == ({200}, {422}, {404})
    shutil.copy(tmp_path / "b.yaml", tmp_path / "c.yaml")
    eventually(lambda: (statuses("a"), statuses("b"), statuses("c")) == ({200}, {404}, {422}))
    assert (proxy.metric("config_stale"), proxy.metric("policy_info", agent="b")) == (0, 0)
    assert proxy.metric("worker_restarts_total") == 0
