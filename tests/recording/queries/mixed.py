"""Seeded traffic with a little of everything: parallel calls, re-asks, asks, faults, errors, agents and costs."""

import random

from callgate.core.calls import Call
from callgate.core.exchanges import Attempt, Failure, Injection, NewResult
from callgate.core.replies import Usage
from callgate.core.verdicts import Finding, Ruling
from tests.recording.samples import exchange

START = 1_700_000_000.0
TOOLS = ("pay", "look_up", "a&b=c")
ASKED = Finding("approval_required", "", "needs a person")
_MISTAKES = (
    Finding("invalid_enum", "/priority", "not allowed", value='"urgent"'),
    Finding("invalid_enum", "/priority", "not allowed", value='"срочно"'),
    Finding("invalid_enum", "/size", "not allowed", value='"urgent"'),
    Finding("undeclared_argument", "/" + "x" * 9000, "not declared", value="1"),
    Finding("wrong_type", "/id", "not a number", value='"7"'),
)
_VERDICTS = ("allowed",) * 4 + ("repaired", "flagged", "unchecked", "approved", "asked", "withheld")


def traffic(count, seed=0, pause_s=60.0):
    """Exchanges are recorded as they end, so their start times are out of order."""
    chance = random.Random(seed)
    return [one(chance, f"x{seed}-{n}", START + (n + chance.uniform(-3, 3)) * pause_s) for n in range(count)]


def one(chance, name, started_at):
    fields = {
        "id": name,
        "started_at": started_at,
        "duration_ms": chance.choice((5.0, chance.uniform(1, 900))),
        "overhead_ms": chance.random(),
        "agent": chance.choice(("", "support")),
        "model": chance.choice(("large", "large", "small", "")),
        "run": chance.choice((None, "a", "b")),
        "conversation_id": f"talk-{chance.randrange(12)}",
        "results": tuple(
            NewResult(chance.choice(TOOLS), f"r{n}", chance.random() < 0.3, injected=chance.random() < 0.1)
            for n in range(chance.randrange(4))
        ),
    }
    return exchange(f"hello {chance.choice(('cat', 'dog'))}", **fields | _fate(chance))


def _fate(chance):
    fault = (Injection("s", chance.choice(("latency", "rate_limit"))),)
    blocked = {"status": 422, "failure": Failure("model", "invalid_enum", "no")}
    left = {"attempts": (), "status": 499, "failure": Failure("client", "client_left")}
    leaked = Attempt(1, None, 200, findings=(Finding("leaked_call", "", "markup in the text"),))

    def calls(*first, number=1, injected=False):
        verdicts = [*first, *chance.choices(("withheld",) if first else _VERDICTS, k=chance.randrange(4))]
        cost = None if chance.random() < 0.1 else chance.random() / 100
        return Attempt(
            *(number, None, 200),
            usage=Usage(chance.randrange(1, 900), chance.randrange(90)),
            rulings=tuple(_ruling(chance, verdict) for verdict in verdicts),
            first_token_ms=chance.choice((None, chance.random())),
            injected=injected,
            cost_usd=cost,
        )

    return chance.choice(
        [
            *[{"attempts": (calls(),)}] * 5,
            {"attempts": (calls("reasked", "reasked"), calls(number=2))},
            {"attempts": (calls("reasked"), calls("blocked", number=2)), **blocked},
            {"attempts": (calls("blocked", "blocked"),), **blocked},
            {"attempts": (leaked,), **blocked},
            {"attempts": (calls("blocked", injected=True),), "injections": fault, **blocked},
            {"attempts": (calls(),), "injections": fault * 2},
            {"attempts": (), "status": 429, "failure": Failure("upstream", "http_429", "slow down")},
            {"attempts": (), "status": 429, "failure": Failure("fault", "rate_limit"), "injections": fault},
            left,
            {**left, "injections": fault},
        ]
    )


def _ruling(chance, verdict):
    findings = tuple(chance.sample(_MISTAKES, chance.randint(1, 2)))
    if verdict in ("allowed", "unchecked") or (verdict in ("withheld", "asked", "approved") and chance.random() < 0.7):
        findings = ()
    if verdict in ("asked", "approved"):
        findings += (ASKED,)
    return Ruling(Call(f"c{chance.random()}", chance.choice(TOOLS), "{}"), verdict, findings)
