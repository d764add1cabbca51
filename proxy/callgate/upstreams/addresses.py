"""Joins the base URL that an agent used before with the path that it now asks the proxy for."""

import re
from urllib.parse import urlsplit

from yarl import URL

from callgate.core.errors import UserError
from callgate.recording import engines

_EXAMPLES = "give a base URL such as https://api.openai.com/v1, or mock, mock:FILE or replay:FILE"
# Routes that live under /v1 wherever the base URL does not say otherwise.
_VERSIONED = re.compile(
    r"/(chat|completions|responses|conversations|messages|models|embeddings|moderations|audio|images|files|uploads"
    r"|batches|vector_stores|rerank|fine_tuning|assistants|threads|realtime|containers)(/|$)",
    re.IGNORECASE,
)


class BaseUrl:
    def __init__(self, text: str) -> None:
        try:
            url = URL(text.strip())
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

    def target(self, path: str, query: str, is_anthropic: bool) -> str:
        """OpenAI's SDKs expect the version in the base URL, and Anthropic's add it themselves."""
        base, route = self._path, re.sub(r"^(/v1)+(?=/|$)", "", path, flags=re.IGNORECASE)
        if route.startswith("/openai/"):  # an Azure client spells out its whole path
            base = base.partition("/openai")[0]
        elif route != path or _VERSIONED.match(route):
            is_anthropic = is_anthropic or route.lower().startswith("/messages")
            if not base or (is_anthropic and not base.endswith("/v1")):
                base += "/v1"
        given = {pair.partition("=")[0] for pair in self._query.split("&")}
        pairs = [self._query, *(pair for pair in query.split("&") if pair.partition("=")[0] not in given)]
        joined = "&".join(filter(None, pairs))
        return f"{base + route or '/'}{'?' if joined else ''}{joined}"


def describe(target: str) -> str:
    """An upstream as it may be printed: a query string or a password could be a credential."""
    kind, _, source = target.partition(":")
    if kind in ("mock", "replay"):
        return f"{kind}:{engines.describe(source)}" if source else kind
    try:
        parts = urlsplit(target)
    except ValueError:
        return target.partition("?")[0].rpartition("@")[2]
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
