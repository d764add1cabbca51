"""A request that continues a recent one is read as it would be alone."""

import json
import random

import pytest

from callgate.core.errors import ExchangeError
from callgate.dialects import DIALECTS, envelopes

DEPTH = 20


def said(rng, chars=3000):
    return {"role": "user", "content": rng.randbytes(chars // 2).hex()}


def read(dialect, body, max_depth=DEPTH):
    try:
        request = dialect.read_request(body, max_depth)
    except ExchangeError as error:
        return error.response
    return request.model, request.stream, dict(request.tools), list(request.history)


@pytest.fixture
def alone(monkeypatch):
    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(envelopes, "_MIN_BYTES", 1 << 30)
            return read(*arguments)

    return run


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("name", DIALECTS)
def test_whatever_changes_between_turns_the_request_reads_as_it_would_alone(name, indent, alone):
    dialect, rng = DIALECTS[name], random.Random(f"{name}{indent}")
    history, tool = [said(rng) for _ in range(10)], {"type": "function", "name": "pay", "description": "x" * 300}
    splices = [b"", b",", b"]", b'"', b",1", b",NaN", b',"\\ud800"', b'],"stream":true,"x":[1', b" ", b"\xff"]
    splices += [b"," + b"[" * levels + b"]" * levels for levels in (DEPTH - 2, DEPTH - 1)]
    for _ in range(150):
        del history[rng.choice([8, 9, 14, 14]) :]
        history += [said(rng, 200) for _ in range(rng.randrange(3))]
        request = {"model": rng.choice("aaaaab"), dialect.history_key: history, "tools": [tool] * (rng.random() < 0.9)}
        body = json.dumps(request, indent=indent).encode()
        if rng.random() < 0.5:
            at = rng.choice([body.rindex(b"}", 0, body.index(b'"tools"')) + 1] * 3 + [rng.randrange(len(body))])
            body = body[:at] + rng.choice(splices) + body[at:]
        assert read(dialect, body) == alone(dialect, body)


def test_what_is_resent_is_not_read_again():
    rng, dialect = random.Random(1), DIALECTS["chat"]
    history = [said(rng) for _ in range(10)]
    bodies = [json.dumps({"messages": each}).encode() for each in (history, [*history[:-1], said(rng), said(rng)])]
    first, second = (dialect.read_request(body, DEPTH).history._entries for body in bodies)
    assert [one is other for one, other in zip(first, second, strict=False)] == [True] * 9 + [False]
    assert "nested more than 2 levels" in read(dialect, bodies[1], 2).message


@pytest.mark.parametrize("shape", ['{"x":{"messages":[%s]},"messages":[%s]}', '{"messages":[%s],"messages":[%s]}'])
def test_a_copy_of_the_history_is_not_taken_for_it(shape, alone):
    rng, dialect = random.Random(shape), DIALECTS["chat"]
    history, more = ",".join(json.dumps(said(rng)) for _ in range(10)), json.dumps(said(rng))
    for copy in (history, f"{history},{more}"):
        body = (shape % (copy, history)).encode()
        assert read(dialect, body) == alone(dialect, body)


def test_recent_requests_stay_within_their_limit(monkeypatch):
    monkeypatch.setattr(envelopes, "_LIMIT_BYTES", 200_000)
    rng, recent = random.Random(2), envelopes._Recent()
    for _ in range(20):
        recent.keep(envelopes._Earlier(rng.randbytes(20_000), None, [], [0, 19_000], DEPTH))
    assert sum(each.size_bytes for each in recent._requests.values()) == 200_000


@pytest.mark.parametrize("turn", [0, 1])
def test_depth_that_strings_hide_is_judged_as_it_would_be_alone(turn, alone):
    """Brackets in strings hide a tower from the quick look, until a later message makes it look closer."""
    rng, hidden = random.Random(0), 0
    for _ in range(DEPTH):
        hidden = ["]", hidden]
    messages = [said(rng) for _ in range(8)]
    added = [{**said(rng), "extra": hidden}, {"role": "user", "content": "[" * DEPTH}]
    for history in (messages + added[:1] * (1 - turn), messages + added[:1], messages + added):
        body = json.dumps({"model": "m", "messages": history}).encode()
        assert read(DIALECTS["chat"], body) == alone(DIALECTS["chat"], body)
