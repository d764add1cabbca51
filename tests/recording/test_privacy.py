import itertools
import json
import random
import re
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from callgate.core.exchanges import Failure, Handover, Injection
from callgate.core.verdicts import Finding, Ruling
from callgate.dialects import DIALECTS
from callgate.recording.privacy import censor
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from callgate.upstreams.replay.matching import key_of
from tests.recording.samples import KEY, POLICY, body_of, call, exchange, files_of, prose, talk, user
from tests.support import wire

CARD = "4111-1111-1111-1111"
REDACTING = replace(POLICY, redact=(r"\d{4}-\d{4}-\d{4}-\d{4}", r"Иванов\w*", r"\b79\d{9}\b", r'"pin":\s*"\w+"'))
BEARER = [("authorization", f"Bearer {KEY}")]
MARK = re.compile(r"\[redacted:[0-9a-f]{16}\]")


@pytest.fixture
def keep(tmp_path):
    """Records an exchange, checks that none of the secrets can be had from the recording, and reads it back."""
    database = tmp_path / "x.db"

    def record(written, *secrets):
        write_all(database, [written])
        with open_store(database) as store, closing(sqlite3.connect(database)) as db:
            recorded = store.recorded(written.id)
            db.execute("create virtual table temp.terms using fts5vocab(main, search, row)")
            terms = {term for (term,) in db.execute("select term from terms")}
        for secret in secrets:
            for spelling in (secret.encode(), json.dumps(secret)[1:-1].encode()):
                assert spelling not in files_of(database)
                assert repr(spelling)[2:-1] not in repr(recorded)
            assert secret not in repr(recorded)
            assert max(re.findall(r"\w+", secret.lower()), key=len) not in terms
        return recorded

    return record


def chat_stream(*deltas, end=True):
    events = [{"id": "r", "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    events += [{"id": "r", "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}] * end
    return b"".join(b"data: %b\r\n\r\n" % json.dumps(event).encode() for event in events) + b"data: [DONE]\n\n" * end


def test_credentials_leave_headers_and_the_query_and_the_rest_stays(keep):
    names = [
        "authorization",
        "x-api-key",
        "api-key",
        "cookie",
        "x-goog-api-key",
        "x-amz-security-token",
        "helicone-auth",
    ]
    sent = [(name, f"hush{number}") for number, name in enumerate(names)]
    answered = [("set-cookie", "hush=9"), ("x-ratelimit-remaining-tokens", "7")]
    written = exchange(
        headers=[*sent, ("user-agent", "a")], query="api-version=1&key=hushq&SIG=hushs", attempt={"headers": answered}
    )
    kept = keep(replace(written, headers=answered), "hush")
    assert kept.exchange.request.headers == [*((name, "[removed]") for name in names), ("user-agent", "a")]
    assert kept.exchange.request.query == "api-version=1&key=[removed]&SIG=[removed]"
    assert kept.exchange.headers[1] == answered[1]
    assert kept.intact


def test_a_key_is_removed_wherever_it_is_echoed(keep):
    error = json.dumps({"error": {"message": f"Incorrect API key provided: {KEY}"}}).encode()
    attempt = {"status": 401, "reply": error, "headers": [("x-debug", KEY)]}
    written = exchange(
        f"my .env says {KEY}", headers=BEARER, attempt=attempt, failure=Failure("upstream", "http_401", KEY)
    )
    kept = keep(written, KEY)
    assert kept.exchange.reply == error.replace(KEY.encode(), b"[removed]")
    assert kept.exchange.request.body == written.request.body.replace(KEY.encode(), b"[removed]")


def test_a_key_is_removed_when_a_stream_splits_it(keep):
    stream = chat_stream({"content": KEY[:12]}, {"content": KEY[12:] + "!"})
    kept = keep(exchange(text=KEY + "!", headers=BEARER, attempt={"reply": stream}), KEY[12:])
    assert DIALECTS["chat"].read_reply(kept.exchange.reply).text == "[removed]!"


@pytest.mark.parametrize("key", ["x", "ollama", "EMPTY", "not-needed", "lm-studio", "sk-1234", ""])
def test_a_dummy_key_does_not_mangle_bodies(keep, key):
    written = exchange(f"is {key} a text?", f"{key} is", headers=[("authorization", f"Bearer {key}")])
    kept = keep(written).exchange
    assert (kept.request.body, kept.reply) == (written.request.body, written.reply)


def test_mcp_credentials_leave_the_body_and_its_echo_but_look_alikes_stay(keep):
    server = {
        "type": "mcp",
        "server_label": "s",
        "server_url": "https://mcp.example/sse?token=hushurl",
        "authorization": "hushone",
        "headers": {"X-Custom": "hushtwo", "Accept": "application/json"},
    }
    schema = {"properties": {"authorization": {"type": "string"}, "headers": {"type": "object", "description": "d"}}}
    harmless = {"type": "function", "name": "http", "parameters": schema}
    history = [user('{"authorization": "granted"}'), {"type": "additional_tools", "tools": [server]}]
    body = body_of(history, "responses", tools=[server, harmless], mcp_servers=[{"authorization_token": "hushthree"}])
    echo = json.dumps({"id": "r", "output": [], "tools": [server]}).encode()
    for _ in range(2):
        kept = keep(exchange(body, dialect="responses", attempt={"reply": echo}), "hush").exchange
        request = json.loads(kept.request.body)
        assert request["tools"][0]["headers"] == {"X-Custom": "[removed]", "Accept": "[removed]"}
        assert (request["tools"][1], request["input"][0]) == (harmless, history[0])


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_redaction_reaches_every_copy_and_equal_values_stay_equal(keep, dialect, streamed):
    arguments = json.dumps({"card": CARD, "who": "Иванову", "phone": 79001234567, "n": 5})
    finding = Finding("invalid_format", f"/{CARD}", f'/card is "{CARD}"', value=f'"{CARD}"')
    written = exchange(
        [user(f"card {CARD}"), user(json.dumps({"log": json.dumps({"name": "Иванову"})}))],
        f"Charging {CARD}\nfor Иванову",
        calls=[Ruling(call(arguments), "flagged", (finding,), repaired=call(arguments))],
        dialect=dialect,
        streamed=streamed,
        policy=REDACTING,
        failure=Failure("model", "x", CARD),
        injections=(Injection("s", "tool_error", json.dumps({"was": CARD})),),
        handover=Handover("k", None, owed=json.dumps([CARD]).encode()),
    )
    kept = keep(written, CARD, "Иванову", "79001234567")
    assert (kept.kept, kept.intact) == ("redacted", False)
    reply = DIALECTS[dialect].read_reply(kept.exchange.reply)
    card, who = MARK.findall(reply.text)
    assert reply.text == f"Charging {card}\nfor {who}"
    assert MARK.findall(kept.exchange.request.body.decode()) == [card, who]
    assert json.loads(reply.calls[0].arguments) | {"phone": 0} == {"card": card, "who": who, "phone": 0, "n": 5}
    assert json.loads(kept.exchange.request.body)["model"] == "m"


@pytest.mark.parametrize("ended", [True, False], ids=["whole", "broken off"])
def test_a_value_that_is_split_over_deltas_is_redacted(keep, ended):
    arguments = json.dumps({"who": "Иванов"})
    deltas = [{key: part} for key in ("reasoning_content", "content") for part in ("pay 4111-11", "11-1111-1111 now")]
    deltas += [{"tool_calls": [{"index": 0, "id": "c", "function": {"name": "f", "arguments": ""}}]}]
    deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": one}}]} for one in arguments]
    kept = keep(exchange(attempt={"reply": chat_stream(*deltas, end=ended)}, policy=REDACTING), "4111-11", "11-1111")
    reply = DIALECTS["chat"].read_reply(kept.exchange.reply + chat_stream() * (not ended))
    assert MARK.sub("_", reply.text) == MARK.sub("_", reply.reasoning) == "pay _ now"
    assert MARK.fullmatch(json.loads(reply.calls[0].arguments)["who"])


def test_logprobs_do_not_spell_out_a_redacted_value(keep):
    logprobs = {"content": [{"token": "Ива"}, {"token": "нов"}]}
    reply = json.dumps({"choices": [{"message": {"content": "Иванов"}, "logprobs": logprobs}]}).encode()
    keep(exchange(attempt={"reply": reply}, policy=REDACTING), "Ива", "нов")


def test_a_value_that_a_finding_cut_short_is_redacted(keep):
    finding = Finding("invalid_enum", "/a", '/a is "see 4111-1111-11…; allowed: "x"', value='"see 4111-1111-11…')
    keep(
        exchange(calls=[Ruling(call(json.dumps({"a": f"see {CARD}"})), "blocked", (finding,))], policy=REDACTING),
        "4111-1",
    )


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_pattern_may_span_a_key_and_its_value(keep, dialect):
    keep(exchange(calls=[call('{"pin": "hushpin"}')], dialect=dialect, policy=REDACTING), "hushpin")


def test_an_exchange_with_no_match_stays_byte_for_byte(keep):
    stream = chat_stream({"content": "Привет, "}, {"content": "мир"})
    written = exchange("Привет", attempt={"reply": stream}, policy=REDACTING, conversation_id="c")
    kept = keep(written)
    assert kept.exchange == replace(written, policy=POLICY)
    assert kept.intact


def test_a_message_seen_under_another_policy_is_redacted_all_the_same(tmp_path):
    written = [exchange(CARD), exchange(CARD, policy=REDACTING), exchange(CARD, policy=REDACTING), exchange(CARD)]
    write_all(tmp_path / "x.db", written)
    with open_store(tmp_path / "x.db") as store:
        found = [(CARD.encode() in one.exchange.request.body, one.intact) for one in store.exchanges()]
    assert found == [(True, True), (False, False), (False, False), (True, True)]


def marks_in(database, writers):
    for _ in range(writers):
        write_all(database, [exchange(CARD, policy=REDACTING)])
    with open_store(database) as store:
        return {MARK.search(one.exchange.request.body.decode())[0] for one in store.exchanges()}


def test_a_recording_keeps_one_key_of_its_own(database, tmp_path):
    [mark] = marks_in(database, writers=2)
    assert marks_in(tmp_path / "other.db", writers=1) != {mark}


def test_the_key_may_come_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLGATE_REDACT_KEY", "ours")
    assert marks_in(tmp_path / "a.db", writers=1) == marks_in(tmp_path / "b.db", writers=1)
    assert not list(tmp_path.glob("*.key"))


def test_metadata_keeps_verdicts_and_usage_and_no_words(keep, tmp_path):
    finding = Finding("invalid_enum", "/unit", "hushmessage", value="hushvalue")
    written = exchange(
        "hushprompt",
        "hushtext",
        calls=[Ruling(call('{"a":"hushargument"}'), "blocked", (finding,), repaired=call('{"a":"hushrepair"}'))],
        query="q=hushquery",
        policy=replace(POLICY, record="metadata"),
        failure=Failure("model", "invalid_enum", "husherror"),
        injections=(Injection("s", "tool_error", '{"was":"hushfault"}'),),
        handover=Handover("k", None, owed=b'["hushowed"]'),
    )
    assert not keep(written, "hush").intact
    with open_store(tmp_path / "x.db") as store:
        assert store.rows(
            "select calls.tool, verdict, arguments, code, path from calls join findings on id = call_id"
        ) == [("get_weather", "blocked", None, "invalid_enum", "/unit")]
        assert store.value("select input_tokens from attempts") == 10
        assert store.search("hushprompt") == []


def test_a_fingerprint_ignores_credentials_and_spelling_but_not_content(keep):
    fields = {"model": "m", "messages": [user("Привет")], "mcp_servers": [{"authorization_token": "first"}]}
    recorded = keep(exchange(json.dumps(fields).encode(), headers=BEARER, query="b=2&key=one")).exchange.request
    fields["mcp_servers"][0]["authorization_token"] = "second"
    live = exchange(
        json.dumps(fields, sort_keys=True, indent=1, ensure_ascii=False).encode(), query="key=two&b=2"
    ).request
    assert key_of(live) == key_of(recorded)
    assert key_of(replace(live, body=live.body.replace(b'"m"', b'"n"'))) != key_of(recorded)
    assert key_of(replace(live, query="b=3")) != key_of(recorded)


@pytest.mark.parametrize(
    "body",
    [
        "to: Иванов, please".encode(),
        '{"messages": [Иванов here'.encode(),
        b'\xff--boundary\r\n{"who": "\\ud83d \\u0418\\u0432\\u0430\\u043d\\u043e\\u0432"}',
        ": Иванов\n\ndata: Иванов, not JSON\n\n".encode(),
    ],
)
def test_bodies_that_are_not_json_are_redacted_too(keep, body):
    for dialect in ("chat", None):
        written = replace(exchange(body, attempt={"reply": body}, policy=REDACTING), dialect=dialect)
        assert not keep(written, "Иванов").intact


def test_a_value_is_redacted_however_a_stream_and_its_json_spell_it(tmp_path):
    chance, written = random.Random(7), []
    for _ in range(150):
        text = (
            chance.choice(["", '"', "\\", "a\n", "😀 "]) + chance.choice([CARD, "Иванов"]) + chance.choice(["", '"}'])
        )
        for _ in range(chance.randrange(3)):
            text = json.dumps({"v": text}, ensure_ascii=chance.random() < 0.5)
        cuts = [0, *sorted(chance.choices(range(len(text)), k=4)), len(text)]
        stream = chat_stream(*({"content": text[start:end]} for start, end in itertools.pairwise(cuts)))
        written.append(exchange(text, text, attempt={"reply": stream}, policy=REDACTING))
    write_all(tmp_path / "x.db", written)
    with open_store(tmp_path / "x.db") as store:
        for kept in (one.exchange for one in store.exchanges()):
            asked = json.loads(kept.request.body)["messages"][0]["content"]
            assert asked == DIALECTS["chat"].read_reply(kept.reply).text == kept.attempts[0].text
            assert len(MARK.findall(asked)) == 1
            assert not re.search("1111|Ива|u0418", MARK.sub("", asked))


@pytest.mark.parametrize("policy", [REDACTING, replace(POLICY, record="metadata")], ids=["redact", "metadata"])
def test_a_guess_at_what_was_kept_back_cannot_be_confirmed_without_the_key(tmp_path, policy):
    def hashes(name, policy):
        write_all(tmp_path / name, [exchange(CARD, policy=policy)])
        with open_store(tmp_path / name) as store:
            return set(store.rows("select link from links"))

    assert hashes("plain.db", POLICY) == hashes("plain guess.db", POLICY)
    assert hashes("private.db", policy).isdisjoint(hashes("guess.db", policy) | hashes("plain.db", POLICY))


def exported(proxy):
    proxy.stop()
    with open_store(proxy.db) as store:
        return repr(list(store.exchanges())).encode() + files_of(proxy.db)


def test_a_value_cut_short_in_a_reask_and_in_a_block_is_redacted(serve, upstream):
    proxy = serve(upstream.url, policy={"redact": REDACTING.redact})
    for dialect, stream in itertools.product(wire.DIALECTS, (False, True)):
        upstream.play(wire.reply(dialect, ("set_priority", {"ticket": 1, "priority": "x" * 181 + CARD}), stream=stream))
        assert CARD[:-2].encode() in proxy.send(wire.PATHS[dialect], wire.request(dialect, stream)).body
    assert CARD[:10].encode() not in exported(proxy)


def test_a_value_is_redacted_in_a_url_a_form_and_a_stream_of_lines(serve, upstream):
    proxy = serve(upstream.url, policy={"redact": [r"hush\w*@example\.org", "hush hush"]})
    pieces = ("hushline@exam", "ple.org")
    upstream.play(b"".join(b'{"message":{"content":"%b"},"done":false}\n' % piece.encode() for piece in pieces))
    proxy.send("/api/chat?to=hush%40example.org&name=hush+hush", b"to=hushform%40example.org&client_secret=hushed")
    assert b"hush" not in exported(proxy)


def test_credentials_leave_a_servers_url_its_headers_and_a_websocket_handshake(serve, upstream):
    proxy = serve(upstream.url)
    upstream.play(wire.reply("messages", text="Hello."))
    server = {"url": "https://me:hushword@mcp.test/sse", "headers": {"X-A": "hush1", "description": "shop"}}
    proxy.send(wire.PATHS["messages"], wire.request("messages", mcp_servers=[server]))
    offer = {"upgrade": "websocket", "sec-websocket-protocol": "realtime, openai-insecure-api-key.hushkey"}
    proxy.send("/v1/realtime", headers=offer)
    kept = exported(proxy)
    assert (b"hush" in kept, b"mcp.test/sse" in kept) == (False, True)


def test_metadata_keeps_no_words_that_the_model_put_in_names_and_keys(keep, tmp_path):
    findings = (Finding("undeclared_argument", "/hushkey", ""), Finding("wrong_type", "/to/hush@example.org", ""))
    ruling = Ruling(replace(call("{}"), name='pay(to="hushname")'), "blocked", findings)
    keep(exchange(calls=[ruling], policy=replace(POLICY, record="metadata")), "hush")
    with open_store(tmp_path / "x.db") as store:
        assert store.rows("select tool, path from findings order by position") == [("pay…", ""), ("pay…", "/to")]


def events(*values, indent=None):
    lines = (json.dumps(value, indent=indent).replace("\n", "\ndata: ") for value in values)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def arguments_delta(text, **place):
    return {"choices": [{"index": 0, "delta": {"tool_calls": [place | {"function": {"arguments": text}}]}}]}


def text_delta(text, **place):
    return {"type": "response.output_text.delta", "delta": text, "obfuscation": text[::-1][:2]} | place


START, END = "pay 4111-11", "11-1111-1111 now"
ODD_STREAMS = {
    "an index given once": events(arguments_delta(START, index=0), arguments_delta(END)),
    "an index that rises": events(arguments_delta(START, index=0), arguments_delta(END, index=1)),
    "interleaved calls, an index given once": events(
        arguments_delta(START, index=0),
        arguments_delta("x", index=1),
        arguments_delta(END[:3], index=0),
        arguments_delta(END[3:]),
    ),
    "an id that changes": events(*(text_delta(t, output_index=0, item_id=t[:1]) for t in (START, END))),
    "items told by their ids": events(*map(lambda t, i: text_delta(t, item_id=i), (START, "x", END), "aba")),
    "numbered events": events(text_delta(START, sequence_number=1), text_delta(END, sequence_number=2)),
    "a block that starts with text": events(
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": START}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": END}},
    ),
    "a string, then a list of parts": chat_stream({"content": START}, {"content": [{"type": "text", "text": END}]}),
    "two names for reasoning": chat_stream({"reasoning": START}, {"reasoning_content": END}),
    "a vendor's own field": chat_stream({"musings": START}, {"musings": END}),
    "data on several lines": events(arguments_delta(START), arguments_delta(END), indent=1),
    "beside the fragment": events(*({"delta": "a", "note": note} for note in ("nothing", START + END))),
    "in a label": events({"delta": "a", "id": START + END}),
}


@pytest.mark.parametrize("stream", ODD_STREAMS.values(), ids=ODD_STREAMS)
def test_a_value_is_redacted_however_a_server_numbers_its_deltas(keep, stream):
    kept = keep(exchange(attempt={"reply": stream}, policy=REDACTING), "4111-11", "1111-1111").exchange.reply.decode()
    assert len(MARK.findall(kept)) == 1
    for event in re.split(r"\r?\n\r?\n", kept.replace("data: [DONE]", "").strip()):
        assert json.loads(event.replace("data:", ""))


def test_a_value_is_found_late_in_a_long_stream(keep):
    pieces = ["word "] * 900 + [START, END]
    stream = events(*(text_delta(piece, sequence_number=number) for number, piece in enumerate(pieces)))
    kept = keep(exchange(attempt={"reply": stream}, policy=REDACTING), "4111-11", "1111-1111").exchange.reply
    deltas = [json.loads(line[5:])["delta"] for line in kept.split(b"\n\n")[:-1]]
    assert [MARK.sub("_", delta) for delta in deltas] == ["word "] * 900 + ["pay _ now", ""]


@pytest.mark.parametrize("pattern", [r"\bhush\b", "^hush$", r"(?<!\S)hush", "hush hush", "hush/é", r"hush\n"])
def test_ruling_a_text_out_never_misses_a_match(monkeypatch, pattern):
    chance, texts = random.Random(pattern), []
    parts = ["hush", "hush", " ", "\n", "\\", '"', "a=", "+", "%20", "/é", "x"]
    for _ in range(400):
        text = "".join(chance.choices(parts, k=chance.randint(1, 4)))
        for _ in range(chance.randrange(4)):
            text = json.dumps({"a": chance.choice(parts), "v": text})
        texts.append(text)

    def redacted():
        censor._compiled.cache_clear()
        return [censor.Censor([pattern], b"key").text(text) for text in texts]

    quick = redacted()
    monkeypatch.setattr(censor._Patterns, "rule_out", lambda *_: False)
    assert quick == redacted()


def test_parallel_calls_stay_apart_when_each_has_a_match(keep):
    deltas = [
        {"tool_calls": [{"index": index, "id": f"c{index}", "function": {"arguments": text}}]}
        for text in ('{"card":"', CARD[:7], CARD[7:], '"}')
        for index in (0, 1)
    ]
    kept = keep(exchange(attempt={"reply": chat_stream(*deltas)}, policy=REDACTING), "4111-11").exchange
    calls = DIALECTS["chat"].read_reply(kept.reply).calls
    assert [MARK.sub("_", one.arguments) for one in calls] == ['{"card":"_"}'] * 2


def test_the_work_on_a_stream_and_a_history_does_not_grow_with_their_repeats(tmp_path, monkeypatch):
    def scanned(written):
        texts = []
        with monkeypatch.context() as patch:
            patch.setattr(censor._Patterns, "_finds", lambda _, text: texts.append(text))
            write_all(tmp_path / "x.db", written)
        return texts

    policy = replace(POLICY, redact=("never there",))
    stream = events(*(text_delta(f"word{n} ", sequence_number=n) for n in range(2000)))
    texts = scanned(
        [exchange(text="".join(f"word{n} " for n in range(2000)), attempt={"reply": stream}, policy=policy)]
    )
    assert len(texts) < 100
    assert sum("word1999" in text for text in texts) == 1
    first = prose("0/0")
    assert sum(first in text for text in scanned(talk(30, policy=policy))) == 1


@pytest.mark.parametrize(
    "name", ["azure_ad_token", "openai_api_key", "apiKey", "X-API-Key", "aws_access_key_id", "azure_password"]
)
def test_a_credential_leaves_a_field_of_json_or_of_a_multipart_form(keep, name):
    secret = "hush0123456789"
    echo = {"status": 400, "reply": f'{{"error": "bad {secret}"}}'.encode()}
    kept = keep(exchange(body_of([user("a")], page_token="2", **{name: secret}), attempt=echo), secret).exchange
    assert json.loads(kept.request.body)["page_token"] == "2"
    part = '--b\r\nContent-Disposition: form-data; name="{}"\r\nContent-Type: text/plain\r\n\r\n{}\r\n'
    form = (part.format("model", "whisper-1") + part.format(name, secret) + "--b--").encode()
    kept = keep(replace(exchange(form, attempt=echo), dialect=None), secret).exchange
    assert kept.request.body == form.replace(secret.encode(), b"[removed]")


def test_the_upstreams_own_key_and_a_key_that_it_issues_are_removed(serve, upstream):
    proxy = serve(f"{upstream.url}?key=hush0123456789")
    upstream.play(b'{"error": {"message": "Cannot POST /v1/chat/completions?key=hush0123456789"}}')
    proxy.send(wire.PATHS["chat"], wire.request("chat"))
    upstream.play(b'{"client_secret": {"value": "ek_hush987654321"}, "access_token": "hush55555555"}')
    assert b"ek_hush" in proxy.send("/v1/realtime/sessions", b"{}").body
    kept = exported(proxy)
    assert (b"hush" in kept, b"Cannot POST" in kept) == (False, True)


def test_a_redacted_value_is_no_label_and_is_not_logged(serve, upstream):
    policy = {"redact": [r"4111[\d-]+"], "unlisted_tools": "block", "tools": {"get_weather": {}}}
    proxy = serve(upstream.url, policy=policy)
    invented = [f"charge_{CARD}", 'charge(to="hush")', *(f"invented_{number}" for number in range(310))]
    for names in (invented[:2], invented[2:], ["get_weather"]):
        upstream.play(wire.reply("chat", *((name, {"city": "Oslo"}) for name in names)))
        proxy.send(wire.PATHS["chat"], wire.request("chat", model=f"ft:{CARD}"))
    proxy.send(f"/v1/files/{CARD}")
    shown = proxy.send("/metrics").body.decode()
    proxy.stop()
    assert 'tool="get_weather"' in shown
    assert not re.search("4111-|hush", shown + proxy.log)
