"""Routes, and the server that answers them."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from callgate.core.errors import UserError
from callgate.recording.store import open_store
from callgate.ui import access, approvals, overview, pages, runs, times
from callgate.ui.address import Address, PageError, link
from callgate.ui.pages import PageRequest
from callgate.ui.rendering import render

_READERS = 4  # pages made at once; each holds a connection to the database
_ZONE_COOKIE = "callgate_zone"  # set by ui.js

# An address may hold the token. So there is no access log, and no note of a malformed request, which would quote it.
_LOG = logging.getLogger(__name__)
_LOG.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))

PageHandler = Callable[[PageRequest], web.Response]
PAGES: dict[str, PageHandler] = {
    "/": overview.overview,
    "/changes": overview.changes,
    "/exchanges": pages.exchanges,
    "/exchanges/{id}": pages.conversation_of_exchange,
    "/exchanges/{id}/{part:request|reply}": pages.raw,
    "/conversation": pages.conversation,
    "/runs": runs.listing,
    "/trials": runs.trials,
    "/compare": runs.compare,
    "/approvals": approvals.page,
}
_TIMED = (overview.overview, overview.changes, pages.exchanges)  # whose addresses may hold times


@asynccontextmanager
async def running(
    db: str, listener: socket.socket, token: str | None = None, *, answering: bool = False
) -> AsyncIterator[None]:
    """Serves on `listener` until left. It is read-only unless it is `answering` approvals, which needs a token."""
    with ThreadPoolExecutor(_READERS) as readers:
        app = _app(db, token, readers, answering)
        runner = web.AppRunner(app, logger=_LOG, access_log=None, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield
        finally:
            await runner.cleanup()


def _app(db: str, token: str | None, readers: Executor, answering: bool) -> web.Application:
    form_key = access.form_key(token) if token and answering else ""

    def handler(page: PageHandler) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            given = {**request.query, **request.match_info}
            address = Address(request.path, {name: value for name, value in given.items() if value})
            answer = partial(_answer, db, page, address, form_key, bool(token), request.cookies.get(_ZONE_COOKIE, ""))
            return await asyncio.get_running_loop().run_in_executor(readers, answer)

        return handle

    async def take_answer(request: web.Request) -> web.Response:
        try:
            if not (token and answering):
                raise PageError(403, "This view is read-only. To answer here, start `callgate ui` with --approvals.")
            if not await access.is_own_form(request, token):
                raise PageError(403, "This answer did not come from the Approvals page. Reload it and answer again.")
            await asyncio.to_thread(approvals.answer, db, await access.form_of(request))
        except PageError as error:
            return _error_page(error.status, error, bool(token))
        return web.Response(status=303, headers={"location": "/approvals"})

    app = web.Application(middlewares=[access.token_holders(token, _sign_in) if token else access.loopback_only])
    app.on_response_prepare.append(_harden)
    app.router.add_static("/static", Path(__file__).with_name("static"), name="static")
    app.router.add_post("/approvals", take_answer)
    for path, page in {**PAGES, "/{rest:.*}": _missing}.items():
        app.router.add_get(path, handler(page))
    return app


def _answer(db: str, page: PageHandler, address: Address, form_key: str, signed_in: bool, zone: str) -> web.Response:
    """Makes a page, on a connection of its own: none lingers to hold up the proxy's writes, or goes stale."""
    times.ZONE.set(times.zone_named(zone))
    try:
        if times.ZONE.get() and page in _TIMED and (shared := address.with_offsets()) != address:
            return web.Response(status=303, headers={"location": link(shared.path, **shared.values)})
        with open_store(db) as store:
            return page(PageRequest(store, address, form_key, signed_in))
    except PageError as error:
        return _error_page(error.status, error, signed_in)
    except UserError as error:
        return _error_page(503, error, signed_in)


def _error_page(status: int, error: Exception, signed_in: bool) -> web.Response:
    choices = error.choices if isinstance(error, PageError) else {}
    return render("error.html", status, status=status, message=str(error), choices=choices, signed_in=signed_in)


def _missing(_: PageRequest) -> web.Response:
    raise PageError(404, "There is no page at this address.")


def _sign_in(refused: bool) -> web.Response:
    response = render("sign_in.html", 401, refused=refused)
    response.headers["www-authenticate"] = "Bearer"
    return response


async def _harden(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(access.HEADERS)
