"""The pages. Each is a function from a request to a response, runs in a thread, and asks only `recording.queries`."""

from collections import defaultdict
from typing import get_args

from aiohttp import web
from msgspec import Struct

from callgate.core.exchanges import Exchange, Trial
from callgate.core.strictjson import quote
from callgate.core.verdicts import Verdict
from callgate.recording import queries
from callgate.recording.figures import FIGURES
from callgate.recording.store import Store
from callgate.ui.address import Address, PageError, link
from callgate.ui.rendering import render

_LIST_ROWS = 50
_SHORTEST_ID = 8  # a shorter search is more likely a word or a number

_STEPS = 40


class PageRequest(Struct, frozen=True):
    """What a page is made from: its address, and the open recording."""

    store: Store
    address: Address
    form_key: str = ""  # that an answer to an approval must carry; empty if the view is read-only

    def page(self, template: str, /, **values: object) -> web.Response:
        return render(template, here=self.address, recording=self.store.label, form_key=self.form_key, **values)


def exchanges(request: PageRequest) -> web.Response:
    """The list, filtered or searched."""
    store, where, before = request.store, request.address.where(), request.address.number("before")
    text, selection = (where.text or "").strip(), request.address.selection()
    if len(text) >= _SHORTEST_ID and len(found := queries.find(store, text)) == 1:
        return web.Response(status=303, headers={"location": _link_to(found[0])})
    if text:
        hits = queries.search(store, text, where, selection, limit=_LIST_ROWS, before=before)
        page = queries.Page(tuple(hit.exchange for hit in hits.hits), hits.older)
        snippets = {hit.exchange.id: hit.snippet for hit in hits.hits}
    else:
        page, snippets = queries.list_exchanges(store, where, selection, limit=_LIST_ROWS, before=before), {}
    if not (page.rows or queries.last_seq(store)):
        return request.page("empty.html")
    return request.page(
        "exchanges.html",
        page=page,
        snippets=snippets,
        selection=selection,
        figure=FIGURES[selection.figure],
        total=queries.count_listed(store, where, selection),
        names=queries.names(store),
        verdicts=get_args(Verdict),
        textless=bool(text) and not page.rows and queries.lacks_text(store, where),
    )


def _link_to(match: queries.Match) -> str:
    return f"/exchanges/{match.id}#{match.id}" if match.kind == "exchange" else link("/conversation", id=match.id)


def conversation(request: PageRequest) -> web.Response:
    return _timeline(request, request.address.get("id"), request.address.get("run") or None)


def conversation_of_exchange(request: PageRequest) -> web.Response:
    exchange = _exchange(request)
    return _timeline(request, exchange.conversation_id or "", exchange.run, exchange.id)


def raw(request: PageRequest) -> web.Response:
    """A body as it travelled. It is served as plain text, since an upstream's error page may be HTML."""
    exchange, number = _exchange(request), request.address.number("attempt")
    bodies = {"request": exchange.request.body, "reply": exchange.reply}
    if number is not None:
        if not (attempt := next((one for one in exchange.attempts if one.number == number), None)):
            raise PageError(404, f"This exchange has no attempt {number}.")
        bodies = {"request": attempt.request or exchange.request.body, "reply": attempt.reply}
    return web.Response(body=bodies[request.address.get("part")], content_type="text/plain", charset="utf-8")


def _exchange(request: PageRequest) -> Exchange:
    prefix = request.address.get("id")
    found = [match for match in queries.find(request.store, prefix) if match.kind == "exchange"]
    if not found:
        raise PageError(404, f"No exchange has an id that starts with {quote(prefix)}. It may have been pruned.")
    if len(found) > 1:
        raise PageError(404, f"Several ids start with {quote(prefix)}: {', '.join(match.id for match in found)}.")
    return request.store.load(found[0].id)


def _timeline(request: PageRequest, conversation_id: str, run: str | None, around: str | None = None) -> web.Response:
    start = request.address.number("skip")
    timeline = queries.timeline(request.store, conversation_id, run=run, around=around, start=start, limit=_STEPS)
    if not timeline.steps:
        raise PageError(404, f"No conversation has the id {quote(conversation_id)}. It may have been pruned.")
    return request.page("conversation.html", timeline=timeline, run=run, size=_STEPS)


class CaseTrials(Struct, frozen=True):
    """One benchmark case's trials in a run."""

    trials: list[Trial]
    missed: list[Trial]  # those that failed, or that the endpoint cut short


def runs(request: PageRequest) -> web.Response:
    return request.page("runs.html", runs=queries.list_runs(request.store))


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
    for where in (a, b):
        if not queries.list_exchanges(store, where, limit=1).rows:
            raise PageError(404, f"No run is named {quote(where.run)}.")
    return request.page("compare.html", comparison=queries.compare(store, a, store, b))
