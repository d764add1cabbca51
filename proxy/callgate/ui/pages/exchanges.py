"""The list, filtered or searched."""

from typing import get_args

from aiohttp import web

from callgate.core.verdicts import Verdict
from callgate.recording import queries
from callgate.ui.pages import Visit, redirect
from callgate.ui.pages.conversation import link_to

_ROWS = 50
_SHORTEST_ID = 8  # a shorter search is more likely a word or a number


def show(visit: Visit) -> web.Response:
    store, where, before = visit.store, visit.address.where(), visit.address.number("before")
    text = (where.text or "").strip()
    if len(text) >= _SHORTEST_ID and len(found := queries.find(store, text)) == 1:
        return redirect(link_to(found[0]))
    if text:
        hits = queries.search(store, text, where, limit=_ROWS, before=before)
        page = queries.Page(tuple(hit.exchange for hit in hits.hits), hits.older)
        snippets = {hit.exchange.id: hit.snippet for hit in hits.hits}
    else:
        page, snippets = queries.list_exchanges(store, where, limit=_ROWS, before=before), {}
    if not (page.rows or queries.last_seq(store)):
        return visit.page("empty.html")
    return visit.page(
        "exchanges.html",
        page=page,
        snippets=snippets,
        names=queries.names(store),
        verdicts=get_args(Verdict),
        textless=bool(text) and not page.rows and queries.lacks_text(store, where),
    )
