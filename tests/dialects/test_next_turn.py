"""Whatever the proxy sends or delivers, a strict provider takes it, on this turn and on the next."""

import asyncio
import json

import pytest

from callgate.dialects import DIALECTS
from tests.support import sdks, wire
from tests.support.in_process import play, policy_from
from tests.support.strict import StrictProvider, next_turn, whole
from tests.support.wire import BAD, GOOD, PATHS, TRANSFER, WEATHER

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
DENYING = {"on_block": "message", "max_reasks": 2, "tools": {"transfer": {"deny": True}}}
SAID = {"type": "text", "text": "On it."}


class Talk:
    """A client's conversation with one strict provider, through the pipeline."""

    def __init__(self, folder, dialect, stream, policy=DENYING, **fields):
        self.provider = StrictProvider()
        self.request = wire.request(dialect, stream, **fields)
        self._settings = policy_from(folder, policy), dialect
        self._dialect, self._stream = dialect, stream

    def turn(self, *documents):
        """Sends the next request, and gives the reply in its plain form."""
        dialect, stream = self._dialect, self._stream
        bodies = [
            wire.sse(wire.events_of(dialect, each)) if stream else json.dumps(each).encode() for each in documents
        ]
        replies = [[body] for body in bodies]
        self.exchange = asyncio.run(play(*self._settings, self.request, *replies, provider=self.provider))
        assert (self.provider.refusals, self.exchange.status) == ([], 200)
        self.calls = sdks.calls_in(sdks.final(dialect, self.exchange.reply, stream))
        self.request = next_turn(dialect, self.request, self.exchange.reply)
        return whole(dialect, self.exchange.reply)

    def go_on(self):
        self.turn(wire.document(self._dialect, text="Done."))

    @property
    def reask(self):
        return json.loads(self.exchange.attempts[-1].request)


def thinking(signature, said="Hm."):
    return {"type": "thinking", "thinking": said, "signature": signature}


def use(call, **fields):
    return {**wire.document("messages", call)["content"][0], **fields}


def message(*blocks, **fields):
    stop = "tool_use" if any(block["type"] == "tool_use" for block in blocks) else "end_turn"
    return {**wire.document("messages"), "content": list(blocks), "stop_reason": stop, **fields}


def hosted(call_id, name="web_search", **fields):
    return {"type": "server_tool_use", "id": call_id, "name": name, "input": {"query": "rain"}, **fields}


def found(call_id):
    return {"type": "web_search_tool_result", "tool_use_id": call_id, "content": []}


def kinds(items):
    return [item["type"] for item in items]


@both_ways
@pytest.mark.parametrize("dialect", wire.DIALECTS)
@pytest.mark.parametrize("parts", [{}, {"reasoning": "Hm."}, {"reasoning": "Hm.", "text": "So."}], ids=str)
@pytest.mark.parametrize(
    ("attempts", "delivered"),
    [
        ([[WEATHER, BAD], [BAD], [WEATHER, GOOD]], [WEATHER, GOOD]),
        ([[("set_priority", {"ticket": "7", "priority": "high"})]], [GOOD]),
        ([[WEATHER, TRANSFER]], []),
        ([[BAD], [TRANSFER]], []),
        ([[BAD], []], []),
    ],
    ids=["two re-asks", "repair", "block", "re-ask and block", "gives up"],
)
def test_a_conversation_goes_on(tmp_path, dialect, stream, parts, attempts, delivered):
    talk = Talk(tmp_path, dialect, stream, **({"thinking": {"type": "enabled"}} if dialect == "messages" else {}))
    for _ in range(2):
        talk.turn(*(wire.document(dialect, *calls, **parts) for calls in attempts))
        assert talk.calls == delivered
    talk.go_on()


@both_ways
@pytest.mark.parametrize("first", [thinking("one"), thinking("one", ""), {"type": "redacted_thinking", "data": "one"}])
@pytest.mark.parametrize("later", [[], [thinking("two")]])
def test_the_first_attempts_thinking_stands_for_a_later_ones(tmp_path, stream, first, later):
    talk, good = Talk(tmp_path, "messages", stream), use(GOOD)
    assert talk.turn(message(first, use(BAD)), message(*later, good))["content"] == [first, good]
    talk.go_on()


@both_ways
def test_thinking_after_a_repaired_call_is_left_out(tmp_path, stream):
    talk, loose = Talk(tmp_path, "messages", stream), use(("set_priority", {"ticket": "7", "priority": "high"}))
    reply = talk.turn(message(thinking("one"), use(WEATHER), thinking("two"), loose, thinking("three"), use(WEATHER)))
    assert [block["signature"] for block in reply["content"] if "signature" in block] == ["one", "two"]
    talk.go_on()


@both_ways
@pytest.mark.parametrize("calls", [[BAD, GOOD], [TRANSFER]], ids=["re-ask", "block"])
def test_a_hosted_call_beside_a_rejected_one_never_runs(tmp_path, stream, calls):
    talk = Talk(tmp_path, "messages", stream)
    first = message(SAID, hosted("done"), found("done"), hosted("waits"), use(calls[0]))
    reply = talk.turn(first, *(message(use(call)) for call in calls[1:]))
    assert [block["id"] for block in reply["content"] if block["type"] == "server_tool_use"] == ["done"]
    assert [ruling.verdict for ruling in talk.exchange.attempts[0].rulings[:2]] == ["unchecked", "withheld"]
    talk.go_on()
    assert talk.provider.rules["messages"].hosted_runs == []


@both_ways
@pytest.mark.parametrize("calls", [[BAD, GOOD], [TRANSFER]], ids=["re-ask", "block"])
def test_the_result_of_an_earlier_turns_hosted_call_reaches_the_client(tmp_path, stream, calls):
    talk = Talk(tmp_path, "messages", stream)
    talk.turn(message(hosted("waits"), use(WEATHER)))
    talk.turn(message(found("waits"), use(calls[0])), *(message(use(call)) for call in calls[1:]))
    talk.go_on()
    assert talk.provider.rules["messages"].hosted_runs == ["waits"]


@both_ways
@pytest.mark.parametrize("beside", [[use(WEATHER)], []], ids=["beside a call", "in a paused turn"])
@pytest.mark.parametrize(("name", "delivered"), [("transfer", False), ("balance", True)])
def test_an_mcp_call_that_is_still_to_run_is_judged(tmp_path, stream, beside, name, delivered):
    talk, call = Talk(tmp_path, "messages", stream), hosted("mcp", name, type="mcp_tool_use", server_name="bank")
    reply = talk.turn(message(SAID, call, *beside, stop_reason="tool_use" if beside else "pause_turn"))
    assert (call in reply["content"]) == delivered == (b"mcp_tool_use" in talk.exchange.reply)
    assert talk.exchange.attempts[0].rulings[0].verdict == ("allowed" if delivered else "blocked")


def test_text_after_a_hosted_calls_result_flows_live():
    events = wire.events_of("messages", message(hosted("one"), hosted("two"), found("one"), found("two"), SAID))
    live = wire.read_sse(DIALECTS["messages"].stream().feed(wire.sse(events[:-2])))
    assert [event["index"] for event in live if event["type"] == "content_block_stop"] == [0, 1, 2, 3, 4]


@both_ways
@pytest.mark.parametrize("started_earlier", [False, True])
@pytest.mark.parametrize("calls", [[BAD, GOOD], [TRANSFER], [BAD, TRANSFER]], ids=["re-ask", "block", "both"])
def test_code_that_makes_calls_keeps_its_container_and_gets_an_end(tmp_path, stream, started_earlier, calls):
    talk, code = Talk(tmp_path, "messages", stream), [SAID, hosted("code", "code_execution")]

    def by_code(call, *before):
        caller = {"type": "code_execution_20260120", "tool_id": "code"}
        return message(*before, use(call, caller=caller), container={"id": "box", "expires_at": "2030-01-01T00:00:00Z"})

    if started_earlier:
        talk.turn(by_code(WEATHER, *code))
    talk.turn(by_code(calls[0], *([] if started_earlier else code)), *map(by_code, calls[1:]))
    assert talk.calls == ([GOOD] if GOOD in calls else [])
    talk.go_on()


@both_ways
def test_a_question_to_the_user_ends_a_turn_that_the_provider_takes_back(tmp_path, stream):
    talk = Talk(tmp_path, "messages", stream, {"tools": {"transfer": {"always": "ask_user"}}})
    first = message(thinking("one"), SAID, hosted("done"), found("done"), thinking("two"), use(BAD))
    reply = talk.turn(first, message(thinking("three"), hosted("waits"), use(TRANSFER)))
    assert (talk.calls, "transfer" in reply["content"][-1]["text"]) == ([], True)
    talk.request["messages"][-1]["content"] = "yes"
    talk.turn(message(thinking("four"), use(TRANSFER)))
    assert talk.calls == [TRANSFER]
    talk.go_on()


def test_a_reask_repeats_no_token_or_idempotency_key(serve, upstream):
    upstream.play(wire.reply("messages", BAD), wire.reply("messages", GOOD))
    request = wire.request("messages", fallback_credit_token="one", resumption={"type": "enabled", "token": "two"})
    assert serve(upstream.url).send(PATHS["messages"], request, headers={"Idempotency-Key": "k"}).status == 200
    assert [each.headers["idempotency-key"] for each in upstream.received] == ["k", None]
    assert upstream.received[1].json()["resumption"] == {"type": "enabled"}


def test_a_thread_with_a_stopped_hosted_call_is_not_continued(serve, upstream):
    proxy, path = serve(upstream.url, policy=DENYING), PATHS["messages"]
    request = wire.request("messages", thread={"type": "continue", "previous_message_id": "old"})
    upstream.play(message(hosted("waits"), use(BAD), id="blocked"), wire.reply("messages", text="Done."))
    answer = proxy.send(path, request)
    assert (kinds(json.loads(answer.body)["content"]), len(upstream.received)) == (["text"], 1)
    proxy.send(path, next_turn("messages", request, answer.body, stateful=True))
    assert upstream.received[1].json()["thread"]["previous_message_id"] not in ("old", "blocked")
    assert upstream.provider.rules["messages"].hosted_runs == []


@both_ways
@pytest.mark.parametrize("dialect", wire.DIALECTS)
@pytest.mark.parametrize("name", ["multi_tool_use.parallel<|channel|>поиск", "x" * 65])
def test_a_made_up_name_goes_back_in_a_legal_form(tmp_path, dialect, stream, name):
    talk = Talk(tmp_path, dialect, stream)
    talk.turn(wire.document(dialect, (name, {})), wire.document(dialect, GOOD))
    assert talk.calls == [GOOD]


def test_an_offered_name_goes_back_as_it_is(tmp_path):
    talk = Talk(tmp_path, "chat", False, tools={"tickets.set": wire.TOOLS["set_priority"]})
    talk.turn(*(wire.document("chat", ("tickets.set", call[1])) for call in (BAD, GOOD)))
    assert talk.reask["messages"][1]["tool_calls"][0]["function"]["name"] == "tickets.set"


def test_a_reply_that_continues_the_clients_message_is_not_reasked(through):
    (exchange, *_) = through("chat", wire.reply("chat", BAD), stream=False, continue_final_message=True)
    assert (exchange.status, len(exchange.attempts)) == (422, 1)


def chat_with(call, details):
    """A reply as OpenRouter gives it, plain or streamed. `details` makes them from the call's id."""
    document = wire.document("chat", call)
    said = document["choices"][0]["message"]
    said.update(reasoning="Hm.", reasoning_details=details(said["tool_calls"][0]["id"]))
    first, *rest = wire.events_of("chat", document)
    thoughts = [wire.chunk({"reasoning": "Hm.", "reasoning_details": [each]}) for each in said["reasoning_details"]]
    return json.dumps(document).encode(), wire.sse([first, *thoughts, *rest])


def geminis(call_id):
    signature = {"type": "reasoning.encrypted", "data": f"for {call_id}", "id": call_id, "format": "google-gemini-v1"}
    return [{"type": "reasoning.text", "text": "Hm.", "index": 0}, signature]


def claudes(call_id):
    return [{"type": "reasoning.text", "text": "Hm.", "signature": f"for {call_id}", "format": "anthropic-claude-v1"}]


@both_ways
@pytest.mark.parametrize("details", [geminis, claudes])
@pytest.mark.parametrize("calls", [[GOOD], [BAD, GOOD], [TRANSFER], [BAD, TRANSFER]], ids=str)
def test_signatures_that_a_gateway_carries_fit_the_clients_history(tmp_path, stream, details, calls):
    provider, policy, request = StrictProvider(), policy_from(tmp_path, DENYING), wire.request("chat", stream)
    replies = [[chat_with(call, details)[stream]] for call in calls]
    reply = asyncio.run(play(policy, "chat", request, *replies, provider=provider)).reply
    assert (b"for call_" in reply) == (details is claudes or GOOD in calls)
    provider.refusal(PATHS["chat"], json.dumps(next_turn("chat", request, reply)))
    assert provider.refusals == []


def response(*items):
    return {**wire.document("responses"), "output": list(items)}


def item_of(*call, **parts):
    return wire.document("responses", *call, **parts)["output"][0]


def program(name):
    return {"type": "program", "id": f"pg_{name}", "call_id": name, "code": "", "fingerprint": "f"}


def called_by(name, call):
    return {**item_of(call), "caller": {"type": "program", "caller_id": name}}


@both_ways
@pytest.mark.parametrize("ending", ["same program", "new program", "block"])
def test_every_program_that_the_client_gets_is_whole(tmp_path, stream, ending):
    talk = Talk(tmp_path, "responses", stream)
    ended = {"type": "program_output", "id": "po", "call_id": "one", "result": "", "status": "completed"}
    later = [called_by("one", GOOD)] if ending == "same program" else [ended, program("two"), called_by("two", GOOD)]
    first = called_by("one", TRANSFER if ending == "block" else BAD)
    talk.turn(response(item_of(text="On it."), item_of(reasoning="Hm."), program("one"), first), response(*later))
    assert talk.calls == ([] if ending == "block" else [GOOD])
    talk.go_on()


@both_ways
@pytest.mark.parametrize("calls", [[BAD, GOOD], [TRANSFER]], ids=["re-ask", "block"])
def test_an_mcp_call_that_has_run_reaches_the_client_with_its_reasoning(tmp_path, stream, calls):
    talk, thought = Talk(tmp_path, "responses", stream), item_of(reasoning="Hm.")
    ran = {"type": "mcp_call", "id": "mcp_1", "name": "pay", "server_label": "bank", "arguments": "{}", "output": "ok"}
    first = response(thought, ran, item_of(reasoning="And."), item_of(calls[0]))
    assert talk.turn(first, *(response(item_of(call)) for call in calls[1:]))["output"][:2] == [thought, ran]
    talk.go_on()


@both_ways
def test_a_tool_that_a_rejected_attempt_found_stays_on_offer(tmp_path, stream):
    talk = Talk(tmp_path, "responses", stream, tools={})
    tools = wire.request("responses")["tools"]
    search = {"type": "tool_search_output", "id": "ts", "execution": "server", "status": "completed", "tools": tools}
    assert talk.turn(response(search, item_of(BAD)), response(item_of(GOOD)))["output"][0] == search
    assert talk.calls == [GOOD]


@both_ways
def test_a_reply_cannot_loosen_a_tool_for_its_own_or_a_later_attempt(tmp_path, stream):
    talk = Talk(tmp_path, "responses", stream)
    loose = [{"type": "function", "name": "set_priority", "parameters": {"type": "object"}}]
    added = {"type": "additional_tools", "id": "at", "role": "developer", "tools": loose}
    talk.turn(response(added, item_of(BAD)), response(item_of(BAD)), response(item_of(GOOD)))
    assert talk.calls == [GOOD]


def test_items_added_to_a_conversation_begin_with_the_results_that_it_lacks(serve, upstream):
    proxy, blocked = serve(upstream.url, policy=DENYING), wire.document("responses", TRANSFER)
    upstream.play(blocked, {})
    proxy.send(PATHS["responses"], wire.request("responses", conversation="one"))
    proxy.send("/v1/conversations/one/items", {"items": [{"role": "user", "content": "Well?"}]})
    owed, own = upstream.received[1].json()["items"]
    assert (owed["call_id"], own["content"]) == (blocked["output"][0]["call_id"], "Well?")


def test_other_routes_that_take_a_history_get_it_mended(serve, upstream):
    proxy, request = serve(upstream.url, policy=DENYING), wire.request("responses", True)
    rejected = wire.reply("responses", BAD, reasoning="Hm.", reply_id="rejected", stream=True)
    upstream.play(rejected, wire.reply("responses", GOOD, reply_id="accepted", stream=True))
    reply = proxy.send(PATHS["responses"], request).body
    resent, stateful = (next_turn("responses", request, reply, stateful=way) for way in (False, True))
    assert "_callgate" in json.dumps(resent)
    upstream.play({})
    for route in ("compact", "input_tokens"):
        proxy.send(f"/v1/responses/{route}", resent)
        proxy.send(f"/v1/responses/{route}", stateful)
        assert upstream.received[-1].json()["previous_response_id"] == "accepted"
    proxy.send("/v1/conversations/one/items", {"items": resent["input"]})
    assert [b"_callgate" in each.body for each in upstream.received] == [False] * 5
