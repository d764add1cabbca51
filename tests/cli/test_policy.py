import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from callgate.cli import main
from callgate.core.bundled import bundled
from tests.support import wire
from tests.support.proxy import Proxy
from tests.support.upstream import ScriptedUpstream

TOOLS = {**wire.TOOLS, "refund": {"type": "object", "properties": {"order_id": {"type": "string"}}}}


def policy(*arguments):
    return CliRunner().invoke(main, ["policy", *map(str, arguments)], catch_exceptions=False)


def written(folder, text, name="policy.yaml"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """Observed traffic: nine refunds of a real order, one of an invented one, a bad enum and a stateful pair."""
    with (
        ScriptedUpstream() as upstream,
        Proxy(tmp_path_factory.mktemp("seen"), upstream.url, policy="observe") as proxy,
    ):

        def send(dialect, call, reply_id=None, run="main", **fields):
            upstream.play(wire.reply(dialect, call, reply_id=reply_id))
            body = wire.request(dialect, tools=TOOLS, **fields)
            answer = proxy.send(wire.PATHS[dialect], body, {"x-callgate-run": run})
            assert answer.status == 200
            return answer.json()

        for number in range(9):
            send(wire.DIALECTS[number % 3], ("refund", {"order_id": f"A-{number}"}), prompt=f"Refund A-{number}.")
        send("chat", ("refund", {"order_id": "Z-9\x1b[2J"}), prompt="Refund it.")
        send("messages", wire.BAD, run="enum")
        call = send("responses", wire.WEATHER, "first", prompt="My order is B-1.")["output"][-1]
        result = {"type": "function_call_output", "call_id": call["call_id"], "output": "sunny"}
        send("responses", ("refund", {"order_id": "B-1"}), input=[result], previous_response_id="first")
    return proxy.db


@pytest.mark.parametrize("name", bundled("policies"))
def test_each_bundled_policy_has_no_warnings_and_passes_its_cases(name):
    assert policy("check", name, "--strict").exit_code == 0
    result = policy("test", name, "--cases", bundled("policies")[name].parent / "cases" / f"{name}.yaml")
    assert result.exit_code == 0, result.output


def test_check_tells_errors_from_warnings(tmp_path):
    wrong = policy("check", written(tmp_path, "tools:\n  pay:\n    sensitve: true"))
    assert (wrong.exit_code, "policy.yaml:3: unknown key" in wrong.stderr) == (2, True)
    doubtful = written(tmp_path, "tools: {pay: {after: [verify]}}")
    assert "policy.yaml:1: warning" in policy("check", doubtful).stderr
    assert (policy("check", doubtful).exit_code, policy("check", doubtful, "--strict").exit_code) == (0, 1)


def test_a_failing_case_says_where_and_why(tmp_path):
    cases = written(
        tmp_path,
        "- {name: fine, calls: [{tool: get_x, verdict: allowed}]}\n"
        "- {name: other code, calls: [{tool: wipe, verdict: blocked, code: rule_violated}]}\n"
        "- {name: nobody asked, calls: [{tool: get_x, verdict: allowed, needs_approval: true}]}\n",
    )
    result = policy("test", "payments", "--cases", cases)
    assert result.exit_code == 1
    for words in ("policy.yaml:2", "got blocked; tool_denied", "would not be asked", "1 of 3 cases passed"):
        assert words in result.output


def test_a_case_can_fix_the_time(tmp_path):
    rules = written(tmp_path, "tools: {f: {rules: [{require: now.getFullYear() == 2001}]}}")
    cases = written(tmp_path, "now: 2001-02-03\ncases: [{name: a, calls: [{tool: f, verdict: allowed}]}]", "cases.yaml")
    assert policy("test", rules, "--cases", cases).exit_code == 0


def test_a_draft_from_traffic_finds_the_invented_id(db, tmp_path):
    draft = tmp_path / "draft.yaml"
    assert policy("init", "--db", db, "-o", draft).exit_code == 0
    assert "10 of 11 values were grounded" in draft.read_text()
    assert policy("init", "--db", db, "-o", draft).exit_code == 2
    changes = [json.loads(line) for line in policy("test", draft, "--db", db, "--json").stdout.splitlines()]
    assert [(each["tool"], each["before"], each["after"], each["findings"][0]["code"]) for each in changes] == [
        ("refund", "allowed", "reasked", "ungrounded_argument"),
        ("set_priority", "flagged", "reasked", "invalid_enum"),
    ]
    shown = policy("test", draft, "--db", db).output
    assert "Z-9" in shown
    assert "\x1b" not in shown
    assert "Judged 13 calls" in shown


def test_the_policy_that_judged_the_traffic_changes_nothing(db):
    assert "none would change" in policy("test", "observe", "--db", db).output
    assert "Judged 1 call in 1 conversation: 1 would" in policy("test", "default", "--db", db, "--run", "enum").output


def test_enforced_traffic_judged_again_by_its_own_policy_changes_nothing(serve, upstream):
    approver = {"url": f"{upstream.origin}/approve"}
    proxy = serve(upstream.url, policy={"leaked_calls": "extract", "tools": {"transfer": {"approver": approver}}})
    leak = '<tool_call>{"name": "get_weather", "arguments": {"city": "Oslo"}}</tool_call>'
    for answers in (
        [wire.reply("chat", wire.BAD, wire.WEATHER), wire.reply("chat", wire.GOOD)],
        [wire.reply("chat", wire.BAD)],
        [wire.reply("chat", wire.BAD), b"{broken"],
        [wire.reply("chat", ("set_priority", {"ticket": "7", "priority": "low"}))],
        [wire.reply("chat", text=leak)],
        [wire.reply("chat", wire.WEATHER, wire.TRANSFER), {"approve": False}],
    ):
        upstream.play(*answers)
        proxy.send(wire.PATHS["chat"], wire.request("chat"))
    proxy.stop()
    assert policy("test", proxy.policy_file, "--db", proxy.db, "--json").stdout == ""
    assert "no more invalid_enum" not in policy("test", "strict", "--db", proxy.db).output
    assert "repaired -> reasked" in policy("test", "strict", "--db", proxy.db).output


def test_a_conversation_that_the_provider_holds_is_followed_through_redaction(serve, upstream, tmp_path):
    proxy = serve(upstream.url, policy={"redact": [r"C-\d+"]})
    upstream.play(
        {"id": "conv_1"}, *(wire.reply("responses", ("refund", {"order_id": each})) for each in ("C-1", "C-2"))
    )
    proxy.send("/v1/conversations", {"items": [{"role": "user", "content": "My order is C-1."}]})
    body = wire.request("responses", tools=TOOLS, conversation="conv_1")
    call_id = proxy.send(wire.PATHS["responses"], body).json()["output"][-1]["call_id"]
    result = {"type": "function_call_output", "call_id": call_id, "output": "done"}
    proxy.send(wire.PATHS["responses"], {**body, "input": [result]})
    proxy.stop()
    result = policy("test", written(tmp_path, "tools: {refund: {grounded: [order_id]}}"), "--db", proxy.db)
    assert "allowed -> blocked  ungrounded_argument  (1 call)" in result.stdout
    assert "2 calls" in result.stdout
    assert "1 would change" in result.stdout
    assert "2 exchanges judged as redacted" in result.stderr


def test_a_recording_of_metadata_cannot_be_judged_and_says_so(serve, upstream):
    proxy = serve(upstream.url, policy={"record": "metadata"})
    upstream.play(wire.reply("chat", wire.GOOD))
    proxy.send(wire.PATHS["chat"], wire.request("chat"))
    proxy.stop()
    result = policy("init", "--db", proxy.db)
    assert (result.exit_code, "only metadata" in result.stderr) == (2, True)


def test_names_that_the_traffic_does_not_know_are_pointed_out(db, tmp_path):
    result = policy(
        "test", written(tmp_path, "tools:\n  refnud: {sensitive: true}\n  refund: {grounded: [order]}"), "--db", db
    )
    assert ":2: warning: no tool in this traffic matches `refnud`" in result.stderr
    assert ":3: warning: no call in this traffic has the argument `order`" in result.stderr


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("refnud: {deny: true}", "did you mean `refund`?"),
        ("refund: {schema: {properties: {orderid: {maxLength: 5}}}}", "`orderid`"),
        ("refund: {rules: [{require: '!has(args.amout)'}]}", "`amout`"),
        ("refund: {rules: [{require: 'calls.refnud == []'}]}", "`refnud`"),
    ],
)
def test_a_typo_that_would_turn_a_check_off_is_pointed_out(db, tmp_path, entry, words):
    assert words in policy("test", written(tmp_path, f"tools:\n  {entry}"), "--db", db).stderr


def test_what_was_offered_and_never_called_is_no_typo(db, tmp_path):
    text = "tools: {transfer: {from_user: [amount]}, 'shell_*': {deny: true}}"
    assert policy("test", written(tmp_path, text), "--db", db).stderr == ""


def test_calls_that_a_fault_corrupted_are_not_judged(serve, upstream, tmp_path):
    scenario = written(tmp_path, "faults: [{kind: invented_enum}]", "scenario.yaml")
    proxy = serve(upstream.url, "--scenario", scenario)
    upstream.play(wire.reply("chat", wire.GOOD))
    proxy.send(wire.PATHS["chat"], wire.request("chat"))
    proxy.stop()
    assert proxy.rows("select injected from calls order by attempt") == [(1,), (0,)]
    assert "Judged 1 call in 1 conversation: none" in policy("test", "default", "--db", proxy.db).stdout


def test_nothing_to_judge_is_an_error_and_not_a_clean_bill(db, tmp_path):
    assert policy("test", "default", "--db", db, "--run", "other").exit_code == 2
    assert policy("init", "--db", tmp_path / "gone.db").exit_code == 2
    assert not Path(tmp_path / "gone.db").exists()


def test_the_schemas_are_printed_for_editors():
    assert "tools" in json.loads(policy("schema").stdout)["properties"]
    assert "case" in json.loads(policy("schema", "--cases").stdout)["$defs"]
