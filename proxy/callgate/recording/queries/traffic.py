"""How exchanges fared, by model: errors, tokens and time. What a fault caused is counted apart."""

from collections.abc import Collection, Sequence
from itertools import chain

from msgspec import Struct

from callgate.core.statistics import Rate, SortedRuns, rate
from callgate.recording.figures import TIMES, TRAFFIC
from callgate.recording.queries.scope import Scope, Totals


class Latency(Struct, frozen=True):
    """Exact percentiles, of replies that no error or fault touched."""

    p50_ms: float | None = None
    p95_ms: float | None = None
    p99_ms: float | None = None
    first_token_p50_ms: float | None = None
    overhead_p50_ms: float | None = None


class Traffic(Struct, frozen=True):
    exchanges: int
    errors: Rate  # the upstream's, the client's and the proxy's own
    blocked: Rate
    input_tokens: int
    output_tokens: int
    latency: Latency


class Counted(Struct, frozen=True):
    """One model's exchanges."""

    totals: list[Totals]  # of those that ask it for a reply, and of the others
    times: dict[str, list[Sequence[float]]]  # each list of values is sorted


def count_traffic(scope: Scope) -> dict[str, Counted]:
    models: dict[str, Counted] = {}

    def of(model: str) -> Counted:
        return models.get(model) or models.setdefault(model, Counted([], {name: [] for name in TIMES.sums}))

    for (model, _), totals in scope.totals(TRAFFIC, "model", "asks_a_model").items():
        of(model).totals.append(totals)
    for _, model, *packed in scope.rows(TIMES):
        for runs, values in zip(of(model).times.values(), packed, strict=True):
            runs.append(memoryview(values).cast("d"))
    return models


def times_of(models: Collection[Counted], name: str = "duration_ms") -> SortedRuns:
    return SortedRuns(chain.from_iterable(one.times[name] for one in models))


def traffic_of(models: Collection[Counted]) -> Traffic:
    def total(name: str) -> int:
        return sum(totals[name] for one in models for totals in one.totals)

    durations, exchanges = times_of(models), total("exchanges")
    latency = Latency(
        durations.percentile(0.5),
        durations.percentile(0.95),
        durations.percentile(0.99),
        times_of(models, "first_token_ms").percentile(0.5),
        times_of(models, "overhead_ms").percentile(0.5),
    )
    errors, blocked = (rate(total(name), exchanges) for name in ("errors", "blocked"))
    return Traffic(exchanges, errors, blocked, total("input_tokens"), total("output_tokens"), latency)
