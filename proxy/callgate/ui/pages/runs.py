"""Runs: all of them, a benchmark run's trials, and two side by side."""

from collections import defaultdict

from aiohttp import web
from msgspec import Struct

from callgate.core.exchanges import Trial
from callgate.core.strictjson import quote
from callgate.recording import queries
from callgate.ui.address import PageError
from callgate.ui.pages import Visit


class Case(Struct, frozen=True):
    trials: list[Trial]
    missed: list[Trial]  # those that failed, or that the endpoint cut short


def show(visit: Visit) -> web.Response:
    return visit.page("runs.html", runs=queries.list_runs(visit.store))


def trials(visit: Visit) -> web.Response:
    where = queries.Filter(run=visit.address.get("run"))
    by_case = defaultdict(list)
    for trial in sorted(queries.list_trials(visit.store, where), key=lambda one: (one.level, one.case, one.number)):
        by_case[trial.suite, trial.case].append(trial)
    if not by_case:
        raise PageError(404, f"No benchmark run is named {quote(where.run)}.")
    cases = [Case(played, [trial for trial in played if not trial.passed]) for played in by_case.values()]
    cases.sort(key=lambda case: -len(case.missed) / len(case.trials))
    return visit.page("trials.html", cases=cases, summary=queries.summarise(visit.store, where))


def compare(visit: Visit) -> web.Response:
    store = visit.store
    a, b = (queries.Filter(run=visit.address.get(side)) for side in "ab")
    for where in (a, b):
        if not queries.list_exchanges(store, where, limit=1).rows:
            raise PageError(404, f"No run is named {quote(where.run)}.")
    return visit.page("compare.html", comparison=queries.compare(store, a, store, b))
