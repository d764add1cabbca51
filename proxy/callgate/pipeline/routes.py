"""Routes a request: its dialect, upstream and policy, and whether it could carry calls past the guard."""

import re
from functools import lru_cache
from urllib.parse import unquote

from msgspec import Struct

from callgate.chaos.injector import Injector
from callgate.core.errors import client_error
from callgate.core.http import HttpRequest, Upstream, header
from callgate.dialects import DIALECTS
from callgate.dialects.interface import Dialect
from callgate.guard.policy import Policy
from callgate.pipeline.threads import Threads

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


class Route(Struct, frozen=True):
    """All that is chosen for one request. An exchange keeps its route, even if the policy is reloaded meanwhile."""

    dialect: Dialect
    judged: bool  # False if the path asks for no model's reply; the dialect then only gives errors their shape
    upstream: Upstream
    policy: Policy
    threads: Threads
    injector: Injector | None
    asks_operator: bool = False  # under this policy a reply may be held, so a request may be a retry of one
    holds_key: bool = False  # the proxy adds the provider's key, which the agent does not have


class Router:
    """Chooses the route for each request of one agent, and holds what that agent shares with no other."""

    def __init__(
        self, upstream: Upstream, policy: Policy, threads: Threads, injector: Injector | None, holds_key: bool = False
    ) -> None:
        self._holds_key = holds_key
        self._upstream = upstream
        self._threads = threads
        self._injector = injector
        self.use_policy(policy)

    def use_policy(self, policy: Policy) -> None:
        self._policy = policy
        self.asks_operator = policy.mode == "enforce" and any("operator" in entry.people for entry in policy.entries)

    def use_injector(self, injector: Injector) -> None:
        self._injector = injector

    def route(self, http: HttpRequest) -> Route:
        own = _dialect_for(http.method, http.path)
        dialect = own or DIALECTS["messages" if header(http.headers, "anthropic-version") else "chat"]
        return Route(
            dialect,
            own is not None,
            self._upstream,
            self._policy,
            self._threads,
            self._injector,
            self.asks_operator,
            self._holds_key,
        )


def _plain(path: str) -> str:
    """The path as the most lenient server would take it."""
    segments = (segment.partition(";")[0].strip() for segment in re.split(r"[/\\]", unquote(path).lower()))
    return "/" + "/".join(filter(None, segments))


@lru_cache(256)
def _dialect_for(method: str, path: str) -> Dialect | None:
    plain = _plain(path)
    return next((dialect for dialect in DIALECTS.values() if method == "POST" and dialect.owns(plain)), None)


def dialect_of_history(method: str, path: str) -> Dialect | None:
    """The dialect whose history a request carries, on a route that asks for no reply."""
    plain = _plain(path)
    return next((each for each in DIALECTS.values() if method == "POST" and each.takes_history(plain)), None)


def is_free_of_calls(method: str, path: str) -> bool:
    route, plain = _FREE_ROUTES.get(method), _plain(path)
    return method in ("OPTIONS", "HEAD") or bool(route and route.fullmatch(plain) and "/.." not in plain)


def check_unguarded_route(route: Route, reason: str) -> None:
    """Refuses a request that could carry a call past the guard, if the policy protects any tool.

    With the provider's key it is refused under any policy: some routes would hand the agent a key of its own.
    """
    if route.holds_key:
        raise client_error("unguarded_route", f"refused, because callgate holds this agent's key and {reason}")
    if route.policy.restrictive and route.policy.mode == "enforce":
        raise client_error("unguarded_route", f"refused, because the policy protects tools and {reason}")
