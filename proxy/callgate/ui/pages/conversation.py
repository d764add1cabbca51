"""A conversation's timeline, and the bytes behind it."""

from aiohttp import web

from callgate.core.exchanges import Exchange
from callgate.core.strictjson import quote
from callgate.recording import queries
from callgate.ui.address import PageError, link
from callgate.ui.pages import Visit

_STEPS = 40


def link_to(match: queries.Match) -> str:
    return f"/exchanges/{match.id}#{match.id}" if match.kind == "exchange" else link("/conversation", id=match.id)


def show(visit: Visit) -> web.Response:
    return _timeline(visit, visit.address.get("id"), visit.address.get("run") or None)


def of_exchange(visit: Visit) -> web.Response:
    exchange = _exchange(visit)
    return _timeline(visit, exchange.conversation_id or "", exchange.run, exchange.id)


def raw(visit: Visit) -> web.Response:
    """As plain text whatever it holds, since an upstream's error page may be HTML."""
    exchange, number = _exchange(visit), visit.address.number("attempt")
    bodies = {"request": exchange.request.body, "reply": exchange.reply}
    if number is not None:
        if not (attempt := next((one for one in exchange.attempts if one.number == number), None)):
            raise PageError(404, f"This exchange has no attempt {number}.")
        bodies = {"request": attempt.request or exchange.request.body, "reply": attempt.reply}
    return web.Response(body=bodies[visit.address.get("part")], content_type="text/plain", charset="utf-8")


def _exchange(visit: Visit) -> Exchange:
    prefix = visit.address.get("id")
    found = [match for match in queries.find(visit.store, prefix) if match.kind == "exchange"]
    if not found:
        raise PageError(404, f"No exchange has an id that starts with {quote(prefix)}. It may have been pruned.")
    if len(found) > 1:
        raise PageError(404, f"Several ids start with {quote(prefix)}: {', '.join(match.id for match in found)}.")
    return visit.store.load(found[0].id)


def _timeline(visit: Visit, conversation_id: str, run: str | None, around: str | None = None) -> web.Response:
    timeline = queries.timeline(visit.store, conversation_id, run=run, around=around, limit=_STEPS)
    if not timeline.steps:
        raise PageError(404, f"No conversation has the id {quote(conversation_id)}. It may have been pruned.")
    return visit.page("conversation.html", timeline=timeline)
