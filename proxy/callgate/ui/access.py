"""Access control. Without a token, whoever reaches loopback by a loopback name may look; with one, whoever knows it."""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Callable
from urllib.parse import parse_qs

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}
_HOST = re.compile(r"(?:\[(?P<bracketed>[^\]]+)\]|(?P<plain>[^:]+))(?::\d+)?")


def names_loopback(host: str) -> bool:
    """Whether a Host header is a loopback name. Any port will do, since a tunnel may change it."""
    found = _HOST.fullmatch(host.lower())
    name = (found["bracketed"] or found["plain"]) if found else ""
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


@web.middleware
async def loopback_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuses other host names: a site can point its own at 127.0.0.1, and its scripts could then read these pages."""
    if not names_loopback(request.headers.get("host", "")):
        return web.Response(status=403, text="Open this as localhost or 127.0.0.1. Any other name needs --token.\n")
    return await handler(request)


def token_holders(token: str, sign_in_page: Callable[[bool], web.Response]) -> Middleware:
    """The token comes as a bearer, or once, from the form or as `?token=`, in return for a cookie."""
    ticket = hmac.new(_bytes(token), b"callgate ui", hashlib.sha256).hexdigest()
    cookie = f"callgate-{ticket[:8]}"  # cookies ignore ports, and two UIs on one host must not sign each other out

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.match_info.route.name == "static":
            return await handler(request)
        offered = await _offered(request)
        if offered is None:
            bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
            known = _same(request.cookies.get(cookie, ""), ticket) or _same(bearer, token)
            return await handler(request) if known else sign_in_page(False)
        if not _same(offered.strip(), token):
            return sign_in_page(True)
        onward = str(request.rel_url.without_query_params("token"))
        response = web.Response(status=303, headers={"location": "/" + onward.lstrip("/\\")})
        secure = request.headers.get("x-forwarded-proto") == "https"
        response.set_cookie(cookie, ticket, httponly=True, samesite="Lax", secure=secure or None)
        return response

    return check


async def _offered(request: web.Request) -> str | None:
    if request.method == "POST":
        return parse_qs((await request.read()).decode(errors="replace")).get("token", [""])[0]
    return request.query.get("token")


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(expected))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
