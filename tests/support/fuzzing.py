"""Mangles replies, and holds one invariant: every call that an SDK reads from our output was judged and passed."""

import copy
import json
import random
import warnings
from collections import Counter
from contextlib import suppress

from callgate.core.verdicts import DELIVERED
from tests.support import sdks, wire
from tests.support.in_process import in_pieces, play

POLICY = {"max_reasks": 1, "leaked_calls": "extract", "tools": {"transfer": {"deny": True}}}
_CALLS = [wire.GOOD, wire.WEATHER, wire.GOOD, wire.WEATHER, wire.BAD, wire.TRANSFER]
_TEXTS = [
    "",
    "",
    "On it.",
    "Привет \u2028 🙂",
    'So. <tool_call>{"name":"get_weather","arguments":{"city":"Oslo"}}</tool_call>',
]
_ODD = [
    None,
    "",
    0,
    -1,
    1,
    7,
    True,
    [],
    {},
    "x",
    "urgent",
    "transfer",
    "tool_use",
    "function_call",
    "message",
    "length",
]
_BYTES = [
    b"\r",
    b"\n",
    b"\n\n",
    b"\r\n",
    b"\xef\xbb\xbf",
    b"\xe2\x80\xa8",
    b"\x00",
    b"\xff",
    b'"',
    b"}",
    b"data: ",
    b": ",
]


def _places(value):
    """Every container in a value, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


def _mangle_values(rng, target, donor):
    holder, key = rng.choice(list(_places(target)) or [([None], 0)])
    source, source_key = rng.choice(list(_places(donor)))
    graft = copy.deepcopy(source[source_key])
    move = rng.randrange(5)
    if move == 0:
        del holder[key]
    elif move == 1:
        holder[key] = copy.deepcopy(rng.choice(_ODD))
    elif move == 2:
        holder[key] = graft
    elif isinstance(holder, dict):
        holder[str(source_key)] = graft
    else:
        holder.insert(key, graft)


def _mangle_events(rng, events, donor):
    place, move = rng.randrange(len(events) + 1), rng.randrange(4)
    if move == 0:
        del events[place : place + 1]
    elif move == 1:
        events.insert(place, copy.deepcopy(rng.choice(donor)))
    elif move == 2 and events:
        events.insert(place, events.pop(rng.randrange(len(events))))
    elif events:
        events.insert(place, copy.deepcopy(rng.choice(events)))


def _mangle_bytes(rng, body):
    place = rng.randrange(len(body) + 1)
    return rng.choice(
        [
            body[:place],
            body[:place] + rng.choice(_BYTES) + body[place:],
            body[:place] + body[place + rng.randrange(9) :],
            body.replace(b"\n", rng.choice([b"\r", b"\r\n"])),
            body.replace(b"_", b"\\u005f"),
        ]
    )


def mangled(rng, dialect, stream):
    build = wire.events if stream else wire.document
    calls = rng.sample(_CALLS, rng.randrange(3))
    target = copy.deepcopy(build(dialect, *calls, text=rng.choice(_TEXTS), reasoning=rng.choice(["", "Hm."])))
    donor = [*wire.events(dialect, wire.BAD, wire.TRANSFER), wire.document(dialect, wire.TRANSFER)]
    for _ in range(rng.randrange(4)):
        (_mangle_events if stream and rng.random() < 0.4 else _mangle_values)(rng, target, donor)
    body = wire.sse(target) if stream else json.dumps(target).encode()
    return _mangle_bytes(rng, body) if rng.random() < 0.2 else body


def readable_calls(dialect, body, stream):
    with warnings.catch_warnings(action="ignore"):
        calls = sdks.calls_in_events(sdks.raw_events(dialect, body)) if stream else []
        with suppress(Exception):
            calls += sdks.calls_in(sdks.final(dialect, body, stream))
    return calls


async def check(policy, seed):
    """Plays one mangled exchange, and says how it ended."""
    rng = random.Random(seed)
    dialect, stream = rng.choice(wire.DIALECTS), rng.random() < 0.75
    replies = [mangled(rng, dialect, stream if rng.random() < 0.95 else not stream) for _ in range(2)]
    pieces = [in_pieces(reply, rng.choice([3, 41, 10**6])) for reply in replies]
    exchange = await play(policy, dialect, wire.request(dialect, stream), *pieces)
    story = f"seed {seed}: {replies} became {exchange.reply}"
    assert not exchange.failure or exchange.failure.blame != "proxy", story
    rulings = [ruling for attempt in exchange.attempts for ruling in attempt.rulings if ruling.verdict in DELIVERED]
    passed = [(ruling.final.name, json.loads(ruling.final.arguments)) for ruling in rulings]
    read = readable_calls(dialect, exchange.reply, stream) if exchange.status == 200 else []
    for name, arguments in read:
        assert (name, arguments) in passed, story
        assert name != "transfer", story
        assert name != "set_priority" or arguments["priority"] in ("low", "medium", "high"), story
    return exchange.failure.blame if exchange.failure else "calls" if read else "text"


async def run(policy, seeds):
    return Counter([await check(policy, seed) for seed in seeds])
