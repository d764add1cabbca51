"""From a recording to a test: replay of an export, policy cases, a suite, and `bench --from`."""

import asyncio
import json
import stat
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.request import Request, urlopen

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import callgate
from callgate.cli import main
from callgate.core.errors import ExchangeError, UserError
from callgate.core.http import HttpRequest, read_body
from callgate.core.yamlfile.parsing import parse_yaml
from callgate.core.yamlfile.writing import as_yaml
from callgate.dialects import DIALECTS
from callgate.upstreams import open_upstream
from tests.support import wire
from tests.support.proxy import Proxy, eventually
from tests.support.strict import next_turn
from tests.support.upstream import ScriptedUpstream

EMAIL = "ada@example.org"
ORDER = {"order": {"type": "string"}}
TOOLS = {
    "get_order": {"type": "object", "properties": ORDER, "required": ["order"]},
    "refund": {"type": "object", "properties": {**ORDER, "amount": {"type": "number"}, "reason": {"type": "string"}}},
    "mail": {"type": "object", "properties": {"to": {"type": "string", "pattern": "@"}}},
}
POLICY = {
    "on_block": "message",
    "redact": [r"\w+@example\.org"],
    "tools": {
        "refund": {"after": ["get_order"], "always": "ask_user", "rules": [{"require": "args.amount <= 100"}]},
        "mail": {"max_calls": 5},
    },
}
LOOK_UPS = [("get_order", {"order": "A-1"}), ("get_order", {"order": "B-2"})]
REFUND = ("refund", {"order": "A-1", "amount": 40, "reason": "It came broken"})
# Each turn's attempts, and what the user says next: a re-ask, parallel calls, a block, a question and its yes.
SCRIPT = [
    ([[("get_order", {})], LOOK_UPS], ""),
    ([[("refund", {"order": "A-1", "amount": 400})]], "Only 40, then."),
    ([[REFUND]], "yes"),
    ([[REFUND]], ""),
    ([[]], ""),
]
VERDICTS = [["reasked"], ["allowed", "allowed"], ["blocked"], ["asked"], ["approved"]]
KINDS = {
    "chat": ("chat", {}),
    "chat-streamed": ("chat", {"stream": True}),
    "messages": ("messages", {"stream": True, "system": "Help."}),
    "thread": ("messages", {"system": "Help.", "thread": {"type": "create"}}),
    "responses": ("responses", {"instructions": "Help."}),
    "stateful": ("responses", {"stream": True, "instructions": "Help."}),
}


def converse(proxy, kind, prompt="Refund A-1, not B-2.", upstream=None, **fields):
    """Gives the calls that the agent got in each turn."""
    dialect, own = KINDS[kind]
    request, got = wire.request(dialect, tools=TOOLS, prompt=prompt, **own | fields), []
    if dialect == "responses":
        request["tools"] += [{"type": "web_search"}]
    for attempts, said in SCRIPT:
        if upstream:
            replies = [
                wire.reply(dialect, *calls, text="" if calls else "Done.", stream="stream" in own) for calls in attempts
            ]
            upstream.play(*replies)
        answer = proxy.send(wire.PATHS[dialect], request, {"x-callgate-run": kind})
        assert answer.status == 200, answer.body
        got.append(
            [(call.name, json.loads(call.arguments)) for call in DIALECTS[dialect].read_reply(answer.body).calls]
        )
        request = next_turn(dialect, request, answer.body, said=said, stateful=kind in ("stateful", "thread"))
    return got


def run(*arguments, status=0):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "120"})
    assert done.exit_code == status, done.output
    return done


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    with ScriptedUpstream() as upstream:
        with Proxy(folder, upstream.url, policy=POLICY) as proxy:
            for kind in KINDS:
                assert converse(proxy, kind, upstream=upstream) == [LOOK_UPS, [], [], [REFUND], []]
            upstream.play(wire.reply("chat", ("mail", {"to": EMAIL})))
            asked = wire.request("chat", tools=TOOLS, prompt=f"Write to {EMAIL} now")
            proxy.send(wire.PATHS["chat"], asked, {"x-callgate-run": "private"})
            upstream.play(wire.reply("responses", *LOOK_UPS))
            orphan = wire.request("responses", tools=TOOLS, previous_response_id="resp_elsewhere")
            proxy.send(wire.PATHS["responses"], orphan, {"x-callgate-run": "orphan"})
        with Proxy(folder, "mock", policy={"record": "metadata"}) as bodiless:
            bodiless.send(wire.PATHS["chat"], asked, {"x-callgate-run": "bodiless"})
    return SimpleNamespace(db=proxy.db, policy=proxy.policy_file, asked=asked)


@pytest.fixture
def export(recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    return lambda *flags, status=0: run("log", "export", "--db", recorded.db, *flags, status=status)


def replayed(target, body):
    async def ask():
        request = HttpRequest("POST", wire.PATHS["chat"], body=json.dumps(body).encode())
        return await read_body(await open_upstream(f"replay:{target}").send(request), 1 << 20)

    return asyncio.run(ask())


def test_an_export_is_replayed_by_turn_after_the_prompt_and_the_model_changed(export, serve):
    export("-o", "all.jsonl")
    proxy = serve("replay:all.jsonl,by-turn", policy=POLICY)
    for kind in KINDS:
        assert converse(proxy, kind) == [LOOK_UPS, [], [], [REFUND], []]
        assert converse(proxy, kind, "Please refund A-1, and not B-2!", model="new") == [LOOK_UPS, [], [], [REFUND], []]


def test_by_turn_chooses_the_likest_conversation_and_puts_redacted_values_back(export, recorded):
    export("-o", "all.jsonl")
    assert EMAIL.encode() in replayed("all.jsonl", recorded.asked)
    mended = recorded.asked | {"stream": True, "messages": [{"role": "system", "content": "New."}]}
    mended["messages"] += recorded.asked["messages"]
    with pytest.raises(ExchangeError, match=r"The nearest is exchange .* /stream is new"):
        replayed("all.jsonl", mended)
    body = replayed("all.jsonl,by-turn", mended)
    assert body.startswith(b"data:")
    assert json.loads(DIALECTS["chat"].read_reply(body).calls[0].arguments) == {"to": EMAIL}
    mended["messages"] += [{"role": "assistant", "content": "a"}, {"role": "user", "content": "b"}] * 6
    with pytest.raises(ExchangeError, match="has a turn 7"):
        replayed("all.jsonl,by-turn", mended)


def test_an_export_is_read_as_editors_save_it_and_refused_with_its_line(export, recorded, tmp_path):
    text, file = export("--run", "private").stdout, tmp_path / "saved.jsonl"
    for saved in (text.replace("\n", "\r\n").encode("utf-16"), json.dumps([json.loads(text)], indent=2).encode()):
        file.write_bytes(saved)
        assert EMAIL.encode() in replayed(file, recorded.asked)
    refused = {
        text + text[:99]: ":2: this exchange is not valid JSON",
        text + '\n{"id": 1}': ":3: this is not an exported exchange",
        export("--format", "csv").stdout: ":1: this is not an exported exchange",
        export("--run", "bodiless").stdout: "record: metadata",
    }
    for content, message in refused.items():
        file.write_text(content, encoding="utf-8")
        with pytest.raises(UserError, match=message):
            replayed(file, recorded.asked)


@pytest.mark.parametrize("kind", KINDS)
def test_exported_cases_pass_under_their_policy_and_fail_under_another(export, recorded, tmp_path, kind):
    export("--as", "cases", "--run", kind, "-o", "cases.yaml")
    cases = yaml.safe_load((tmp_path / "cases.yaml").read_text())["cases"]
    assert [[call["verdict"] for call in case["calls"]] for case in cases] == VERDICTS
    assert "5 of 5 cases passed" in run("policy", "test", recorded.policy, "--cases", "cases.yaml").stdout
    (tmp_path / "lax.yaml").write_text("version: 1")
    assert "2 of 5 cases passed" in run("policy", "test", "lax.yaml", "--cases", "cases.yaml", status=1).stdout


def test_exports_hold_no_redacted_value_and_count_what_they_leave_out(export, recorded, tmp_path):
    for kind in ("suite", "cases"):
        notes = export("--as", kind, "-o", "all.json").stderr
        assert EMAIL not in (text := (tmp_path / "all.json").read_text())
        assert "[redacted:" in text
        for note in ("1 exchange: not recorded in full", "1 exchange: an earlier stateful turn", "values in 1 case"):
            assert note in notes
    assert "31 of 31 cases passed" in run("policy", "test", recorded.policy, "--cases", "all.json").stdout
    assert "no case can be made" in export("--as", "cases", "--run", "bodiless", "-o", "all.json", status=2).stderr
    assert (tmp_path / "all.json").read_text() == text


def test_what_operators_and_approvers_answered_is_exported_from_either_engine(
    database, upstream, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    tools = {"refund": {"always": "ask_operator"}, "mail": {"approver": {"url": f"{upstream.origin}/approve"}}}
    (tmp_path / "policy.json").write_text(json.dumps({"on_block": "message", "tools": tools}))
    mail, db = ("mail", {"to": EMAIL}), ("--db", database)
    answers = [(REFUND, "approve"), (REFUND, "deny"), (mail, "approve"), (mail, "deny")]
    asked = [wire.request("chat", tools=TOOLS, prompt=f"Request {number}.") for number in range(len(answers))]

    def pending():
        return [one for one in json.loads(run("approvals", "ls", "--json", *db).stdout) if one["status"] == "pending"]

    with callgate.start(upstream.url, "policy.json", db=database) as proxy, ThreadPoolExecutor() as pool:
        for request, (call, answer) in zip(asked, answers, strict=True):
            upstream.play(wire.reply("chat", call), {"approve": answer == "approve"})
            sent = Request(
                f"{proxy.base_url}/chat/completions", json.dumps(request).encode(), {"content-type": "application/json"}
            )
            reply = pool.submit(lambda sent=sent: urlopen(sent).close())
            if call is REFUND:
                run("approvals", answer, eventually(pending)[0]["id"], *db)
            reply.result()
    assert [call.verdict for call in proxy.calls()] == ["approved", "blocked", "allowed", "blocked"]

    run("log", "export", *db, "--as", "cases", "-o", "cases.yaml")
    assert "4 of 4 cases passed" in run("policy", "test", "policy.json", "--cases", "cases.yaml").stdout
    run("log", "export", *db, "-o", "all.jsonl")
    for request, ((tool, _), _) in zip(asked, answers, strict=True):
        assert [call.name for call in DIALECTS["chat"].read_reply(replayed("all.jsonl", request)).calls] == [tool]
    assert "2 exchanges: the reply was blocked" in run("log", "export", *db, "--as", "suite").stderr
    upstream.play(wire.reply("chat", REFUND))
    run("bench", "--from", database, "--upstream", upstream.url, "--model", "m", "--policy", "policy.json", "-y")
    assert sum(trial["passed"] for trial in trials_in(tmp_path)) == 3  # not the mail that was approved


def model(received):
    """Scripted. It rewords the reason and swaps the look-ups, and as `careless` it refunds the other order."""
    body = received.json()
    called = [call["function"]["name"] for message in body["messages"] for call in message.get("tool_calls", ())]
    refund = {**REFUND[1], "reason": "Broken on arrival", "order": "B-2" if body["model"] == "careless" else "A-1"}
    calls = LOOK_UPS[::-1] if not called else [] if "refund" in called else [("refund", refund)]
    return wire.document("chat", *calls, text="" if calls else "All done.") | {"model": body["model"]}


def trials_in(folder):
    [file] = folder.glob("bench-results/*.jsonl")
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_an_exported_suite_runs_unedited_and_a_resumed_run_notices_an_edit(export, upstream, tmp_path):
    export("--as", "suite", "-o", "suite.yaml", *(f"--run={kind}" for kind in KINDS))
    upstream.play(model)
    flags = ["bench", "--upstream", upstream.url, "--suite", "suite.yaml", "--model", "careful", "--model", "careless"]
    run(*flags)
    passed = [trial["model"] for trial in trials_in(tmp_path) if trial["passed"]]
    assert (passed.count("careful"), passed.count("careless")) == (24, 12)

    suite = tmp_path / "suite.yaml"
    suite.write_text("# A comment is no edit.\n" + suite.read_text().replace("order: B-2", "order: C-3", 1))
    upstream.play(model)
    assert "1 case has changed" in run(*flags, "--resume").stderr
    assert len(upstream.received) == 2
    assert sum(trial["passed"] for trial in trials_in(tmp_path)) == 34


@pytest.fixture
def resend(export, recorded, upstream):
    upstream.play(model)
    flags = ["bench", "--from", recorded.db, "--upstream", upstream.url, "--policy", recorded.policy]
    return lambda *more, status=0: run(*flags, *more, status=status)


def test_a_model_that_refunds_the_wrong_order_comes_out_worse(
    resend, export, recorded, upstream, tmp_path, monkeypatch
):
    monkeypatch.setenv("CALLGATE_DB", str(recorded.db))
    done = resend("--model", "gpt-4.1", "--model", "careless", "--yes")
    assert "Skipped 2 turns: not recorded in full" in done.stderr
    assert "Skipped 1 turn: an earlier stateful turn is unknown" in done.stderr
    assert 'refund: /order is "B-2"; recorded "A-1"' in done.stdout
    trials = trials_in(tmp_path)
    careful, careless = ([each for each in trials if each["model"] == name] for name in ("gpt-4.1", "careless"))
    assert [sum(each["passed"] for each in own) for own in (careful, careless)] == [30, 18]
    assert {each["resent"]["agreement"] for each in careful} == {"same", "reworded", None}
    assert all(each["cost_usd"] > 0 for each in careful)
    assert all(each["cost_usd"] is None for each in careless)
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.glob("bench-results/*.*")} == {0o600}
    compared = json.loads(
        run("log", "compare", "--db", "bench-results/bench.db", careful[0]["run"], careless[0]["run"], "--json").stdout
    )
    assert careful[0]["run"] not in export().stdout
    assert next(each["better"] for each in compared["differences"] if each["measure"] == "trials_passed") == "a"

    assert len(upstream.received) == 60  # one reply a turn, so no tool was run
    for body in (each.json() for each in upstream.received):
        assert body.keys() == {"model", "messages", "tools", "temperature"}
        assert [tool["function"]["name"] for tool in body["tools"]] == list(TOOLS)
        assert sum(message["role"] == "system" for message in body["messages"]) <= 1


def test_nothing_is_sent_before_a_yes(resend, upstream, tmp_path):
    said = resend("--model", "gpt-4.1", "--model", "careless", "--limit", 3, status=2).stderr
    assert "gpt-4.1: 3 requests, about " in said
    assert "about $0.0" in said
    assert "cost unknown" in said
    assert "add --yes" in said
    assert not upstream.received
    assert not list(tmp_path.iterdir())
    assert "--guard is for suites" in resend("--model", "m", "--guard", "on", status=2).stderr
    assert "--agent goes with --from" in run("bench", "--agent", "a", status=2).stderr
    assert "No turns" in resend("--model", "m", "--agent", "nobody", status=2).stderr


def test_a_sample_follows_its_seed_and_a_resumed_run_sends_only_the_rest(resend, upstream, tmp_path):
    def sample(folder, *flags):
        resend("--model", "m", "-y", "--recorded-model", "m", "--output", tmp_path / folder / "bench-results", *flags)
        return {each["case"] for each in trials_in(tmp_path / folder)}

    first = sample("a", "--limit", 6)
    assert first == sample("b", "--limit", 6) != sample("c", "--limit", 6, "--seed", 1)
    upstream.play(model)
    assert first < sample("a", "--limit", 9, "--resume")
    assert len(upstream.received) == 3
    assert "another --seed" in resend("--model", "m", "--output", "c/bench-results", "--resume", status=2).stderr


_TEXTS = st.text() | st.sampled_from(["1e3", "no", "null", "// a", "“a”", " a\n\n", "a\x85b", "a: b", "=", "<<", "0o7"])
_VALUES = st.recursive(
    _TEXTS | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner) | st.dictionaries(_TEXTS, inner),
    max_leaves=8,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(_VALUES)
def test_written_yaml_reads_back_the_same(value):
    assert parse_yaml(as_yaml({"value": value}))[0] == {"value": value}
