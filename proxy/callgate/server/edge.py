"""HTTP in and out, on aiohttp's low-level server."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import lru_cache
from urllib.parse import quote, unquote, unquote_to_bytes

from aiohttp import web
from aiohttp.http import HttpProcessingError
from multidict import CIMultiDict

from callgate.core.compression import UNCOMPRESSED, Inflater
from callgate.core.errors import ExchangeError, client_error
from callgate.core.http import Headers, HttpRequest, end_to_end
from callgate.core.strictjson import well_formed
from callgate.pipeline.context import ClientRequest
from callgate.pipeline.ports import MIB
from callgate.server.agents import Agents

MAX_LABEL_CHARS = 200
_SAFE = "/:@!$&'()*+,;=~"
_ESCAPED_SLASH = re.compile("%2f", re.IGNORECASE)

OwnRoutes = dict[str, Callable[[], Awaitable[web.StreamResponse]]]
TraceIds = Callable[[str | None], str]  # from a `traceparent` header


class _Client:
    """The client's connection, as the pipeline writes to it."""

    def __init__(self, request: web.BaseRequest) -> None:
        self.response: web.StreamResponse | None = None
        self._request = request

    async def send(self, status: int, headers: Headers, body: bytes) -> None:
        self.response = web.Response(status=status, headers=CIMultiDict(headers), body=body)
        await self.response.prepare(self._request)
        await self.response.write_eof()

    async def start(self, status: int, headers: Headers) -> None:
        self.response = web.StreamResponse(status=status, headers=CIMultiDict(headers))
        await self.response.prepare(self._request)

    def write(self, data: bytes) -> Awaitable[None]:
        return self._request.writer.write(data)

    async def end(self, data: bytes) -> None:
        assert self.response is not None
        await self.response.write_eof(data)

    def abort(self) -> None:
        if self._request.transport:
            self._request.transport.close()


class Edge:
    """The request handler. It answers the proxy's own routes, and hands all else to the pipeline."""

    def __init__(self, agents: Agents, own_routes: OwnRoutes, trace_id_of: TraceIds | None = None) -> None:
        self.in_flight: dict[asyncio.Task[object], web.RequestHandler] = {}  # each with its connection
        self._is_closing = False
        self._agents = agents
        self._trace_id_of = trace_id_of
        self._own_routes = own_routes
        self._max_body_bytes = agents.pipeline.dependencies.limits.max_body_bytes

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        target = request.rel_url
        run, path = split_path(target.raw_path)
        if own := self._own_routes.get(path):
            return await own()
        task = asyncio.current_task()
        assert task
        self.in_flight[task] = request.protocol
        try:
            return await self._relay(request, run, path, target.raw_query_string)
        finally:
            del self.in_flight[task]

    def take_no_more(self, server: web.Server) -> None:
        """Ends idle connections now, and the others after their exchange.

        aiohttp's own way leaves both open but deaf, so an upload or a next request would wait out the grace period.
        """
        self._is_closing = True
        for idle in set(server.connections).difference(self.in_flight.values()):
            idle.force_close()

    async def settled(self, timeout_s: float) -> None:
        """Waits until no exchange is in flight, or the time is up."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + timeout_s
        while self.in_flight and loop.time() < deadline:  # noqa: ASYNC110 - an event would cost every exchange
            await asyncio.sleep(0.02)

    async def _relay(self, request: web.BaseRequest, run: str | None, path: str, query: str) -> web.StreamResponse:
        agents, headers, name = self._agents, request.headers, None
        if run is None and agents.setup.config.agents:
            name, run, path = _split_agent(path)
        http = HttpRequest(request.method, path, query, end_to_end(headers.items()))
        admission = agents.admit(name, http)
        if refusal := admission.refusal:  # a stranger's body is not read, and its labels are not taken
            incoming = ClientRequest(http, agent=admission.agent)
        else:
            try:
                http = HttpRequest(http.method, path, query, http.headers, await self._read_body(request))
            except ExchangeError as error:
                refusal = error.response
            named = _label(headers.get("x-callgate-conversation"))
            incoming = ClientRequest(
                http,
                run or _label(headers.get("x-callgate-run")),
                f"{name}:{named}" if name and named else named,  # two agents may choose the same name
                admission.agent,
                self._trace_id_of(headers.get("traceparent")) if self._trace_id_of else None,
            )
        client = _Client(request)
        await agents.pipeline.handle(incoming, client, refusal, admission.router)
        response = web.Response(status=499) if client.response is None else client.response
        if refusal or self._is_closing:
            response.force_close()
        return response

    async def _read_body(self, request: web.BaseRequest) -> bytes:
        headers = request.headers
        if headers.get("upgrade", "").lower() == "websocket":
            raise client_error("websocket_refused", "calls in a WebSocket cannot be judged; use HTTP", 426)
        content, encoding = request.content, headers.get("content-encoding", "").lower()
        if content.is_eof() and encoding in UNCOMPRESSED and content.total_bytes <= self._max_body_bytes:
            return content.read_nowait()
        read = content.readany if encoding in UNCOMPRESSED else Inflater(content.readany, encoding, _unreadable).read
        if (request.content_length or 0) > self._max_body_bytes:
            raise self._too_large()
        if headers.get("expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        pieces, size_bytes = [], 0
        try:
            while piece := await read():
                pieces.append(piece)
                size_bytes += len(piece)
                if size_bytes > self._max_body_bytes:
                    raise self._too_large()
        except (web.RequestPayloadError, HttpProcessingError):
            raise _unreadable("it is cut off") from None
        return b"".join(pieces)

    def _too_large(self) -> ExchangeError:
        limit = f"{self._max_body_bytes / MIB:g} MiB"
        return client_error("request_too_large", f"the request is larger than {limit} (--max-body-mib)", 413)


def _unreadable(reason: str) -> ExchangeError:
    return client_error("invalid_request", f"the request body cannot be read: {reason}")


@lru_cache(256)
def split_path(raw_path: str) -> tuple[str | None, str]:
    """The run's name, if the path starts with `/runs/NAME`, and the rest."""
    segments: list[str] = []
    for segment in _segments(raw_path):
        if segment == "..":
            del segments[-1:]
        elif segment not in ("", "."):
            segments.append(segment)
    if len(segments) > 1 and segments[0].lower() == "runs":
        return unquote(segments[1])[:MAX_LABEL_CHARS], "/" + "/".join(segments[2:])
    return None, "/" + "/".join(segments)


@lru_cache(256)
def _split_agent(path: str) -> tuple[str | None, str | None, str]:
    """The agent's name, if a normalised path is under `/agents`, then the run's name and the rest."""
    first, _, below = path[1:].partition("/")
    if first.lower() != "agents":
        return None, None, path
    name, _, rest = below.partition("/")
    return unquote(name), *split_path(rest)


def _segments(raw_path: str) -> list[str]:
    """An escaped slash stays one, as in a model's name, unless it hides a dot segment or an empty one."""
    segments = []
    for raw in raw_path.split("/"):
        pieces = [quote(unquote_to_bytes(piece.encode(errors="replace")), _SAFE) for piece in _ESCAPED_SLASH.split(raw)]
        segments += pieces if {"", ".", ".."} & set(pieces) else ["%2F".join(pieces)]
    return segments


def _label(value: str | None) -> str | None:
    return well_formed(value[:MAX_LABEL_CHARS]) if value else None
