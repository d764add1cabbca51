"""A page is a function from a visit to a response. It runs in a thread, and asks only `recording.queries`."""

from collections.abc import Callable

from aiohttp import web
from msgspec import Struct

from callgate.recording.store import Store
from callgate.ui.address import Address
from callgate.ui.rendering import render


class Visit(Struct, frozen=True):
    store: Store
    address: Address
    reopen: Callable[[], Store]

    def page(self, template: str, /, **values: object) -> web.Response:
        return render(template, here=self.address, recording=self.store.label, **values)


def redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"location": location})
