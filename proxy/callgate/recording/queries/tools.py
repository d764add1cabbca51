"""How calls fared, by model and tool. A call or a result that a fault changed is in none of these figures."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from msgspec import Struct

from callgate.core.statistics import Rate, rate
from callgate.recording.figures import CALLS, RESULTS
from callgate.recording.queries.filters import EVERYTHING, Filter
from callgate.recording.queries.scope import Scope
from callgate.recording.store import Store

CHAIN_STEPS = 6

# Counts by model and tool. They add up, which rates do not.
Tallies: TypeAlias = dict[tuple[str, str], Counter[str]]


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
    for (model, tool, verdict), totals in scope.totals(CALLS, "model", "tool", "verdict").items():
        totals |= {f"verdict:{verdict}": totals["count"], "reask_tokens": round(round(totals["reask_tokens"], 6))}
        tallies[model, tool].update({name: totals[name] for name in (*CALLS.sums, f"verdict:{verdict}")})
    for key, totals in scope.totals(RESULTS, "model", "tool").items():
        tallies[key].update({name: totals[name] for name in RESULTS.sums})
    return tallies


def call_stats(parts: Iterable[Counter[str]]) -> CallStats:
    counts: Counter[str] = Counter()
    for part in parts:
        counts.update(part)
    verdicts = Counter({key.removeprefix("verdict:"): n for key, n in counts.items() if key.startswith("verdict:")})
    first = rate(counts["first"] - counts["faulty"], counts["first"])
    delivered = rate(counts["delivered"], counts["delivered"] + counts["unmended"])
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
