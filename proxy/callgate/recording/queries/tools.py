"""How calls fared, by model and tool. A call or a result that a fault changed is in none of these figures."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from msgspec import Struct

from callgate.core.statistics import Rate, rate
from callgate.core.verdicts import DELIVERED, MISTAKES
from callgate.recording.queries.filters import EVERYTHING, Filter
from callgate.recording.queries.scope import Scope
from callgate.recording.store import Store

CHAIN_STEPS = 6

# Counts by model and tool. They add up, which rates do not.
Tallies: TypeAlias = dict[tuple[str, str], Counter[str]]

# Of `call_rows c`. A withheld call is valid unless it had been repaired or flagged before another call stopped it.
# One that a person was asked about is valid unless the model had made a mistake in it.
_HAS_FINDING = "select 1 from finding_rows f where f.seq = c.seq and f.call_id = c.id"
IS_VALID = (
    f"(c.verdict = 'allowed' or c.verdict = 'withheld' and not exists ({_HAS_FINDING})"
    f" or c.verdict in ('asked', 'approved') and not exists ({_HAS_FINDING} and f.code in {tuple(sorted(MISTAKES))}))"
)
_IS_PLAIN = "c.verdict = 'allowed' and c.attempt = 1"
_LATER = "select 1 from call_rows d where d.seq = c.seq and d.attempt > c.attempt"
IS_DROPPED = f"(c.verdict = 'reasked' and not exists ({_LATER}))"  # the re-ask was answered in prose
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


def tally(scope: Scope) -> Tallies:
    tallies: Tallies = defaultdict(Counter)
    for count in (_count_plain_calls, _count_other_calls, _count_results):
        count(scope, tallies)
    return tallies


def _count_plain_calls(scope: Scope, tallies: Tallies) -> None:
    """Nearly all calls are of this kind, and grouping them is quicker without the other kinds' columns."""
    sql = f"select c.tool, e.model, count(*) {{from}} where c.injected = 0 and {_IS_PLAIN} and {{}} group by 1, 2"
    for tool, model, count in scope.in_steps(sql, of="call_rows", by_tool=True):
        counts = tallies[model, tool]
        for fact in ("verdict:allowed", "first", "first_valid"):
            counts[fact] += count


def _count_other_calls(scope: Scope, tallies: Tallies) -> None:
    """The calls that one re-ask was about share its cost."""
    mended = f"exists ({_LATER} and d.verdict in {(*sorted(DELIVERED), 'asked')})"
    tokens = "select sum(input_tokens + output_tokens) from attempt_rows a where a.seq = c.seq and a.number > 1"
    sharers = f"select count(*) from call_rows d where d.seq = c.seq and {_REJECTED.format('d')}"
    cost = f"case when {_REJECTED.format('c')} then ({tokens}) * 1.0 / ({sharers}) end"
    # A call stays `blocked` if its re-ask failed upstream.
    asked_again = "exists (select 1 from attempt_rows a where a.seq = c.seq and a.number = 2)"
    reasks = f"count(*) filter (where {_REJECTED.format('c')} and (c.verdict = 'reasked' or {asked_again}))"
    for model, tool, verdict, is_first, is_valid, is_dropped, is_mended, count, reasked, spent in scope.rows(
        f"select e.model, c.tool, c.verdict, c.attempt = 1, {IS_VALID}, case when {IS_DROPPED} then 1 end,"
        f" case when {_REJECTED.format('c')} and {mended} then 1 end, count(*), {reasks}, sum({cost})"
        f" {{from}} where c.injected = 0 and not ({_IS_PLAIN}) and {{}} group by 1, 2, 3, 4, 5, 6, 7",
        of="call_rows",
        by_tool=True,
        few=True,
    ):
        is_checked = verdict != "unchecked"
        facts = {
            f"verdict:{verdict}": True,
            "first": is_first and is_checked,
            "first_valid": is_first and is_valid,
            "invalid": is_checked and not is_valid,
            "dropped": is_dropped,
            "reasks_mended": is_mended,
        }
        counts = {fact: count for fact, holds in facts.items() if holds}
        tallies[model, tool].update(counts, reasks=reasked, reask_tokens=round(spent or 0))


def _count_results(scope: Scope, tallies: Tallies) -> None:
    sql = "select c.tool, e.model, count(*), sum(c.failed) {from} where c.injected = 0 and {} group by 1, 2"
    for tool, model, count, failed in scope.in_steps(sql, of="result_rows", by_tool=True):
        counts = tallies[model, tool]
        counts["results"] += count
        counts["failed_results"] += failed


def call_stats(parts: Iterable[Counter[str]]) -> CallStats:
    counts: Counter[str] = Counter()
    for part in parts:
        counts.update(part)
    verdicts = Counter({key.removeprefix("verdict:"): n for key, n in counts.items() if key.startswith("verdict:")})
    valid = verdicts["allowed"] + verdicts["repaired"] + verdicts["approved"]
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
    return tuple(one for one in ranked(tally(Scope(store, where)), by_model=False) if _badness(one.calls) > 0)[:limit]
