"""The runs in a recording."""

from msgspec import Struct

from callgate.core.statistics import Rate, rate
from callgate.recording.figures import IS_BLOCKED, IS_ERROR, IS_FAULTED
from callgate.recording.store import Store


class RunRow(Struct, frozen=True):
    run: str
    exchanges: int
    first_at: float
    last_at: float
    model: str  # one of its models
    models: int
    errors: int
    blocked: int
    faulted: int
    passed: Rate  # of its benchmark trials that the endpoint did not cut short
    has_trials: bool


def list_runs(store: Store) -> list[RunRow]:
    """All of them, the latest first."""
    trials = {
        run: rate(passed or 0, scored)
        for run, passed, scored in store.rows("select run, sum(passed), count(passed) from trials group by 1")
    }
    rows = store.rows(
        "select e.run, count(*), min(e.started_at), max(e.started_at), max(e.model),"
        f" count(distinct nullif(e.model, '')), count(*) filter (where {IS_ERROR}),"
        f" count(*) filter (where {IS_BLOCKED}), count(*) filter (where {IS_FAULTED})"
        " from exchanges e where e.run is not null group by 1 order by 4 desc, 1"
    )
    named = (dict(zip(RunRow.__struct_fields__, row, strict=False)) for row in rows)
    return [RunRow(**row, passed=trials.get(row["run"], Rate()), has_trials=row["run"] in trials) for row in named]
