"""What `log changes` lists, and what it folds."""

import json
import random
import time

import pytest

from callgate.core.changes import Track
from callgate.core.exchanges import NewResult, PolicyStamp
from callgate.core.versions import fingerprint_of
from callgate.guard.loading import load_policy
from callgate.recording.writing.batch import write_all
from tests.recording.samples import body_of, exchange, user

OLD = "You help {} with refunds. Be brief and polite. Always confirm the order first."
NEW = "You help {} with refunds. Be brief and polite. Never ask for an order number."
MIX = random.Random(1).choices("AB", k=400)


def named(template, numbers):
    return [template.format(f"Name{n} Family{n * 7}") for n in numbers]


def dated(template, numbers):
    return [template.format(f"people on 2026-03-01 10:{n // 10:02}") for n in numbers]


@pytest.mark.parametrize(
    ("prompts", "listed"),
    [
        ("AAAA", []),
        ("AAABBBCCC", [3, 6]),
        ("AAAAABBBBBAAAAA", [5, 10]),
        (["A", "B", *MIX], [1]),
        (["A", "B", *MIX, "C"], [1, 402]),
        (named(OLD, range(300)), [1]),
        (named(OLD, range(40)) + ["Steady"] * 12, [1, 40]),
        (named(OLD, range(40)) + named(NEW, range(40, 60)), [1, 40]),
        (dated(OLD, range(300)) + dated(NEW, range(300, 400)), [10, 300]),
    ],
)
def test_real_changes_are_listed_and_noise_is_folded(prompts, listed):
    track = Track("prompt")
    for place, prompt in enumerate(prompts):
        track.add(fingerprint_of(prompt, b""), place, place, True)
    assert [change.after.seq for change in track.changes()] == listed


def test_later_changes_are_listed_when_the_same_few_customers_keep_returning(tmp_path, callgate_here):
    bodies = [body_of([{"role": "system", "content": f"v{n // 10}"}, user("hi")], user=f"u{n % 3}") for n in range(30)]
    write_all(tmp_path / "r.db", map(exchange, bodies))
    found = json.loads(callgate_here("log", "changes", "--db", tmp_path / "r.db", "--json"))
    assert [change["diff"] for change in found] == ["-v0\n+v1", "-v1\n+v2"]


def test_a_change_is_found_when_a_worker_commits_its_later_exchanges_first(tmp_path, callgate_here):
    bodies = {n: body_of([{"role": "system", "content": f"v{n // 3}"}, user(f"hi {n}")]) for n in (3, 5, 0, 1, 2, 4)}
    write_all(tmp_path / "r.db", [exchange(body, started_at=1_790_000_000.0 + n) for n, body in bodies.items()])
    [found] = json.loads(callgate_here("log", "changes", "--db", tmp_path / "r.db", "--json"))
    assert (found["diff"], found["at"]) == ("-v0\n+v1", 1_790_000_003.0)


def asked(dialect, prompt, kind):
    schema = {"type": "object", "properties": {"id": {"type": kind}}}
    tools = [{"name": "refund", "input_schema" if dialect == "messages" else "parameters": schema}]
    if dialect == "chat":
        return body_of([{"role": "system", "content": prompt}, user("hi")], tools=tools)
    return body_of(
        [user("hi")], dialect, tools=tools, **{"system" if dialect == "messages" else "instructions": prompt}
    )


@pytest.mark.parametrize("dialect", ["chat", "responses", "messages"])
def test_each_kind_has_its_diff_and_rates(tmp_path, callgate_here, dialect):
    db, start, entries = tmp_path / "r.db", time.time() - 200, []
    for late in (0, 1):
        (file := tmp_path / "p.yaml").write_text(f"max_reasks: {late}\nredact: [hush-\\d+]")
        body = asked(dialect, (OLD, NEW + " hush-42 \x1b[2J")[late], ("string", "integer")[late])
        fields = {"policy": load_policy(str(file)).stamp, "results": (NewResult("refund", "c", bool(late)),)}
        entries += [
            exchange(body, dialect=dialect, attempt={"model": f"m{late}"}, started_at=start + 100 * late + n, **fields)
            for n in range(10)
        ]
    write_all(db, entries)
    found = {one["kind"]: one for one in json.loads(callgate_here("log", "changes", "--db", db, "--json"))}
    assert "Never ask for an order number. [redacted:" in found["prompt"]["diff"]
    assert found["tools"]["diff"].endswith('.properties.id.type: "integer"')
    assert (found["model"]["diff"], found["policy"]["diff"]) == ("-m0\n+m1", "-max_reasks: 0\n+max_reasks: 1")
    shown = callgate_here("log", "changes", "--db", db)
    assert "0% (0/10) -> 100% (10/10) worse" in shown
    assert "\x1b" not in shown
    assert b"hush" not in db.read_bytes()
    assert "B worse" in callgate_here("log", "compare", "--db", db, "..150s", "150s..")


def test_metadata_lists_a_change_without_its_text(tmp_path, callgate_here):
    policy = PolicyStamp("id", "quiet", record="metadata")
    write_all(tmp_path / "r.db", [exchange(asked("chat", one, "string"), policy=policy) for one in (OLD, NEW)])
    [change] = json.loads(callgate_here("log", "changes", "--db", tmp_path / "r.db", "--json"))
    assert (change["kind"], change["diff"]) == ("prompt", None)
