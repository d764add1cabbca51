"""How calls fared, by model and tool. A call or a result that a fault changed is in none of these figures."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.statistics import Rate, rate
from callgate.recording.queries.filters import EVERYTHING, Filter, Sql, condition, given, joined
from callgate.recording.store import Store

CHAIN_STEPS = 6

# Counts by model and tool. They add up, which rates do not.
Tallies: TypeAlias = dict[tuple[str, str], Counter[str]]

# Of `call_rows c`. A withheld call is valid unless it had been repaired or flagged before another call stopped it.
IS_VALID = (
    "(c.verdict = 'allowed' or c.verdict = 'withheld'"
    " and not exists (select 1 from finding_rows f where f.seq = c.seq and f.call_id = c.id))"
)
_IS_PLAIN = "c.verdict = 'allowed' and c.attempt = 1"
_LATER = "select 1 from call_rows d where d.seq = c.seq and d.attempt > c.attempt"
_REJECTED = "{0}.attempt = 1 and {0}.verdict in ('reasked', 'blocked')"


class CallStats(Struct, frozen=True):
    calls: int  # of all attempts
    verdicts: dict[str, int]
    first_valid: Rate  # first attempts' calls with no finding, of those that could be checked
    delivered_valid: Rate  # calls that reached the agent valid, of those delivered, blocked or dropped by a re-ask
    first_chain: float | None  # the chance of CHAIN_STEPS valid calls in a row, if they fail independently
    delivered_chain: float | None
    repairs: Rate  # calls that repair put right, of those with a finding
    reasks: Rate  # first attempts' calls whose re-asks ended in a delivered call, of those re-asked
    reask_tokens: int  # input and output of every attempt after the first
    failed_results: Rate


class ToolStats(Struct, frozen=True):
    tool: str
    model: str | None  # None stands for all
    calls: CallStats


def about_tool(store: Store, where: Filter, column: str) -> Sql:
    """Where rows name a tool themselves, a filter's tool chooses those rows and not their whole exchanges."""
    narrowed = where.verdict or where.code or where.failed_results
    of_exchanges = condition(store, where if narrowed else replace(where, tool=None))
    return joined("and", [of_exchanges, *given({f"{column} = ?": where.tool})])


def tally(store: Store, where: Filter) -> Tallies:
    tallies: Tallies = defaultdict(Counter)
    test = about_tool(store, where, "c.tool")
    for count in (_count_plain_calls, _count_other_calls, _count_reasks, _count_results):
        count(store, test, tallies)
    return tallies


def _count_plain_calls(store: Store, test: Sql, tallies: Tallies) -> None:
    """Nearly all calls are of this kind, and grouping them is quicker without the other kinds' columns."""
    for model, tool, count in store.rows(
        "select e.model, c.tool, count(*) from call_rows c join exchanges e on e.seq = c.seq"
        f" where c.injected = 0 and {_IS_PLAIN} and {test.text} group by 1, 2",
        test.params,
    ):
        tallies[model, tool].update({"verdict:allowed": count, "first": count, "first_valid": count})


def _count_other_calls(store: Store, test: Sql, tallies: Tallies) -> None:
    for model, tool, verdict, is_first, is_valid, is_dropped, count in store.rows(
        f"select e.model, c.tool, c.verdict, c.attempt = 1, {IS_VALID},"
        f" c.verdict = 'reasked' and not exists ({_LATER}), count(*)"
        " from call_rows c join exchanges e on e.seq = c.seq"
        f" where c.injected = 0 and not ({_IS_PLAIN}) and {test.text} group by 1, 2, 3, 4, 5, 6",
        test.params,
    ):
        is_checked = verdict != "unchecked"
        facts = {
            f"verdict:{verdict}": True,
            "first": is_first and is_checked,
            "first_valid": is_first and is_valid,
            "invalid": is_checked and not is_valid,
            "dropped": is_dropped,
        }
        tallies[model, tool].update({fact: count for fact, holds in facts.items() if holds})


def _count_reasks(store: Store, test: Sql, tallies: Tallies) -> None:
    """The calls that one re-ask was about share its cost."""
    mended = f"exists ({_LATER} and d.verdict in ('allowed', 'repaired', 'flagged', 'unchecked'))"
    tokens = "select sum(input_tokens + output_tokens) from attempt_rows a where a.seq = c.seq and a.number > 1"
    sharers = f"select count(*) from call_rows d where d.seq = c.seq and {_REJECTED.format('d')}"
    for model, tool, count, hits, cost in store.rows(
        f"select e.model, c.tool, count(*), count(*) filter (where {mended}), sum(({tokens}) * 1.0 / ({sharers}))"
        f" from call_rows c join exchanges e on e.seq = c.seq where c.injected = 0 and {_REJECTED.format('c')}"
        f" and exists (select 1 from attempt_rows a where a.seq = c.seq and a.number = 2)"
        f" and {test.text} group by 1, 2",
        test.params,
    ):
        tallies[model, tool].update(reasks=count, reasks_mended=hits, reask_tokens=round(cost))


def _count_results(store: Store, test: Sql, tallies: Tallies) -> None:
    for model, tool, count, failed in store.rows(
        "select e.model, c.tool, count(*), sum(c.failed) from result_rows c join exchanges e on e.seq = c.seq"
        f" where c.injected = 0 and {test.text} group by 1, 2",
        test.params,
    ):
        tallies[model, tool].update(results=count, failed_results=failed)


def call_stats(parts: Iterable[Counter[str]]) -> CallStats:
    counts: Counter[str] = Counter()
    for part in parts:
        counts.update(part)
    verdicts = Counter({key.removeprefix("verdict:"): n for key, n in counts.items() if key.startswith("verdict:")})
    valid = verdicts["allowed"] + verdicts["repaired"]
    first = rate(counts["first_valid"], counts["first"])
    delivered = rate(valid, valid + verdicts["flagged"] + verdicts["blocked"] + counts["dropped"])
    return CallStats(
        verdicts.total(),
        dict(sorted(verdicts.items(), key=lambda item: (-item[1], item[0]))),
        first,
        delivered,
        None if first.value is None else first.value**CHAIN_STEPS,
        None if delivered.value is None else delivered.value**CHAIN_STEPS,
        rate(verdicts["repaired"], counts["invalid"]),
        rate(counts["reasks_mended"], counts["reasks"]),
        counts["reask_tokens"],
        rate(counts["failed_results"], counts["results"]),
    )


def ranked(tallies: Tallies, *, by_model: bool) -> tuple[ToolStats, ...]:
    """The worst first, by the failure rate that the intervals make sure of: one failure in one says little."""
    groups: defaultdict[tuple[str, str | None], list[Counter[str]]] = defaultdict(list)
    for (model, tool), counts in tallies.items():
        groups[tool, model if by_model else None].append(counts)
    tools = [ToolStats(tool, model, call_stats(parts)) for (tool, model), parts in groups.items()]
    return tuple(sorted(tools, key=lambda one: (-_badness(one.calls), -one.calls.calls, one.tool, one.model or "")))


def _badness(calls: CallStats) -> float:
    return max(1 - (calls.first_valid.high or 1.0), calls.failed_results.low or 0.0)


def worst_tools(store: Store, where: Filter = EVERYTHING, *, limit: int = 10) -> tuple[ToolStats, ...]:
    """Tools with an invalid call or a failed result. `Summary.tools` is in the same order, if that is at hand."""
    return tuple(one for one in ranked(tally(store, where), by_model=False) if _badness(one.calls) > 0)[:limit]
