"""Where a request goes: its URL under the upstream's base URL, and the HTTP proxy on the way there."""

import logging
import re
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies

from yarl import URL

from callgate.core.errors import UserError
from callgate.recording import engines

log = logging.getLogger("callgate")

_EXACT = "exact:"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_AZURE_ROOT = re.compile(r"/openai(/v1|/deployments(/[^/]+)?)?$")
_EXAMPLES = "give a base URL such as https://api.openai.com/v1, or mock, mock:FILE or replay:FILE"
# Routes that live under /v1 wherever the base URL does not say otherwise.
_VERSIONED = re.compile(
    r"/(chat|completions|responses|conversations|messages|models|embeddings|moderations|audio|images|files|uploads"
    r"|batches|vector_stores|rerank|fine_tuning|assistants|threads|realtime|containers)(/|$)",
    re.IGNORECASE,
)


class BaseUrl:
    """The base URL that an agent used before. After `exact:`, a route is appended to it with no guess about `/v1`."""

    def __init__(self, text: str) -> None:
        self._is_exact = text.strip().startswith(_EXACT)
        try:
            url = URL(text.strip().removeprefix(_EXACT))
            is_valid = url.scheme in ("http", "https") and bool(url.host) and url.port and " " not in text.strip()
        except ValueError:
            is_valid = False
        if not is_valid:
            raise UserError(f"--upstream {describe(text)}: not a URL; {_EXAMPLES}")
        if url.user or url.password:
            raise UserError("--upstream: take the user and password out of the URL; each agent sends its own key")
        self.origin = url.origin()
        self._path = url.raw_path.rstrip("/")
        self._query = url.raw_query_string
        if route := re.search(r"/(chat/completions|responses|messages)$", self._path):
            raise UserError(f"--upstream {describe(text)}: that is a route; give the base URL, without {route[0]}")

    def join(self, path: str, query: str, is_anthropic: bool) -> URL:
        """The upstream's URL for a request. OpenAI's SDKs expect `/v1` in the base URL, and Anthropic's add it."""
        base, route = self._path, re.sub(r"^(/v1)+(?=/|$)", "", path, flags=re.IGNORECASE)
        if route.startswith("/openai/"):  # an Azure client spells out its whole path
            base = base if self._is_exact else _AZURE_ROOT.sub("", base)
        elif not self._is_exact and (route != path or _VERSIONED.match(route)):
            is_anthropic = is_anthropic or route.lower().startswith("/messages")
            if not base or (is_anthropic and not base.endswith("/v1")):
                base += "/v1"
        given = {pair.partition("=")[0] for pair in self._query.split("&")}
        pairs = [self._query, *(pair for pair in query.split("&") if pair.partition("=")[0] not in given)]
        joined = "&".join(filter(None, pairs))
        return URL(f"{self.origin}{base + route or '/'}{'?' if joined else ''}{joined}", encoded=True)


def proxy_for(origin: URL) -> URL | None:
    """The HTTP proxy that the environment names for an origin, read as the official SDKs read it.

    Unlike them, it sends plain HTTP to this machine directly.
    """
    variables = getproxies()
    kind = origin.scheme if origin.scheme in variables else "all"
    if kind not in variables or (origin.scheme == "http" and origin.host in _LOOPBACK):
        return None
    if any(_exempts(entry.strip().lower(), origin) for entry in variables.get("no", "").split(",")):
        return None
    given = variables[kind]
    with suppress(ValueError):
        proxy = URL(given if "://" in given else f"http://{given}")
        if proxy.scheme in ("http", "https") and proxy.host and proxy.port:
            return proxy
    if kind == "all":  # often a SOCKS proxy that was set for other programs
        log.warning("ALL_PROXY is not an HTTP proxy, so %s is reached directly; HTTPS_PROXY can name one", origin.host)
        return None
    raise UserError(f"{kind.upper()}_PROXY must be a URL such as http://proxy.example:3128")


def _exempts(entry: str, origin: URL) -> bool:
    """Whether an entry of `NO_PROXY` covers an origin: `*`, an address, a network, or `[scheme://]domain[:port]`."""
    host = origin.raw_host or ""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    try:
        pattern = URL(entry if "://" in entry else f"all://{entry}")
        name, port = pattern.raw_host or "", pattern.explicit_port
    except ValueError:
        return False
    if not name or pattern.scheme not in ("all", origin.scheme) or port not in (None, origin.port):
        return False
    if name.startswith((".", "*")):
        return host.endswith(name.removeprefix("*"))
    return host == name or ("://" not in entry and host.endswith(f".{name}"))


def describe(target: str) -> str:
    """An upstream as it may be printed: a query string or a password could be a credential."""
    kind, _, source = target.partition(":")
    if kind in ("mock", "replay"):
        return f"{kind}:{engines.describe(source)}" if source else kind
    if target.strip().startswith(_EXACT):
        return _EXACT + describe(source)
    try:
        parts = urlsplit(target)
    except ValueError:
        return target.partition("?")[0].rpartition("@")[2]
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
