"""`compare`: two runs, models, recordings or times side by side."""

import os
import shlex
from collections.abc import Iterator
from typing import Any

import click
from msgspec.structs import asdict
from rich.console import Console
from rich.text import Text

from callgate.cli.log.filters import filter_options, json_option, open_filtered, time_of, why_nothing
from callgate.cli.options import repeated_db_option
from callgate.cli.printing import Cell, Column, console, hanging, interval, line, moment, safe, show, show_json, table
from callgate.core.errors import UserError
from callgate.core.formats import NOTHING, counted, elapsed, percent
from callgate.core.statistics import Rate
from callgate.core.text import printable
from callgate.recording import engines, queries
from callgate.recording.queries import Comparison, Difference, Filter
from callgate.recording.store import open_store

_KINDS = ("run", "model", "agent", "db")
_CASES = 15
_MEASURES = {
    "trials_passed": "trials passed",
    "first_valid": "valid at first",
    "delivered_valid": "delivered valid",
    "reasks": "re-asks won",
    "failed_results": "failed results",
    "blocked": "blocked",
    "errors": "errors",
    "latency_p50_ms": "latency p50",
}
_COLUMNS = (
    Column("MEASURE", least=15),
    Column("A"),
    Column("OF", "right", spare=2),
    Column("B"),
    Column("OF", "right", spare=2),
    Column("CHANGE", "right"),
    Column("P", "right", spare=1),
    Column("VERDICT"),
)


@click.command()
@click.argument("sides", nargs=-1, metavar="[A B]")
@repeated_db_option
@click.option("--run", multiple=True, metavar="NAME", help="Only this run.")
@click.option("--model", multiple=True, metavar="NAME", help="Only this model.")
@click.option("--agent", multiple=True, metavar="NAME", help="Only this agent.")
@filter_options(without=("--run", "--model", "--agent"))
@json_option
def compare(sides: tuple[str, ...], as_json: bool, **filters: Any) -> None:
    """Set two runs, models, agents or recordings side by side.

    It says which differences are beyond noise. A and B are each a run, a model, an agent or a recording, tried
    in that order. Or give --run, --model, --agent or --db twice, first for A and then for B. A filter given once holds
    for both.

    A side may also be a time window, FROM..TO, with either end left out: `compare 2h..1h 1h..`.
    """
    given = {kind: filters.pop(kind) for kind in _KINDS}
    twice = [kind for kind in _KINDS if len(given[kind]) > 1]
    if len(sides) != (0 if twice else 2) or any(len(given[kind]) > 2 for kind in twice):
        raise UserError("name two things to compare: `callgate log compare A B`, or --run, --model or --db twice")
    shared: dict[str, Any] = {kind: names[0] for kind, names in given.items() if len(names) == 1}
    a, b = [_named(side, shared["db"]) for side in sides] or [{k: given[k][n] for k in twice} for n in (0, 1)]
    if any(filters[end] is not None and end in a | b for end in ("since", "until")):
        raise UserError("--since and --until cannot hold for both sides when a side is a time window; leave them out")
    if clash := [kind for kind in ("run", "model", "agent") if kind in shared and kind in a | b]:
        raise UserError(f"--{clash[0]} cannot hold for both sides when a side is itself a {clash[0]}; leave it out")
    with open_filtered(**filters | shared | a) as side_a, open_filtered(**filters | shared | b) as side_b:
        found = queries.compare(*side_a, *side_b)
        for side, traffic, (store, where) in ((a, found.a, side_a), (b, found.b, side_b)):
            if not traffic.exchanges:
                raise UserError(printable(f"{_label(side)}: {why_nothing(store, where)}"))
    if as_json:
        show_json({"labels": {"a": _label(a), "b": _label(b)}, **asdict(found)})
    else:
        out = console()
        show(out, _lines(out, found, _label(a), _label(b)))


def _named(name: str, db: str) -> dict[str, Any]:
    is_recording = "://" in name or os.path.isfile(name)
    if not is_recording or os.path.isfile(db):
        with open_store(db) as store:
            kinds = {"run": Filter(run=name), "model": Filter(model=name), "agent": Filter(agent=name)}
            for kind, where in kinds.items():
                if queries.list_exchanges(store, where, limit=1).rows:
                    return {kind: name}
            if not is_recording and ".." in name:
                return _window(name)
            if not is_recording:
                seen = queries.names(store, limit=8)
                known = f"runs: {', '.join(seen.runs) or 'none'}; models: {', '.join(seen.models) or 'none'}"
                known += f"; agents: {', '.join(seen.agents)}" * bool(seen.agents)
                shown = engines.describe(name)
                raise UserError(printable(f'"{shown}" is no run or model in {store.label}, and no file ({known})'))
    return {"db": name}


def _window(text: str) -> dict[str, Any]:
    since, until = (time_of(end) if end else None for end in text.split("..", 1))
    if since is not None and until is not None and since >= until:
        raise UserError(f"{printable(text)} ends before it starts; an age counts back from now, as in 2h..1h")
    return {"since": since, "until": until}


def _label(side: dict[str, Any]) -> str:
    if "since" in side:
        since, until = (None if side[end] is None else moment(side[end]) for end in ("since", "until"))
        return f"{since or 'the start'} to {until or 'now'}"
    return ", ".join(engines.describe(name) if kind == "db" else f"{kind} {name}" for kind, name in side.items())


def _lines(out: Console, found: Comparison, a: str, b: str) -> Iterator[Text]:
    for letter, label, traffic in (("A", a, found.a), ("B", b, found.b)):
        tokens = (traffic.input_tokens + traffic.output_tokens) // traffic.exchanges
        facts = f"({counted(traffic.exchanges, 'exchange')}, {tokens:,} tokens each)"
        yield from hanging(out, Text(f"{letter}  ", "bold"), line(safe(label, "bold"), facts))
    if found.warning:
        yield Text()
        yield from hanging(out, Text("warning: ", "yellow"), safe(found.warning))
    yield Text()
    shown = [one for one in found.differences if one.beyond_noise or one.measure == "trials_passed" or not one.part]
    shown.sort(key=lambda one: list(_MEASURES).index(one.measure))
    yield from table(_COLUMNS, map(_cells, shown), out.width)
    if found.cases:
        more = f"({_CASES} of {len(found.cases)}; --json has all)" if len(found.cases) > _CASES else ""
        yield line(Text("\nCases whose results differ", "bold"), Text(more, "dim"))
        rows = [[one.suite, one.case, *(f"{r.hits}/{r.total}" for r in (one.a, one.b))] for one in found.cases[:_CASES]]
        yield from table([Column("SUITE"), Column("CASE", least=20), Column("A"), Column("B")], rows, out.width)
        yield Text("To see a trial of the first:", "dim")
        for letter, trial in (("A", found.cases[0].a_trial), ("B", found.cases[0].b_trial)):
            words = ["callgate", "log", "inspect", trial.case, "--trial", str(trial.number), "--run", trial.run]
            yield line(Text(letter, "bold"), shlex.join(words), gap="  ")
    if not any(one.comparable for one in shown):
        return
    real, hidden = sum(one.beyond_noise for one in shown), len(found.differences) - len(shown)
    verdict = f"{counted(real, 'difference is', 'differences are') if real else 'No difference is'} beyond noise"
    rest = f" Not shown: {counted(hidden, 'rate')} of single tools, within noise." if hidden else ""
    yield Text()
    yield from hanging(out, Text(), Text(f"{verdict} (p < 0.05, corrected for the number of rows).{rest}"))


def _cells(one: Difference) -> list[Cell]:
    verdict = {None: Text("noise", "dim"), "a": Text("B worse", "bold red"), "b": Text("B better", "bold green")}
    return [
        f"  {one.part}" if one.part else _MEASURES[one.measure],
        *_value(one.a),
        *_value(one.b),
        _change(one),
        NOTHING if not one.comparable else "<0.001" if one.p_value < 0.001 else f"{one.p_value:.3f}",
        verdict[one.better] if one.comparable else NOTHING,
    ]


def _value(side: Rate | float) -> tuple[Cell, Cell]:
    if isinstance(side, Rate):
        return line(f"{percent(side.value):>5}", Text(interval(side), "dim")), f"{side.total:,}"
    return f"{elapsed(side):>5}", ""


def _change(one: Difference) -> str:
    if one.change is None:
        return NOTHING
    return f"{one.change * 100:+.1f}" if isinstance(one.a, Rate) else "+-"[one.change < 0] + elapsed(abs(one.change))
