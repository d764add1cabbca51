"""The pages about runs: their list, a benchmark run's trials, and two runs compared."""

from collections import defaultdict

from aiohttp import web
from msgspec import Struct

from callgate.core.exchanges import Trial
from callgate.core.strictjson import quote
from callgate.recording import queries
from callgate.ui.address import PageError
from callgate.ui.pages import PageRequest

_ROWS = 50


class CaseTrials(Struct, frozen=True):
    """One benchmark case's trials in a run."""

    trials: list[Trial]
    missed: list[Trial]  # those that failed, or that the endpoint cut short


def listing(request: PageRequest) -> web.Response:
    """The runs chosen as `a` and `b` stay chosen from page to page."""
    runs = queries.list_runs(request.store)
    name = request.address.get("name").strip().casefold()
    named = [one for one in runs if name in one.run.casefold()]
    skip = min(request.address.number("skip") or 0, max(len(named) - 1, 0))
    shown = named[skip : skip + _ROWS]
    chosen = {side: request.address.get(side) for side in "ab"}
    return request.page(
        "runs.html",
        recorded=len(runs),
        total=len(named),
        skip=skip,
        step=_ROWS,
        runs=shown,
        pinned=[one for one in runs if one.run in chosen.values() and one not in shown],
        chosen=chosen if any(chosen.values()) else dict(zip("ba", (one.run for one in shown), strict=False)),
    )


def trials(request: PageRequest) -> web.Response:
    where = queries.Filter(run=request.address.get("run"))
    by_case = defaultdict(list)
    for trial in sorted(queries.list_trials(request.store, where), key=lambda one: (one.level, one.case, one.number)):
        by_case[trial.suite, trial.case].append(trial)
    if not by_case:
        raise PageError(404, f"No benchmark run is named {quote(where.run)}.")
    cases = [CaseTrials(played, [trial for trial in played if not trial.passed]) for played in by_case.values()]
    cases.sort(key=lambda case: -len(case.missed) / len(case.trials))
    return request.page("trials.html", cases=cases, summary=queries.summarise(request.store, where))


def compare(request: PageRequest) -> web.Response:
    store = request.store
    a, b = (queries.Filter(run=request.address.get(side)) for side in "ab")
    if a == b or not (a.run and b.run):
        raise PageError(400, "Choose two different runs to compare, one as A and one as B.")
    for where in (a, b):
        if not queries.list_exchanges(store, where, limit=1).rows:
            raise PageError(404, f"No run is named {quote(where.run)}.")
    return request.page("compare.html", comparison=queries.compare(store, a, store, b))
