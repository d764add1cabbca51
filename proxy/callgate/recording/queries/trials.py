"""A benchmark's trials. Each is one conversation of a run."""

from collections import Counter
from collections.abc import Collection

from msgspec import Struct

from callgate.core.exchanges import Trial
from callgate.core.statistics import Rate, rate
from callgate.recording.columns import listed
from callgate.recording.engines.interface import Row
from callgate.recording.queries.filters import Filter, Sql, given, joined, trial_tests
from callgate.recording.store import Store

_COLUMNS = "run, conversation_id, suite, case_id, level, number, language, model, temperature, guard, passed, reason"


class TrialStats(Struct, frozen=True):
    passed: Rate  # of those that the endpoint did not cut short
    errors: int  # those that it did
    levels: dict[int, Rate]


def _trial(row: Row) -> Trial:
    named = dict(zip(Trial.__struct_fields__, row, strict=False))
    named.update({flag: bool(named[flag]) for flag in ("guard", "passed") if named[flag] is not None})
    return Trial(**named)


def _condition(where: Filter) -> Sql:
    tests = {
        "'' = ?": where.agent,  # a trial is no agent's, and has no trace or end user
        "cast(null as text) = ?": (*listed(where.trace), *listed(where.user)),
        "t.run = ?": where.run,
        "t.model = ?": where.model,
        "t.conversation_id = ?": where.conversation_id,
        "t.recorded_at >= ?": where.since,
        "t.recorded_at < ?": where.until,
    }
    return joined("and", given(tests) + trial_tests(where))


def list_trials(store: Store, where: Filter) -> list[Trial]:
    """The last recorded first. Conditions on calls do not apply to trials."""
    test = _condition(where)
    sql = f"select {_COLUMNS} from trials t where {test.text} order by recorded_at desc, case_id, number"
    return [_trial(row) for row in store.rows(sql, test.params)]


def trials_of(store: Store, conversations: Collection[tuple[str, str]]) -> dict[tuple[str, str], Trial]:
    """By run and conversation."""
    runs, ids = {run for run, _ in conversations}, {one for _, one in conversations}
    if not runs:
        return {}
    sql = f"select {_COLUMNS} from trials where run in ({{}}) and conversation_id in ({{}})"
    rows = store.rows(sql.format(*(",".join("?" * len(each)) for each in (runs, ids))), [*runs, *ids])
    return {(trial.run, trial.conversation_id): trial for trial in map(_trial, rows)}


def trial_stats(store: Store, where: Filter) -> TrialStats | None:
    test = _condition(where)
    rows = store.rows(f"select level, passed, count(*) from trials t where {test.text} group by 1, 2", test.params)
    if not rows:
        return None
    counts = Counter({(level, passed): count for level, passed, count in rows})
    levels = sorted({level for level, _ in counts})
    rates = {level: rate(counts[level, 1], counts[level, 1] + counts[level, 0]) for level in levels}
    passed = rate(sum(one.hits for one in rates.values()), sum(one.total for one in rates.values()))
    return TrialStats(passed, sum(counts[level, None] for level in levels), rates)
