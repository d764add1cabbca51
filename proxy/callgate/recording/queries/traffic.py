"""How exchanges fared, by model: errors, tokens and time. What a fault caused is counted apart."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection

from msgspec import Struct, field

from callgate.core.statistics import Rate, percentile, rate
from callgate.recording.queries.scope import Scope

SAMPLE = 10_000
# Multiples of one prime modulo another spread evenly, whatever rhythm the traffic has.
_STRIDE, _MODULUS = 618_041, 1_000_003

# Of `exchanges e`. A client that hangs up on an injected stall has made no error of its own.
IS_FAULTED = "exists (select 1 from fault_rows x where x.seq = e.seq)"
IS_ERROR = f"(e.blame = 'upstream' or e.blame in ('client', 'proxy') and not {IS_FAULTED})"
IS_BLOCKED = "(e.blame = 'model' and not exists (select 1 from attempt_rows x where x.seq = e.seq and x.injected = 1))"
# Rounded down, as a filter on time sees it. PostgreSQL's cast may round up, and not every SQLite has floor().
SECOND = "(cast(e.started_at as bigint) - cast(cast(e.started_at as bigint) > e.started_at as integer))"


class Latency(Struct, frozen=True):
    """Of replies that no error or fault touched. Past SAMPLE exchanges a model, it is read from an even sample."""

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


class Timing(Struct, frozen=True, gc=False):
    place: int  # in the order in which exchanges join a sample
    duration_ms: float
    overhead_ms: float
    first_token_ms: float | None


class ErrorCount(Struct, frozen=True):
    code: str
    blame: str
    model: str
    count: int
    first_at: float
    last_at: float


class Counted(Struct):
    """One model's exchanges, while they are being added up."""

    counts: Counter[str] = field(default_factory=Counter)
    first_at: float = math.inf
    last_at: float = -math.inf
    errors: list[ErrorCount] = []
    timings: list[Timing] = []

    @property
    def cutoff(self) -> int:
        """Its timings are those whose place is below this."""
        return min(_MODULUS, _MODULUS * SAMPLE // (self.counts["exchanges"] or 1) + 1)


def count_traffic(scope: Scope) -> dict[str, Counted]:
    models: defaultdict[str, Counted] = defaultdict(Counted)
    for model, count, read, written, first_at, last_at in scope.in_steps(
        "select e.model, count(*) - count(*) filter (where a.number > 1), sum(a.input_tokens), sum(a.output_tokens),"
        " min(e.started_at), max(e.started_at) from exchanges e left join attempt_rows a on a.seq = e.seq"
        " where {} group by 1"
    ):
        one = models[model]
        one.counts.update(exchanges=count, input_tokens=read or 0, output_tokens=written or 0)
        one.first_at, one.last_at = min(one.first_at, first_at), max(one.last_at, last_at)
    for code, blame, model, count, first_at, last_at in scope.rows(
        "select e.error_code, e.blame, e.model, count(*), min(e.started_at), max(e.started_at) from exchanges e"
        f" where e.blame is not null and ({IS_ERROR} or {IS_BLOCKED}) and {{}} group by 1, 2, 3",
        few=True,
    ):
        models[model].counts["blocked" if blame == "model" else "errors"] += count
        if blame != "model":
            models[model].errors.append(ErrorCount(code, blame, model, count, first_at, last_at))
    _sample(scope, models)
    return dict(models)


def _sample(scope: Scope, models: dict[str, Counted]) -> None:
    place = f"e.seq * {_STRIDE} % {_MODULUS}"
    large = {model: one.cutoff for model, one in models.items() if one.cutoff < _MODULUS}
    cases = " ".join(f"when ? then {cutoff}" for cutoff in large.values())
    chosen = f"{place} < case e.model {cases} else {_MODULUS} end" if large else "true"
    for model, *timing in scope.rows(
        f"select e.model, {place}, e.duration_ms, e.overhead_ms,"
        " (select first_token_ms from attempt_rows a where a.seq = e.seq and a.number = 1) from exchanges e"
        f" where {chosen} and e.blame is null and e.dialect is not null and not {IS_FAULTED} and {{}}",
        list(large),
        few=bool(large),
    ):
        models[model].timings.append(Timing(*timing))


def timings_of(models: Collection[Counted]) -> list[Timing]:
    """One even sample of all: a small model, of which every exchange was read, must not outweigh a large one."""
    cutoff = min((one.cutoff for one in models), default=0)
    return [timing for one in models for timing in one.timings if timing.place < cutoff]


def traffic_of(models: Collection[Counted]) -> Traffic:
    counts = sum((one.counts for one in models), Counter())
    timings, total = timings_of(models), counts["exchanges"]
    durations = sorted(one.duration_ms for one in timings)
    latency = Latency(
        percentile(durations, 0.5),
        percentile(durations, 0.95),
        percentile(durations, 0.99),
        percentile(sorted(one.first_token_ms for one in timings if one.first_token_ms is not None), 0.5),
        percentile(sorted(one.overhead_ms for one in timings), 0.5),
    )
    errors, blocked = (rate(min(counts[key], total), total) for key in ("errors", "blocked"))
    return Traffic(total, errors, blocked, counts["input_tokens"], counts["output_tokens"], latency)
