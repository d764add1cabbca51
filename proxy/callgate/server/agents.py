"""The agents of a running proxy: which one a request is for, and whether it may speak as that one."""

import re

from msgspec import Struct, structs

from callgate.chaos.injector import Injector
from callgate.chaos.scenario import Scenario
from callgate.core.errors import ErrorResponse, ExchangeError
from callgate.core.http import HttpRequest, HttpResponse, Upstream
from callgate.guard.loading import load_policy
from callgate.pipeline.pipeline import Pipeline
from callgate.pipeline.ports import Dependencies
from callgate.pipeline.routes import Router
from callgate.pipeline.threads import Threads
from callgate.server.metrics import Metrics
from callgate.server.setup import Agent, Setup
from callgate.upstreams import ConnectionSettings, open_upstream
from callgate.upstreams.keys import Token

# What SDKs put after an agent's base URL: a version, or Azure's whole path.
_API_PATH = re.compile(r"/(v1\w*|openai)(/|$)", re.IGNORECASE)
_NO_AGENT = "callgate: no agent is served at this path; an agent's base URL is /agents/NAME/v1"
_WRONG_KEY = "callgate: the API key is not this agent's token"
_NOT_FOUND = ErrorResponse(404, "not_found_error", "unknown_agent", _NO_AGENT, "client", retry=False)
_UNAUTHORIZED = ErrorResponse(401, "authentication_error", "invalid_api_key", _WRONG_KEY, "client", retry=False)


class Admission(Struct, frozen=True):
    """Whose request it is, and the refusal if it is to go no further."""

    agent: str
    router: Router
    refusal: ErrorResponse | None = None


class _Served(Struct, frozen=True):
    agent: Agent
    admitted: Admission
    token: Token | None


class _NoUpstream:
    async def send(self, request: HttpRequest) -> HttpResponse:
        raise ExchangeError(_NOT_FOUND)

    async def close(self) -> None:
        pass


class Agents:
    """Holds a pipeline, and a router for each agent of the `setup` in force."""

    setup: Setup

    def __init__(
        self,
        dependencies: Dependencies,
        unnamed: Upstream | None,
        connection: ConnectionSettings,
        scenario: Scenario | None,
        metrics: Metrics,
    ) -> None:
        self._scenario = scenario
        # A request that is nobody's has no policy to say what may be kept of it, so the least is.
        nobodys = load_policy()
        nobodys = structs.replace(nobodys, stamp=structs.replace(nobodys.stamp, record="metadata"))
        self.pipeline = Pipeline(dependencies, unnamed or _NoUpstream(), nobodys, self._new_injector())
        self._connection = connection
        self._metrics = metrics
        self._served: dict[str, _Served] = {}
        self._upstreams: list[Upstream] = []  # replaced ones too, on which a stream may still be running

    @property
    def asks_operator(self) -> bool:
        return any(served.admitted.router.asks_operator for served in self._served.values())

    def use(self, setup: Setup) -> None:
        """Puts a setup in force. Raises `UserError`, and changes nothing, if an upstream cannot be opened."""
        self._served = {name: self._serve(name, agent) for name, agent in setup.agents.items()}
        for name, served in self._served.items():
            served.admitted.router.use_policy(served.agent.policy)
            self._metrics.add_agent(name)
        self.setup = setup

    def _serve(self, name: str, agent: Agent) -> _Served:
        old, target = self._served.get(name), agent.config.upstream
        if not name:
            router = self.pipeline.router
        elif old and (old.agent.config.upstream, old.agent.token, old.agent.key) == (target, agent.token, agent.key):
            router = old.admitted.router
        else:
            self._upstreams.append(upstream := open_upstream(target, self._connection, agent.token, agent.key))
            threads = Threads(self.pipeline.dependencies.recorder, name)
            router = Router(upstream, agent.policy, threads, self._new_injector(), holds_key=bool(agent.key))
        return _Served(agent, Admission(name, router), Token(agent.token) if agent.token else None)

    def _new_injector(self) -> Injector | None:
        return Injector(self._scenario) if self._scenario else None

    def admit(self, name: str | None, request: HttpRequest) -> Admission:
        """Finds a request's agent, by the `name` after `/agents/` in its path, and checks its token."""
        served = self._served.get(name or "")
        if not served or (name is not None and not (name and _API_PATH.match(request.path))):
            known = served.admitted if served and name else Admission("", self.pipeline.router)
            return structs.replace(known, refusal=_NOT_FOUND)
        if served.token and not served.token.is_in(request):
            return structs.replace(served.admitted, refusal=_UNAUTHORIZED)
        return served.admitted

    async def close(self) -> None:
        for upstream in self._upstreams:
            await upstream.close()
