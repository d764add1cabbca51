"""A small recording with one exchange of each kind. An exchange's id is its name here."""

from callgate.core.calls import Call
from callgate.core.exchanges import Attempt, Failure, Injection, NewResult, Trial
from callgate.core.replies import Usage
from callgate.core.verdicts import Finding, Ruling
from tests.recording.samples import exchange, refused, user

START = 1_700_000_000.0
URGENT = Finding("invalid_enum", "/priority", '/priority is "urgent"; allowed: "low", "high"', value='"urgent"')
QUOTED = Finding("wrong_type", "/ticket", '/ticket is "7"; expected integer', value='"7"', enforced=False)
BLOCK = Failure("model", "invalid_enum", f"set_priority: {URGENT.message}")
GOOD = Call("call_good", "set_priority", '{"priority": "high"}')
BAD = Call("call_bad", "set_priority", '{"priority": "urgent"}')
WEATHER = Call("call_weather", "get_weather", '{"city": "\\u041c\\u043e\\u0441\\u043a\\u0432\\u0430"}')


def attempts(*each, injected=False):
    """Each is a list of rulings, and costs 110 tokens."""
    return tuple(
        Attempt(n, None, 200, usage=Usage(100, 10), rulings=tuple(rulings), injected=injected and n == 1)
        for n, rulings in enumerate(each, 1)
    )


def _after_weather(result):
    function = {"name": WEATHER.name, "arguments": WEATHER.arguments}
    return [
        {"role": "system", "content": "Be brief."},
        user("Какая погода в Москве?"),
        {"role": "assistant", "tool_calls": [{"id": WEATHER.id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": WEATHER.id, "content": result},
    ]


def story():
    reasked, allowed = Ruling(BAD, "reasked", (URGENT,)), Ruling(GOOD, "allowed")
    history, failed = _after_weather("Error: no such station"), (NewResult("get_weather", WEATHER.id, True),)
    beside_a_block = [
        Ruling(BAD, "blocked", (URGENT,)),
        Ruling(WEATHER, "withheld"),
        Ruling(GOOD, "withheld", (QUOTED,)),
    ]
    named = {
        "weather": (exchange, history[:2], {"text": "", "calls": [WEATHER], "conversation_id": "talk"}),
        "throttled": (refused, history, {"conversation_id": "talk", "results": failed}),
        "sorry": (exchange, history, {"text": "Не удалось узнать.", "conversation_id": "talk"}),
        "mended": (exchange, "我要退款吗", {"attempts": attempts([reasked], [allowed])}),
        "repaired": (exchange, "r", {"calls": [Ruling(GOOD, "repaired", (QUOTED,), GOOD)]}),
        "dropped": (exchange, "d", {"attempts": attempts([reasked], []), "model": "small"}),
        "blocked": (exchange, "b", {"calls": beside_a_block, "status": 422, "failure": BLOCK, "model": "small"}),
        "hosted": (exchange, "h", {"calls": [Ruling(Call("ws", "web_search", "{}", "hosted"), "unchecked")]}),
    }
    faults = {
        "rate_limit": {"attempts": (), "status": 429, "failure": Failure("fault", "rate_limit")},
        "timeout": {"attempts": (), "status": 499, "failure": Failure("client", "client_left")},
        "latency": {"duration_ms": 60_000.0},
        "tool_error": {"results": (NewResult("get_weather", "x", True, injected=True),)},
        "invented_enum": {"attempts": attempts(beside_a_block[:1], injected=True), "status": 422, "failure": BLOCK},
    }
    for kind, fields in faults.items():
        named[f"fault-{kind}"] = (exchange, kind, {"run": "chaos", "injections": (Injection("s", kind),), **fields})
    for place, (name, (make, asked, fields)) in enumerate(named.items()):
        yield make(asked, **{"id": name, "started_at": START + place * 60, "duration_ms": 100.0 + place} | fields)


def benchmark(run, passes):
    """`passes` has each case's results, trial by trial. A case's level is the digit in its name."""
    for case, results in passes.items():
        for number, passed in enumerate(results, 1):
            name = f"{run}-{case}-{number}"
            for turn in ("first", "last"):
                yield exchange(f"{turn} of {name}", id=f"{name}-{turn}", run=run, conversation_id=name)
            reason = "" if passed else "it called the wrong tool"
            yield Trial(run, name, "core", case, int(case[1]), number, "en", "m", 0.0, False, passed, reason)
