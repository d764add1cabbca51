"""Access control. Without a token, whoever reaches loopback by a loopback name may look; with one, whoever knows it."""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Callable
from urllib.parse import parse_qsl

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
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
        if (request.method, request.path) == ("POST", "/sign-out"):
            return _signed_out(request, cookie)
        offered = await _offered(request)
        if offered is None:
            known = _same(request.cookies.get(cookie, ""), ticket) or _is_bearer(request, token)
            return await handler(request) if known else sign_in_page(False)
        if not _same(offered.strip(), token):
            return sign_in_page(True)
        onward = str(request.rel_url.without_query_params("token"))
        response = web.Response(status=303, headers={"location": "/" + onward.lstrip("/\\")})
        secure = request.headers.get("x-forwarded-proto") == "https"
        response.set_cookie(cookie, ticket, httponly=True, samesite="Lax", secure=secure or None)
        return response

    return check


def _signed_out(request: web.Request, cookie: str) -> web.Response:
    response = web.Response(status=303, headers={"location": "/"})
    if not _is_from_elsewhere(request):
        response.del_cookie(cookie)
    return response


def form_key(token: str) -> str:
    """What a form must carry beside the cookie, which a browser would also send for another site's form."""
    return hmac.new(_bytes(token), b"callgate ui form", hashlib.sha256).hexdigest()


async def is_own_form(request: web.Request, token: str) -> bool:
    """Whether a signed-in POST comes from one of these pages, or from a program that holds the token."""
    if _is_from_elsewhere(request):
        return False
    return _is_bearer(request, token) or _same((await form_of(request)).get("key", ""), form_key(token))


async def form_of(request: web.Request) -> dict[str, str]:
    return dict(parse_qsl((await request.read()).decode(errors="replace"), keep_blank_values=True))


async def _offered(request: web.Request) -> str | None:
    return (await form_of(request) if request.method == "POST" else request.query).get("token")


def _is_from_elsewhere(request: web.Request) -> bool:
    return request.headers.get("sec-fetch-site") in ("cross-site", "same-site")  # another port is the same site


def _is_bearer(request: web.Request, token: str) -> bool:
    return _same(request.headers.get("authorization", "").removeprefix("Bearer "), token)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(expected))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
