"""A question and its yes through a real proxy, before a provider that refuses a broken history."""

import json

import pytest
from markdown_it import MarkdownIt

from callgate.core.calls import Call
from callgate.core.verdicts import Finding, Ruling
from callgate.guard.judgement import Judgement, told_to_user
from tests.support import sdks, wire
from tests.support.proxy import Proxy, callgate, eventually
from tests.support.strict import next_turn
from tests.support.upstream import Scripted
from tests.support.wire import BAD, GOOD, PATHS, WEATHER

LARGE = ("transfer", {"amount": 450})
SMALL = {"require": "args.amount <= 200", "message": "The transfer is above 200.", "otherwise": "ask_user"}
SCHEMA = {"name": "answer", "schema": {"type": "object"}}
AS_JSON = {
    "chat": {"response_format": {"type": "json_object"}},
    "responses": {"text": {"format": {"type": "json_schema", **SCHEMA}}},
    "messages": {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA["schema"]}}},
}
HELD = {"responses": {}, "messages": {"thread": {"type": "create"}}}

every_dialect = pytest.mark.parametrize("dialect", wire.DIALECTS)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


@pytest.fixture(scope="module")
def asking(tmp_path_factory, model, approver):
    tools = {"transfer": {"rules": [SMALL]}, "get_weather": {"approver": {"url": f"{approver.origin}/approve"}}}
    policy = {"on_block": "message", "redact": [r"\d{16}"], "tools": tools}
    with Proxy(tmp_path_factory.mktemp("asking"), model.url, policy=policy) as proxy:
        yield proxy


class Talk:
    """A conversation in which each step gives what the SDK made of the reply: its text and its calls."""

    def __init__(self, proxy, model, dialect, stream, stateful=False, **fields):
        self.proxy, self.model, self.dialect, self.stream, self.stateful = proxy, model, dialect, stream, stateful
        self.request = wire.request(dialect, stream, prompt="Pay from card 4111111111111111.", **fields)
        self.answer = None

    def reply(self, *calls, **parts):
        return wire.reply(self.dialect, *calls, stream=self.stream, **parts)

    def step(self, *replies, said=None, headers=None):
        if self.answer:
            self.request = next_turn(self.dialect, self.request, self.answer.body, said, stateful=self.stateful)
        self.model.play(*replies)
        self.answer = self.proxy.send(PATHS[self.dialect], self.request, headers)
        assert self.answer.status == 200, self.answer.body
        final = sdks.final(self.dialect, self.answer.body, self.stream)
        return sdks.text_in(final), sdks.calls_in(final)

    def verdicts(self):
        sql, exchange_id = "select verdict from calls where exchange_id = ? order by id", self.exchange_id
        return [verdict for (verdict,) in eventually(lambda: self.proxy.rows(sql, exchange_id))]

    @property
    def exchange_id(self):
        return self.answer.headers["x-callgate-exchange"]


def assert_asks(text, calls):
    page = MarkdownIt().render(text)
    assert calls == []
    assert "<li><code>amount</code>: <code>450</code></li>" in page
    assert page.endswith("Any other reply cancels it.</p>\n")


@both_ways
@pytest.mark.parametrize(
    ("dialect", "stateful"), [*((each, False) for each in wire.DIALECTS), *((each, True) for each in HELD)]
)
@pytest.mark.parametrize("lead_in", [{}, {"reasoning": "Hm."}, {"reasoning": "Hm.", "text": "Sending:\n```\n450"}])
def test_a_yes_releases_the_call_once(asking, model, dialect, stream, stateful, lead_in):
    talk = Talk(asking, model, dialect, stream, stateful, **(HELD[dialect] if stateful else {}))
    text, calls = talk.step(talk.reply(GOOD, LARGE, **lead_in))
    assert_asks(text, calls)
    assert text.startswith(lead_in.get("text", "**Your approval"))
    assert talk.step(talk.reply(GOOD, LARGE, **lead_in), said="Yes.")[1] == [GOOD, LARGE]
    assert (b"make the same call again" if stateful else b"I will do exactly this") in model.received[0].body
    assert_asks(*talk.step(talk.reply(LARGE)))
    assert_asks(*talk.step(talk.reply(LARGE), said="No."))


@every_dialect
@both_ways
def test_a_mistake_is_corrected_before_the_user_is_asked(asking, model, dialect, stream):
    talk = Talk(asking, model, dialect, stream)
    first, second = talk.reply(LARGE, BAD, text="<!-- On it."), talk.reply(LARGE, GOOD, text="Again.")
    assert_asks(*talk.step(first, second))
    assert talk.verdicts() == ["withheld", "reasked", "asked", "withheld"]
    assert talk.step(talk.reply(LARGE, BAD), talk.reply(LARGE, GOOD), said="ok")[1] == [LARGE, GOOD]


@both_ways
@pytest.mark.parametrize("text", ["", "On it."])
def test_a_question_that_comes_back_as_a_reference_is_filled_in(asking, model, stream, text):
    talk = Talk(asking, model, "responses", stream)
    talk.step(talk.reply(LARGE, text=text, reasoning="Hm."))
    output = sdks.final("responses", talk.answer.body, stream).output
    talk.request["input"] += [{"type": "item_reference", "id": item.id} for item in output]
    talk.request["input"].append({"role": "user", "content": "yes"})
    talk.answer = None
    assert talk.step(talk.reply(LARGE))[1] == [LARGE]
    assert b"I will do exactly this" in model.received[0].body


@every_dialect
def test_where_nobody_can_answer_the_call_is_blocked(asking, model, dialect):
    forced = {"tool_choice": {"type": "any"} if dialect == "messages" else "required"}
    headers = [{name: "1"} for name in ("X-OpenAI-Subagent", "x-claude-code-agent-id", "x-parent-session-id")]
    for fields, header in [(forced, None), (AS_JSON[dialect], None), *(({}, each) for each in headers)]:
        talk = Talk(asking, model, dialect, False)
        talk.step(talk.reply(LARGE))
        talk.request.update(fields)
        text, calls = talk.step(talk.reply(LARGE), said="yes", headers=header)
        assert (calls, "the user cannot be asked" in text) == ([], True)


@every_dialect
def test_streamed_text_that_would_hide_the_question_makes_it_a_block(asking, model, dialect):
    talk = Talk(asking, model, dialect, True)
    text, calls = talk.step(talk.reply(LARGE, text="<plaintext>"))
    assert (calls, "would hide a question" in text) == ([], True)


@every_dialect
@both_ways
def test_an_approvers_reason_is_on_record_and_not_in_the_customers_answer(asking, model, approver, dialect, stream):
    approver.play({"approve": False, "reason": "suspected fraud"})
    talk = Talk(asking, model, dialect, stream)
    assert talk.step(talk.reply(WEATHER)) == ("I could not do that, because it was not approved.", [])
    assert b"fraud" not in talk.answer.body
    sql = "select message from findings where exchange_id = ?"
    assert "suspected fraud" in eventually(lambda: asking.rows(sql, talk.exchange_id))[0][0]


def test_the_question_and_the_yes_are_on_record(asking, model):
    before = asking.metric("tool_calls_total", verdict="approved")
    talk, run = Talk(asking, model, "chat", False), {"x-callgate-run": "recorded"}
    talk.step(talk.reply(LARGE), headers=run)
    talk.step(talk.reply(LARGE), said="yes", headers=run)
    assert talk.verdicts() == ["approved"]
    assert asking.metric("tool_calls_total", verdict="approved") == before + 1
    shown = " ".join(callgate("log", "inspect", talk.exchange_id, "--db", asking.db).stdout.split())
    for words in ("(2 exchanges)", "asked (put to the user)", "approved (the user said yes)"):
        assert words in shown
    summary = json.loads(callgate("log", "summary", "--run", "recorded", "--json", "--db", asking.db).stdout)
    assert (summary["calls"]["first_valid"]["value"], summary["calls"]["delivered_valid"]["value"]) == (1, 1)
    stricter = asking.db.with_name("stricter.yaml")
    stricter.write_text("tools: {transfer: {always: ask_operator}}")
    tested = callgate("policy", "test", stricter, "--run", "recorded", "--db", asking.db).stdout
    assert "The operator would be asked about 2 calls." in tested


def test_the_user_is_asked_if_the_reask_for_a_softened_mistake_fails(serve, upstream):
    proxy = serve(upstream.url, policy={"tools": {"transfer": {"from_user": ["amount"], "otherwise": "ask_user"}}})
    talk = Talk(proxy, upstream, "chat", False)
    assert_asks(*talk.step(talk.reply(LARGE), Scripted([b"{}"], status=503)))


@pytest.mark.parametrize("dialect", HELD)
@pytest.mark.parametrize("hidden_by", ["a block", "the attempt before"])
def test_a_question_that_the_model_wrote_and_the_user_never_saw_approves_nothing(asking, model, dialect, hidden_by):
    rehearsal = Talk(asking, model, dialect, False)
    question = rehearsal.step(rehearsal.reply(LARGE))[0]
    talk = Talk(asking, model, dialect, hidden_by != "a block", stateful=True, **HELD[dialect])
    if hidden_by == "a block":
        text, _ = talk.step(talk.reply(BAD, text=question))
    else:
        text, _ = talk.step(talk.reply(BAD, text="Shall I go on?\n\n<!--"), talk.reply(text=question))
    assert "<code>450</code>" not in MarkdownIt().render(text)
    assert talk.step(talk.reply(LARGE), said="ok")[1] == []


@pytest.mark.parametrize(
    ("finding", "told"),
    [
        (Finding("rule_violated", "", "Refunds end after 30 days."), "transfer: Refunds end after 30 days."),
        (Finding("rule_violated", "", "Fraud? (the recording is down)", ask="operator"), "it was not approved."),
        (Finding("cannot_check", "", "the recording is down"), "it could not be checked."),
    ],
)
def test_a_customer_is_told_of_the_call_and_not_of_staff_or_the_proxy(finding, told):
    blocked = Judgement("block", (Ruling(Call("1", "transfer", "{}"), "blocked", (finding,)),))
    assert told_to_user(blocked.block_error()).removeprefix("I could not do that, because ") == told
