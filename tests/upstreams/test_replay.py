import asyncio
import itertools
import json

import anthropic
import openai
import pytest

from callgate.chaos.injector import Injector
from callgate.chaos.loading import scenario_of
from callgate.core.errors import UserError
from callgate.core.http import HttpRequest, WholeResponse
from callgate.pipeline.context import ClientRequest
from callgate.pipeline.pipeline import Pipeline
from callgate.pipeline.ports import Dependencies
from callgate.recording.writing.batch import write_all
from callgate.upstreams import open_upstream
from tests.postgres import PASSWORD
from tests.support import wire
from tests.support.in_process import policy_from
from tests.support.sdks import calls_in, text_in

PROMPT = {"role": "user", "content": "Погода?"}


def chat_agent(client, stream):
    asking = {"model": "m", "tools": wire.request("chat")["tools"], "messages": [PROMPT]}
    for _ in range(2):
        if stream:
            with client.chat.completions.stream(**asking) as events:
                reply = events.until_done().current_completion_snapshot
        else:
            reply = client.chat.completions.create(**asking)
        yield reply
        message = reply.choices[0].message
        results = [{"role": "tool", "tool_call_id": call.id, "content": "done"} for call in message.tool_calls or ()]
        asking["messages"] += [message.model_dump(exclude_none=True), *results]


def responses_agent(client, stream):
    """Stateful: it names the turn before, and sends only the results."""
    asking = {"model": "m", "tools": wire.request("responses")["tools"], "input": [PROMPT]}
    for _ in range(2):
        if stream:
            with client.responses.stream(**asking) as events:
                reply = events.get_final_response()
        else:
            reply = client.responses.create(**asking)
        yield reply
        calls = [item for item in reply.output if item.type == "function_call"]
        results = [{"type": "function_call_output", "call_id": call.call_id, "output": "done"} for call in calls]
        asking |= {"previous_response_id": reply.id, "input": results}


def messages_agent(client, stream):
    asking = {"model": "m", "max_tokens": 9, "tools": wire.request("messages")["tools"], "messages": [PROMPT]}
    for _ in range(2):
        if stream:
            with client.messages.stream(**asking) as events:
                reply = events.get_final_message()
        else:
            reply = client.messages.create(**asking)
        yield reply
        calls = [block for block in reply.content if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": "done"} for call in calls]
        asking["messages"] += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def test_the_sdks_get_offline_what_they_got_live(serve, upstream, database, tmp_path):
    agents = {"chat": chat_agent, "responses": responses_agent, "messages": messages_agent}
    kinds = list(itertools.product(agents, (False, True)))

    def play(proxy, key):
        clients = (
            openai.OpenAI(base_url=proxy.url, api_key=key),
            anthropic.Anthropic(base_url=proxy.origin, api_key=key),
        )
        replies = [each for name, stream in kinds for each in agents[name](clients[name == "messages"], stream)]
        return clients, [(reply.id, text_in(reply), calls_in(reply)) for reply in replies]

    upstream.play(
        *(
            wire.reply(dialect, *calls, text=text, stream=stream)
            for dialect, stream in kinds
            for text, *calls in (("On it.", wire.BAD), ("", wire.GOOD), ("Готово.",))
        )
    )
    recording = serve(upstream.url, db=database)
    _, live = play(recording, "sk-first-0123456789")
    recording.stop()
    assert [calls for _, _, calls in live] == [[wire.GOOD], []] * 6

    replaying = serve(f"replay:{database}", db=tmp_path / "again.db")
    (of_openai, of_anthropic), replayed = play(replaying, "sk-other-9876543210")
    assert replayed == live
    with pytest.raises(openai.BadRequestError, match='/model was "m" and is now "other"'):
        of_openai.chat.completions.create(**wire.request("chat", prompt="Погода?", model="other"))
    with pytest.raises(anthropic.BadRequestError, match="The nearest is exchange"):
        of_anthropic.messages.create(**wire.request("messages", stream=True))
    replaying.stop()
    assert replaying.rows("select count(*) from exchanges where error_code = 'replay_miss'") == [(2,)]
    assert len(upstream.received) == 18
    assert PASSWORD not in replaying.log


class Nobody:
    """A client and a recorder that take whatever comes."""

    async def _ignore(self, *arguments):
        return True

    send = start = write = end = record = commit = _ignore

    def abort(self):
        pass


class Model:
    def __init__(self, *answers):
        """Each is a body, or a status for an error."""
        self._answers = iter(answers)

    async def send(self, request):
        answer = next(self._answers)
        return (
            WholeResponse(answer, (), b'{"error": {}}') if isinstance(answer, int) else WholeResponse(200, (), answer)
        )


@pytest.fixture
def proxy(tmp_path):
    """Makes a function that puts a request through the real pipeline. With answers it records, and without replays."""
    db = str(tmp_path / "recorded.db")

    def make(*answers, policy=None, fault=None, record=False):
        model = Model(*answers) if answers else open_upstream(f"replay:{db}")
        injector = fault and Injector(scenario_of("test", {"faults": [{"kind": fault, "when": {"times": 1}}]}))
        pipeline = Pipeline(Dependencies(Nobody(), None), model, policy_from(tmp_path, policy or {}), injector)

        def ask(body, path=wire.PATHS["chat"], **fields):
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            exchange = asyncio.run(
                pipeline.handle(ClientRequest(HttpRequest("POST", path, body=data, **fields)), Nobody())
            )
            write_all(db, [exchange] if answers or record else [])
            return exchange

        return ask

    return make


def said(text):
    return wire.reply("chat", text=text)


def message_of(exchange):
    return json.loads(exchange.reply)["choices"][0]["message"]


def asked(prompt="Please see to it.", **fields):
    return wire.request("chat", prompt=prompt, **fields)


def agent(ask):
    """Retries once, runs the call and gives the final answer."""
    body = asked()
    first = ask(body)
    message = message_of(ask(body) if first.failure else first)
    body["messages"] += [message, {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "done"}]
    return message_of(ask(body))["content"]


def test_a_whole_number_matches_however_it_is_written(proxy):
    recorded = proxy(said("hi"))(asked(temperature=1))
    assert proxy()(asked(temperature=1.0)).reply == recorded.reply
    assert proxy()(asked(temperature=True)).failure.message.endswith("/temperature was 1 and is now true")
    assert "/temperature" not in proxy()(asked("Other.", temperature=1.0)).failure.message


def test_layout_credentials_and_the_version_prefix_do_not_matter(proxy):
    recorded = proxy(said("hi"))(asked("é", api_key="one-secret-1"), query="key=one&api-version=1")
    again = json.dumps(asked("é", api_key="two-secret-2"), indent=2, sort_keys=True, ensure_ascii=False).encode()
    assert proxy()(again, "/chat/completions", query="api-version=1&key=two").reply == recorded.reply


def test_other_routes_and_uploads_are_replayed(proxy):
    def upload(ask, boundary):
        headers = [("content-type", f"multipart/form-data; boundary={boundary}")]
        return ask(b"--%b\r\n\xff\r\n--%b--" % ((boundary.encode(),) * 2), "/v1/audio/transcriptions", headers=headers)

    upload(proxy(b'{"text": "hello"}'), "a1b2")
    assert upload(proxy(), "c3d4").reply == b'{"text": "hello"}'


def test_a_repeated_request_gets_its_replies_in_turn_even_after_a_replay_into_the_same_file(proxy):
    record = proxy(said("one"), said("two"))
    record(asked()), record(asked())
    proxy(record=True)(asked())
    replay = proxy()
    assert [message_of(replay(asked()))["content"] for _ in range(4)] == ["one", "two", "one", "two"]


def test_an_error_is_replayed_only_if_no_retry_got_past_it(proxy):
    record = proxy(429, 500, said("at last"), 400)
    assert [record(asked(prompt)).status for prompt in ("a", "a", "a", "b")] == [429, 500, 200, 400]
    assert [proxy()(asked(prompt)).status for prompt in "ab"] == [200, 400]


def test_a_block_is_replayed_by_the_guard_itself(proxy):
    bad = [wire.reply("chat", wire.BAD) for _ in range(2)]
    assert proxy(*bad, policy={"max_reasks": 1})(asked()).status == 422
    assert proxy(policy={"mode": "observe"})(asked()).reply == bad[0]
    more = proxy(policy={"max_reasks": 2})(asked())
    assert (more.status, more.attempts[-1].failure.code) == (422, "replay_miss")


@pytest.mark.parametrize("fault", ["rate_limit", "malformed_body", "invented_enum", "tool_error"])
def test_a_recording_with_a_fault_plays_with_that_fault_and_without(proxy, fault):
    calls = [wire.reply("chat", wire.GOOD) for _ in range(2 if fault in ("malformed_body", "invented_enum") else 1)]
    assert agent(proxy(*calls, said("finished"), fault=fault)) == "finished"
    assert agent(proxy()) == agent(proxy(fault=fault)) == "finished"


def test_a_redacted_value_fits_and_is_put_back(proxy, tmp_path):
    policy, prompt = {"redact": [r"\w+@example\.com"]}, "Is ann@example.com in Oslo? Ask ann@example.com."
    reply = wire.reply("chat", ("get_weather", {"city": "ann@example.com"}))
    proxy(reply, policy=policy)(asked(prompt))
    assert "ann@example.com" in message_of(proxy()(asked(prompt)))["tool_calls"][0]["function"]["arguments"]
    assert proxy()(asked(prompt.replace("Oslo", "Rome"))).failure.code == "replay_miss"
    assert proxy()(asked(prompt.replace("ann", "bob", 1))).failure.code == "replay_miss"


def test_a_recording_without_bodies_is_refused_at_the_start(proxy, tmp_path):
    proxy(said("hi"), policy={"record": "metadata"})(asked())
    with pytest.raises(UserError, match="record: metadata"):
        proxy()
    for target in ("replay", f"replay:{tmp_path}/none.db"):
        with pytest.raises(UserError):
            open_upstream(target)


def test_a_miss_names_the_nearest_request_and_how_it_differs(proxy):
    prompts = ["Book a table for two", "It is 09:15. " * 9 + "What is the weather in Oslo today?", "Close ticket 7"]
    record = proxy(*map(said, prompts))
    ids = [record(asked(prompt, seed=1)).id for prompt in prompts]
    body = asked(prompts[1].replace("Oslo", "Bergen"), temperature=0.5)
    body["messages"].insert(0, {"role": "system", "content": "Be brief."})
    missed = proxy()(body)
    assert (missed.status, dict(missed.headers)["x-should-retry"]) == (400, "false")
    told = json.loads(missed.reply)["error"]["message"]
    assert f"The nearest is exchange {ids[1]}" in told
    assert "/seed was 1 and is now missing; /temperature is new: 0.5; /messages/0 is new" in told
    assert 'weather in Oslo today?" and is now "…' in told
