"""`summary`: which tool is failing, on which model, how, and since when."""

from collections.abc import Iterator, Sequence
from typing import Any

import click
from rich.console import Console
from rich.text import Text

from callgate.cli.log.filters import COUNT, filter_options, json_option, note, open_filtered, why_nothing
from callgate.cli.options import db_option
from callgate.cli.printing import (
    Cell,
    Column,
    console,
    full_moment,
    hanging,
    interval,
    line,
    moment,
    show,
    show_json,
    table,
)
from callgate.core.formats import NOTHING, compact, counted, dollars, elapsed, percent
from callgate.core.statistics import Rate
from callgate.recording import queries
from callgate.recording.queries import CHAIN_STEPS, CallStats, ModelStats, Summary, ToolStats

_MODEL = Column("MODEL", least=15)
_TOOL = Column("TOOL", least=15)
_COUNT = Column("COUNT", "right")
_SEEN = (Column("FIRST"), Column("LAST", spare=1))
_VALIDITY = (Column("CALLS", "right"), Column("FIRST ATTEMPT"), Column("DELIVERED"))
_CHAIN = f"{CHAIN_STEPS}-STEP CHAIN"
_MENDING = (Column("REPAIRED", "right"), Column("RE-ASKS WON", "right"), Column("THEIR TOKENS", "right", spare=1))
_RESULTS = Column("FAILED RESULTS", "right")
_WIDE = 130


@click.command()
@db_option
@filter_options()
@click.option("--limit", "-n", default=8, type=COUNT, metavar="N", show_default=True, help="Rows in each table.")
@json_option
def summary(limit: int, as_json: bool, **filters: Any) -> None:
    """Show validity, findings, cost and latency by model and tool."""
    with open_filtered(**filters) as (store, where):
        found, out = queries.summarise(store, where), console()
        if as_json:
            show_json(found)
        elif found.traffic.exchanges:
            show(out, _overall(out, found))
            show(out, _Tables(out, found, limit).lines())
        else:
            note(why_nothing(store, where))


def _rate(rate: Rate) -> Text:
    return line(Text(f"{percent(rate.value):>5}"), Text(interval(rate), "dim")) if rate.total else Text(NOTHING)


def _of(rate: Rate) -> str:
    return f"{rate.hits:,}/{rate.total:,}" if rate.total else NOTHING


def _share(rate: Rate) -> str:
    return f"{rate.hits:,} ({percent(rate.value)})" if rate.hits else "0" if rate.total else NOTHING


def _overall(out: Console, found: Summary) -> Iterator[Text]:
    traffic = found.traffic
    span = f"from {full_moment(found.first_at or 0)} to {full_moment(found.last_at or 0)}"
    yield line(Text(counted(traffic.exchanges, "exchange"), "bold"), span)
    yield Text()
    for label, text in _headlines(found):
        yield from hanging(out, Text(f"{label:<15}", "dim"), text)


def _headlines(found: Summary) -> Iterator[tuple[str, Text]]:
    calls, traffic, latency = found.calls, found.traffic, found.traffic.latency
    if trials := found.trials:
        cut_short = f"; {counted(trials.errors, 'endpoint error')} apart" if trials.errors else ""
        yield "Trials", line(_rate(trials.passed), f"passed, {_of(trials.passed)}{cut_short}")
        for level, rate in trials.levels.items():
            yield f"  level {level}", line(_rate(rate), _of(rate))
    verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in calls.verdicts.items())
    yield "Calls", line(f"{calls.calls:,}: {verdicts}" if verdicts else "none")
    for label, rate, chain in (
        ("First attempt", calls.first_valid, calls.first_chain),
        ("Delivered", calls.delivered_valid, calls.delivered_chain),
    ):
        if rate.total:
            yield label, line(_rate(rate), f"valid; {CHAIN_STEPS} in a row: {percent(chain)}")
    if calls.repairs.total:
        yield (
            "Repair",
            line(f"mended {_of(calls.repairs)} invalid calls ({percent(calls.repairs.value)}), for no tokens"),
        )
    if calls.reasks.total:
        spent = f"for {compact(calls.reask_tokens)} tokens"
        yield "Re-asks", line(f"won {_of(calls.reasks)} calls ({percent(calls.reasks.value)}), {spent}")
    if found.codes:
        yield "Findings", line(", ".join(f"{count:,} {code}" for code, count in found.codes.items()))
    if calls.failed_results.total:
        yield "Tool results", line(f"{_of(calls.failed_results)} failed ({percent(calls.failed_results.value)})")
    yield "Exchanges", line(f"{_share(traffic.blocked)} blocked, {_share(traffic.errors)} with an error")
    if latency.p50_ms is not None:
        times = {"p50": latency.p50_ms, "p95": latency.p95_ms, "p99": latency.p99_ms}
        times |= {"first token": latency.first_token_p50_ms, "overhead": latency.overhead_p50_ms}
        yield "Latency", line(", ".join(f"{name} {elapsed(ms)}" for name, ms in times.items() if ms is not None))
    yield "Tokens", line(f"{compact(traffic.input_tokens)} in, {compact(traffic.output_tokens)} out")
    cost = found.cost
    parts = {"re-asks": cost.reask_usd, "reviews": cost.review_usd}
    shares = [f"{percent(cost.share_of(part))} for {name}" for name, part in parts.items() if part]
    unknown = f"no price for {counted(cost.unpriced, 'exchange')}, see `callgate log cost`" if cost.unpriced else ""
    yield "Cost", line(dollars(cost.known_usd, cost.unpriced), ", ".join(shares), unknown, gap="; ")


class _Tables:
    def __init__(self, out: Console, found: Summary, limit: int) -> None:
        self._width, self._found, self._limit = out.width, found, limit
        self._is_one_model = len([one for one in found.models if one.model]) < 2

    def lines(self) -> Iterator[Text]:
        found = self._found
        models = [one for one in found.models if one.model]
        callers = [([one.model], one.calls) for one in models if one.calls.calls]
        yield from self._calls("Valid calls by model", [_MODEL], callers)
        yield from self._section("Traffic by model", _TRAFFIC, [_traffic(one) for one in models])
        yield from self._calls("Tools, the worst first", [_TOOL], [([one.tool], one.calls) for one in found.tools])
        if not self._is_one_model:
            columns = (_TOOL, _MODEL, *_VALIDITY[:2], _RESULTS)
            yield from self._section("The worst pairs", columns, [_pair(one) for one in found.tools_by_model])
        yield from self._causes()
        yield Text()
        yield Text(
            "Ranges are 95% intervals." + " Injected faults count against no model or tool." * bool(found.faults), "dim"
        )

    def _calls(self, title: str, names: list[Column], entries: Sequence[tuple[list[str], CallStats]]) -> Iterator[Text]:
        """One table on a wide screen, and two on a narrow one."""
        validity, mending = [*_VALIDITY, Column(_CHAIN, "right", spare=2)], [*_MENDING, _RESULTS]
        if self._width >= _WIDE:
            rows = [[*name, *_validity(calls), *_mending(calls)] for name, calls in entries]
            yield from self._section(title, [*names, *validity, *mending], rows)
            return
        yield from self._section(title, [*names, *validity], [[*name, *_validity(calls)] for name, calls in entries])
        rows = [[*name, *_mending(calls)] for name, calls in entries[: self._limit]]
        yield from self._section("", [*names, *mending], [row for row in rows if set(row[1:]) != {NOTHING}])

    def _causes(self) -> Iterator[Text]:
        found = self._found
        yield from self._section(
            "Failing tools",
            (_TOOL, _RESULTS, Column("SINCE"), Column("RATE ROSE"), Column("LAST", spare=1)),
            [_failing(one) for one in found.failing_tools],
        )
        yield from self._section(
            "Findings",
            (Column("CODE"), _TOOL, _MODEL, _COUNT, *_SEEN),
            [
                [one.code, one.tool or NOTHING, self._model(one.model), f"{one.count:,}", *_seen(one)]
                for one in found.findings
            ],
        )
        yield from self._section(
            "Invented values",
            (Column("VALUE", least=20), Column("PATH", least=12), _TOOL, Column("CODE", spare=1), _COUNT),
            [
                [one.value or NOTHING, one.path or NOTHING, one.tool or NOTHING, one.code, f"{one.count:,}"]
                for one in found.invented
            ],
        )
        yield from self._section(
            "Errors",
            (Column("CODE", least=18), Column("BLAME"), _MODEL, _COUNT, *_SEEN),
            [[one.code, one.blame, self._model(one.model), f"{one.count:,}", *_seen(one)] for one in found.errors],
        )
        yield from self._section(
            "Injected faults",
            (Column("KIND"), Column("OUTCOME"), _COUNT),
            [[one.kind, one.outcome or "not judged", f"{one.count:,}"] for one in found.faults],
        )

    def _model(self, name: str) -> str:
        return NOTHING if self._is_one_model else name or NOTHING

    def _section(self, title: str, columns: Sequence[Column], rows: Sequence[Sequence[Cell]]) -> Iterator[Text]:
        if rows:
            more = f"({self._limit} of {len(rows):,}; --limit shows more)" if len(rows) > self._limit else ""
            yield Text()
            if title:
                yield line(Text(title, "bold"), Text(more, "dim"))
            yield from table(columns, rows[: self._limit], self._width)


_TRAFFIC = (
    _MODEL,
    *(Column(title, "right") for title in ("EXCHANGES", "BLOCKED", "ERRORS", "P50", "P95")),
    *(Column(title, "right", spare=1) for title in ("TOKENS IN", "TOKENS OUT")),
    Column("COST", "right"),
)


def _traffic(model: ModelStats) -> list[Cell]:
    traffic = model.traffic
    times = elapsed(traffic.latency.p50_ms), elapsed(traffic.latency.p95_ms)
    tokens = compact(traffic.input_tokens), compact(traffic.output_tokens)
    counts = f"{traffic.exchanges:,}", _share(traffic.blocked), _share(traffic.errors)
    return [model.model, *counts, *times, *tokens, dollars(model.cost.known_usd, model.cost.unpriced)]


def _validity(calls: CallStats) -> list[Cell]:
    chain = (
        f"{percent(calls.first_chain)} > {percent(calls.delivered_chain):>5}" if calls.first_valid.total else NOTHING
    )
    return [f"{calls.calls:,}", _rate(calls.first_valid), _rate(calls.delivered_valid), chain]


def _mending(calls: CallStats) -> list[Cell]:
    cost = compact(calls.reask_tokens) if calls.reasks.total else NOTHING
    return [_of(calls.repairs), _of(calls.reasks), cost, _share(calls.failed_results)]


def _pair(tool: ToolStats) -> list[Cell]:
    return [tool.tool, tool.model or NOTHING, *_validity(tool.calls)[:2], _share(tool.calls.failed_results)]


def _failing(one: queries.FailingTool) -> list[Cell]:
    rise = f"{percent(one.before.value)} > {percent(one.after.value)}" if one.before and one.after else NOTHING
    return [one.tool, _share(one.failed), moment(one.since), rise, moment(one.last_at)]


def _seen(count: queries.FindingCount | queries.ErrorCount) -> tuple[str, str]:
    return moment(count.first_at), moment(count.last_at)
