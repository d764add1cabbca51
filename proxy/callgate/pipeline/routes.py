"""Which dialect a request is in, and which other routes are known to carry no calls."""

import re
from functools import lru_cache
from urllib.parse import unquote

from callgate.dialects import DIALECTS
from callgate.dialects.interface import Dialect

_FREE_OF_CALLS = {
    "GET": r"models(/.+)?|files(/[^/]+)?|vector_stores(/.+)?|conversations/[^/]+|api/(tags|version|ps)|health|props",
    "POST": (
        r"embeddings|moderations|rerank|(de)?tokenize|messages/count_tokens|responses/(input_tokens|compact)"
        r"|(?<!chat/)completions|audio/(speech|transcriptions|translations)|images/(generations|edits|variations)"
        r"|files|uploads(/.+)?|vector_stores(/.+)?|conversations(/[^/]+(/items)?)?|api/(embed|embeddings|show)"
    ),
    "DELETE": r"(files|responses|conversations|vector_stores)/.+",
}
# What may stand before a route: a version, or Azure's deployment.
_PREFIX = r"(/api|/openai|/anthropic|/v\d\w*|/deployments/[^/]+)*/"
_FREE_ROUTES = {method: re.compile(f"{_PREFIX}({routes})") for method, routes in _FREE_OF_CALLS.items()}


def _plain(path: str) -> str:
    """The path as the most lenient server would take it."""
    segments = (segment.partition(";")[0].strip() for segment in re.split(r"[/\\]", unquote(path).lower()))
    return "/" + "/".join(filter(None, segments))


@lru_cache(256)
def dialect_for(method: str, path: str) -> Dialect | None:
    plain = _plain(path)
    return next((dialect for dialect in DIALECTS.values() if method == "POST" and dialect.owns(plain)), None)


def is_free_of_calls(method: str, path: str) -> bool:
    route, plain = _FREE_ROUTES.get(method), _plain(path)
    return method in ("OPTIONS", "HEAD") or bool(route and route.fullmatch(plain) and "/.." not in plain)
