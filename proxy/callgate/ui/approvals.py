"""The Approvals page, and the one thing that the browser view can write: an operator's answer."""

import time
from collections.abc import Mapping

from aiohttp import web

from callgate.core.approvals import Status
from callgate.core.errors import UserError
from callgate.core.formats import duration
from callgate.core.strictjson import quote
from callgate.guard.asking.question import listed_arguments, visible
from callgate.recording import queries
from callgate.recording.engines.interface import StoreError
from callgate.recording.store import open_store
from callgate.ui.address import PageError
from callgate.ui.pages import PageRequest

_PENDING_CARDS = 50
_ENDED_ROWS = 20
_ANSWERS: dict[str, Status] = {"approve": "approved", "refuse": "refused"}


def page(request: PageRequest) -> web.Response:
    """Only a view that can answer shows what `redact` and `record` would hide."""
    store = request.store
    pending, ended = queries.list_approvals(
        store, pending_limit=_PENDING_CARDS, ended_limit=_ENDED_ROWS, real=bool(request.form_key)
    )
    return request.page(
        "approvals.html",
        pending=pending,
        total=queries.count_pending(store),
        ended=ended,
        now=time.time(),
        duration=duration,
        visible=visible,
        listed_arguments=listed_arguments,
    )


def answer(db: str, form: Mapping[str, str]) -> None:
    """Records an operator's answer. Raises `PageError` unless it is the one that stands."""
    if not (status := _ANSWERS.get(form.get("answer", ""))):
        raise PageError(400, f"answer is {quote(form.get('answer', ''))}; allowed: {', '.join(_ANSWERS)}.")
    by, reason = form.get("by", "").strip() or "browser", form.get("reason", "").strip()
    try:
        with open_store(db, write=True) as store:
            approval, is_first = store.answer(form.get("id", ""), status, by=by, reason=reason)
    except UserError as error:
        raise PageError(503 if isinstance(error, StoreError) else 400, f"Not recorded: {error}.") from None
    if not is_first:
        raise PageError(409, f"This call {approval.ending}; nothing was changed.")
