"""One contract for all dialects, read back by the official SDKs."""

import json

import anthropic
import openai
import pytest

from callgate.core.calls import Call
from callgate.core.errors import ExchangeError
from callgate.core.replies import Reply, Usage
from callgate.dialects import DIALECTS
from tests.support import sdks, wire
from tests.support.wire import BAD, GOOD, WEATHER

pytestmark = pytest.mark.parametrize("dialect", wire.DIALECTS)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "stream"])
MARKUP = '<tool_call>{"name": "get_weather", "arguments": {"city": "Oslo"}}</tool_call>'


def read(dialect, exchange, stream=True):
    reply = sdks.final(dialect, exchange.reply, stream)
    return sdks.text_in(reply), sdks.calls_in(reply)


def verdicts(exchange):
    return [[ruling.verdict for ruling in attempt.rulings] for attempt in exchange.attempts]


@both_ways
def test_valid_calls_text_and_reasoning_arrive(through, dialect, stream):
    sent = wire.reply(dialect, GOOD, WEATHER, text="Привет \u2028 世界 🙂", reasoning="A ticket.", stream=stream)
    for exchange in through(dialect, sent, stream=stream):
        assert read(dialect, exchange, stream) == ("Привет \u2028 世界 🙂", [GOOD, WEATHER])
        assert DIALECTS[dialect].read_reply(exchange.reply).reasoning == "A ticket."
        assert exchange.attempts[0].usage == Usage(100, 11)
        assert stream or exchange.reply == sent


@both_ways
def test_a_repaired_call_is_what_every_copy_says(through, dialect, stream):
    sent = wire.reply(dialect, ("set_priority", {"ticket": "7", "priority": "HIGH"}), stream=stream)
    for exchange in through(dialect, sent, stream=stream):
        assert read(dialect, exchange, stream) == ("", [GOOD])
        assert b"HIGH" not in exchange.reply


@both_ways
def test_a_reask_before_anything_was_shown_goes_unseen(through, dialect, stream):
    first = wire.reply(dialect, WEATHER, BAD, reply_id="first", stream=stream)
    second = wire.reply(dialect, GOOD, text="Done.", reply_id="second", stream=stream)
    for exchange in through(dialect, first, second, stream=stream):
        assert read(dialect, exchange, stream) == ("Done.", [GOOD])
        assert b"first" not in exchange.reply
        assert verdicts(exchange) == [["withheld", "reasked"], ["allowed"]]


@both_ways
def test_a_reask_returns_the_whole_turn_and_answers_every_call(through, dialect, stream):
    first = wire.reply(dialect, WEATHER, BAD, text="On it.", reasoning="A ticket.", stream=stream)
    exchange = through(dialect, first, wire.reply(dialect, GOOD, stream=stream), stream=stream)[0]
    reask = exchange.attempts[1].request
    history = DIALECTS[dialect].read_request(reask).history
    calls = [call for message in history for call in message.calls]
    results = [result for message in history for result in message.results]
    assert [(call.name, json.loads(call.arguments)) for call in calls] == [WEATHER, BAD]
    assert [result.call_id for result in results] == [call.id for call in calls]
    assert '"medium"' in results[1].text
    assert b"A ticket." in reask
    assert dialect == "chat" or b"c2lnbmVk" in reask


def test_after_text_was_shown_a_later_attempt_adds_only_its_calls(through, dialect):
    first = wire.reply(dialect, BAD, text="Raising it.", stream=True)
    for exchange in through(dialect, first, wire.reply(dialect, GOOD, text="Sorry.", stream=True)):
        assert read(dialect, exchange) == ("Raising it.", [GOOD])


def test_after_text_was_shown_a_later_attempt_without_calls_adds_its_text(through, dialect):
    first = wire.reply(dialect, BAD, text="Raising it.", stream=True)
    for exchange in through(dialect, first, wire.reply(dialect, text="Do you mean high?", stream=True)):
        assert read(dialect, exchange) == ("Raising it.\n\nDo you mean high?", [])


def test_a_block_is_a_422_until_text_has_flowed_and_then_an_event_that_the_sdk_raises_on(through, dialect):
    for exchange in through(dialect, wire.reply(dialect, BAD, stream=True), policy={"max_reasks": 0}):
        assert (exchange.status, json.loads(exchange.reply)["error"]["code"]) == (422, "invalid_enum")
    for exchange in through(dialect, wire.reply(dialect, BAD, text="On it.", stream=True), policy={"max_reasks": 0}):
        assert exchange.status == 200
        with pytest.raises((openai.APIError, anthropic.APIError), match="urgent"):
            read(dialect, exchange)


@both_ways
@pytest.mark.parametrize("text", ["", "On it."])
def test_a_block_can_be_an_ordinary_message(through, dialect, stream, text):
    policy = {"max_reasks": 0, "on_block": "message", "block_message": "I cannot do that."}
    sent = wire.reply(dialect, BAD, text=text, reasoning="Hm." if text else "", stream=stream)
    for exchange in through(dialect, sent, stream=stream, policy=policy):
        shown = f"{text}\n\n" if text and stream else ""
        assert read(dialect, exchange, stream) == (f"{shown}I cannot do that.", [])


def test_a_stream_that_stops_anywhere_before_its_ending_releases_nothing(through, dialect):
    events = wire.events(dialect, GOOD, text="On it.")
    ending = {"chat": 3, "responses": 1, "messages": 2}[dialect]
    for kept in range(len(events) - ending + 1):
        exchange = through(dialect, wire.sse(events[:kept]))[0]
        assert exchange.failure.blame == "upstream"
        assert b"set_priority" not in exchange.reply
        assert b'"error"' in exchange.reply


@pytest.mark.parametrize(
    "error",
    [
        b'data: {"error": {"message": "engine died"}}',
        b'data: {"type": "error", "error": {"message": "engine died"}}',
        b'data: {"type": "error", "message": "engine died"}',
        b'data: {"type": "response.error", "error": {"message": "engine died"}}',
        b'data: {"error": "engine died"}',
        b'error: {"code": 500, "message": "engine died"}',
        b"event: error\ndata: engine died",
    ],
)
def test_an_error_after_a_whole_call_reaches_the_client_without_the_call(through, dialect, error):
    *events, ending = wire.events(dialect, GOOD)
    for exchange in through(dialect, wire.sse(events) + error + b"\n\n" + wire.sse([ending])):
        assert b"set_priority" not in exchange.reply
        assert verdicts(exchange) == [["withheld"]]
        with pytest.raises((openai.APIError, anthropic.APIError), match="engine died"):
            read(dialect, exchange)


@pytest.mark.parametrize(
    "habit",
    [
        lambda body: body.replace(b"\n", b"\r\n"),
        lambda body: body.replace(b"\n", b"\r"),
        lambda body: b"\xef\xbb\xbf" + body,
        lambda body: b"\n\n: hello\n\n" + body.replace(b"\n\n", b"\n\n: working\n\n"),
        lambda body: body.replace(b"data: ", b"data:"),
        lambda body: body.replace(b', "', b',\ndata: "'),
        lambda body: body.rstrip(),
    ],
    ids=["crlf", "cr", "bom", "comments", "no space", "several data lines", "no last blank line"],
)
def test_every_legal_framing_reads_alike(through, dialect, habit):
    for exchange in through(dialect, habit(wire.reply(dialect, GOOD, text="On it.", stream=True))):
        assert read(dialect, exchange) == ("On it.", [GOOD])


@both_ways
def test_the_client_gets_the_form_that_it_asked_for(through, dialect, stream):
    for exchange in through(dialect, wire.reply(dialect, GOOD, text="On it.", stream=not stream), stream=stream):
        assert read(dialect, exchange, stream) == ("On it.", [GOOD])


@both_ways
def test_calls_in_text_are_extracted_and_their_markup_never_shown(through, dialect, stream):
    sent = wire.reply(dialect, text=f"Looking. {MARKUP}", stream=stream)
    for exchange in through(dialect, sent, stream=stream, policy={"leaked_calls": "extract"}):
        text, calls = read(dialect, exchange, stream)
        assert (text.strip(), calls) == ("Looking.", [WEATHER])
        assert b"<tool" not in exchange.reply


@pytest.mark.parametrize("text", ["So a <tool", "<tool_call> is a tag, and b < c.", '{"name": "Oslo"}'])
def test_text_that_only_looked_like_markup_arrives_whole(through, dialect, text):
    for exchange in through(
        dialect, wire.reply(dialect, GOOD, text=text, stream=True), policy={"leaked_calls": "extract"}
    ):
        assert read(dialect, exchange) == (text, [GOOD])
        assert DIALECTS[dialect].read_reply(exchange.reply).text == text


def test_a_surrogate_pair_split_over_deltas_is_joined(through, dialect):
    arguments = '{"city": "\ud83d\ude42        "}'
    assert arguments[len(arguments) // 2 - 1] == "\ud83d"
    for exchange in through(dialect, wire.reply(dialect, ("get_weather", arguments), stream=True)):
        assert read(dialect, exchange) == ("", [("get_weather", {"city": "🙂        "})])


@both_ways
def test_a_key_given_twice_in_arguments_is_malformed(through, dialect, stream):
    twice = '{"ticket": 7, "priority": "urgent", "priority": "low"}'
    sent = wire.reply(dialect, ("set_priority", twice), stream=stream)
    if dialect == "messages" and not stream:
        sent = sent.replace(json.dumps(twice).encode(), twice.encode())
    assert through(dialect, sent, stream=stream, policy={"max_reasks": 0})[0].failure.code == "malformed_arguments"


def test_a_list_of_calls_given_twice_is_unreadable(through, dialect):
    key = {"chat": b'"choices": ', "responses": b'"output": ', "messages": b'"content": '}[dialect]
    sent = wire.reply(dialect, GOOD).replace(key, key + b"[], " + key)
    assert through(dialect, sent, stream=False)[0].status == 502


@both_ways
def test_composed_values_read_back_in_the_sdk_and_here(dialect, stream):
    calls = (Call("a", GOOD[0], json.dumps(GOOD[1])),)
    body = DIALECTS[dialect].write_reply(
        DIALECTS[dialect].compose(Reply(text="Hi.", reasoning="Hm.", calls=calls)), stream
    )
    final, again = sdks.final(dialect, body, stream), DIALECTS[dialect].read_reply(body)
    assert (sdks.text_in(final), sdks.calls_in(final)) == ("Hi.", [GOOD])
    assert (again.text, again.reasoning, again.calls[0].id) == ("Hi.", "Hm.", "a")


def test_a_result_is_replaced_by_its_place_in_the_history(dialect):
    own = DIALECTS[dialect]
    prompt = {"responses": {"instructions": "Be brief."}, "messages": {"system": "Be brief."}}.get(dialect, {})
    first = json.dumps(wire.request(dialect, **prompt)).encode()
    body = own.reask(first, own.read_reply(wire.reply(dialect, GOOD, WEATHER)), ["one", "two"])
    history = own.read_request(body).history
    last = (len(history) - 1, len(history[-1].results) - 1)
    changed = own.read_request(own.replace_results(body, {last: "timed out"})).history
    assert [result.text for message in changed for result in message.results] == ["one", "timed out"]


@pytest.mark.parametrize("body", [b"", b"[]", b'{"model": ', b'{"messages": 3, "input": 3}', b"[" * 100_000])
def test_a_body_that_is_no_request_is_the_clients_error(dialect, body):
    with pytest.raises(ExchangeError) as raised:
        DIALECTS[dialect].read_request(body)
    assert (raised.value.response.status, raised.value.response.blame) == (400, "client")


def test_a_request_with_a_bom_and_a_lone_surrogate_is_read(dialect):
    body = b"\xef\xbb\xbf" + json.dumps(wire.request(dialect, prompt="half \ud83d", model="m\ud83d")).encode()
    request = DIALECTS[dialect].read_request(body)
    assert (request.history[0].text, set(request.tools)) == ("half \ufffd", set(wire.TOOLS))


@pytest.mark.parametrize("streamed", [False, True])
def test_an_error_in_a_list_keeps_its_message(through, dialect, streamed):
    for exchange in through(dialect, b'[{"error": {"message": "quota used up"}}]', stream=streamed):
        assert (exchange.status, b"quota used up" in exchange.reply) == (502, True)


def test_a_ping_need_not_be_json(through, dialect):
    body = wire.reply(dialect, GOOD, stream=True).replace(b"\n\n", b"\n\nevent: ping\ndata: 12:00\n\n")
    for exchange in through(dialect, body):
        assert sdks.calls_in(sdks.final(dialect, exchange.reply)) == [GOOD]
