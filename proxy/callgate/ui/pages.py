"""The pages. Each is a function from a request to a response, runs in a thread, and asks only `recording.queries`."""

import re
from typing import get_args

from aiohttp import web
from msgspec import Struct

from callgate.core.exchanges import Exchange
from callgate.core.strictjson import quote
from callgate.core.verdicts import Verdict
from callgate.recording import queries
from callgate.recording.figures import FIGURES
from callgate.recording.queries.timeline import timeline
from callgate.recording.store import Store
from callgate.ui.address import Address, PageError, link
from callgate.ui.rendering import render

_LIST_ROWS = 50
_SHORTEST_ID = 8  # a shorter search is more likely a word or a number
_MADE_ID = re.compile(rf"(c-)?[0-9a-f]{{{_SHORTEST_ID},}}")  # the start of an id that callgate made
_IDS = 10

_STEPS = 40


class PageRequest(Struct, frozen=True):
    """What a page is made from: its address, and the open recording."""

    store: Store
    address: Address
    form_key: str = ""  # that an answer to an approval must carry; empty if the view is read-only
    signed_in: bool = False

    def page(self, template: str, /, **values: object) -> web.Response:
        frame = {"recording": self.store.label, "form_key": self.form_key, "signed_in": self.signed_in}
        return render(template, 200, here=self.address, **frame, **values)


def exchanges(request: PageRequest) -> web.Response:
    """The list, filtered or searched."""
    store, where, before = request.store, request.address.where(), request.address.number("before")
    text, selection = (where.text or "").strip(), request.address.selection()
    if text:
        hits = queries.search(store, text, where, selection, limit=_LIST_ROWS, before=before)
        page = queries.Page(tuple(hit.exchange for hit in hits.hits), hits.older)
        snippets = {hit.exchange.id: hit.snippet for hit in hits.hits}
    else:
        page, snippets = queries.list_exchanges(store, where, selection, limit=_LIST_ROWS, before=before), {}
    ids = queries.find(store, text, limit=_IDS + 1) if text and (len(text) >= _SHORTEST_ID or not page.rows) else []
    if len(ids) == 1 and _is_meant(ids[0], text, has_hits=bool(page.rows)):
        return web.Response(status=303, headers={"location": _link_to(ids[0])})
    if not (page.rows or queries.last_seq(store)):
        return request.page("empty.html")
    return request.page(
        "exchanges.html",
        page=page,
        snippets=snippets,
        ids={_link_to(match): match for match in ids[:_IDS]},
        has_more_ids=len(ids) > _IDS,
        selection=selection,
        figure=FIGURES[selection.figure],
        total=queries.count_listed(store, where, selection),
        names=queries.names(store),
        codes=queries.recent_codes(store),
        verdicts=get_args(Verdict),
        textless=bool(text) and not page.rows and queries.lacks_text(store, where),
    )


def _is_meant(match: queries.Match, text: str, *, has_hits: bool) -> bool:
    """Whether a search means this id, and no words. The start of a name that a client chose never does."""
    is_whole = match.id == text or not match.id.startswith(text)  # or it was found by another name
    return (match.id.startswith(text) and bool(_MADE_ID.fullmatch(text))) or (is_whole and not has_hits)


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
    found = [match for match in queries.find(request.store, prefix, limit=_IDS + 1) if match.kind == "exchange"]
    if not found:
        raise PageError(404, f"No exchange has an id that starts with {quote(prefix)}. It may have been pruned.")
    if len(found) > 1:
        more = f" These are the first {_IDS}; give more of the id." * (len(found) > _IDS)
        choices = {_link_to(one): one.id for one in found[:_IDS]}
        raise PageError(404, f"Several ids start with {quote(prefix)}.{more}", choices)
    return request.store.load(found[0].id)


def _timeline(request: PageRequest, conversation_id: str, run: str | None, around: str | None = None) -> web.Response:
    start = request.address.number("skip")
    found = timeline(request.store, conversation_id, run=run, around=around, start=start, limit=_STEPS)
    if not found.steps:
        raise PageError(404, f"No conversation has the id {quote(conversation_id)}. It may have been pruned.")
    return request.page("conversation.html", timeline=found, run=run, size=_STEPS)
