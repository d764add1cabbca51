"""One recorded turn with all that came before it, from which a test or a benchmark's case can be made."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct, structs

from callgate.core import schemas, strictjson
from callgate.core.calls import Call, Tool
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Attempt, Exchange, PastTurn
from callgate.core.requests import Request
from callgate.core.threads import Thread
from callgate.core.verdicts import Ruling
from callgate.dialects import DIALECTS
from callgate.dialects.interface import Dialect
from callgate.dialects.portable import NotPortableError, PortableTurn, portable
from callgate.recording.store import Recorded, Store

NOT_IN_FULL = "not recorded in full"
_MARK = "[redacted:"


class UnusableExchangeError(Exception):
    """Nothing can be made of an exchange. Its message says why, in a few words that others share."""


class RecordedTurn(Struct, frozen=True):
    """An exchange in which a model replied."""

    exchange: Exchange
    name: str  # unique, and the start of an id that `callgate log inspect` takes
    request: Request  # as the guard saw it, with the past of a stateful turn
    bodies: tuple[bytes, ...]  # of the stateful turns that lead to it, and then its own
    attempts: tuple[Attempt, ...]  # those that were judged whole
    is_redacted: bool  # it or its past has marks in place of values

    @property
    def rulings(self) -> list[Ruling]:
        """The rulings on the model's last reply."""
        return [ruling for ruling in self.attempts[-1].rulings if not ruling.call.choice]

    @property
    def calls(self) -> list[Call]:
        return [ruling.final for ruling in self.rulings]

    @property
    def was_stopped(self) -> bool:
        """Whether its calls were blocked, or a person said no, so that they are no example of a right reply."""
        return any(ruling.verdict in ("blocked", "reasked") for ruling in self.rulings)

    def portable(self) -> PortableTurn:
        """The turn for another model to answer. Raises `UnusableExchangeError`."""
        if self.exchange.injections:
            raise UnusableExchangeError("a fault was injected")
        try:
            return portable(self.exchange.dialect or "", self.request, self.bodies, self.calls)
        except NotPortableError as error:
            raise UnusableExchangeError(str(error)) from None


def turn_of(store: Store, recorded: Recorded) -> RecordedTurn:
    """Reads a recorded exchange as a turn, with its past. Raises `UnusableExchangeError`."""
    exchange = recorded.exchange
    if not (dialect := DIALECTS.get(exchange.dialect or "")):
        raise UnusableExchangeError("not a model's turn")
    if recorded.kept == "metadata":
        raise UnusableExchangeError(NOT_IN_FULL)
    if not (attempts := tuple(filter(_is_reply, exchange.attempts))):
        raise UnusableExchangeError("no reply from the model")
    body, sent = exchange.request.body, exchange.attempts[0].request
    try:
        # What was sent has a fault's tool result, and the text of a question that the client only referred to.
        body = sent if sent and (exchange.injections or dialect.own_text_key(body)) else body
        request = dialect.read_request(body)
        past = store.turns_before(recorded, request.parent) if request.parent else []
        request = _thread(dialect, past).resumed(request) if request.parent else request
    except ExchangeError:
        raise UnusableExchangeError("the request cannot be read") from None
    for attempt in attempts:
        if not all(request.tool_for(ruling.call) for ruling in attempt.rulings):
            request = request.with_found(dialect.read_past_reply(attempt.reply).added_tools)
    if is_redacted := not (recorded.intact and all(each.intact for each in past)):
        request = _admitting_marks(request, [ruling for attempt in attempts for ruling in attempt.rulings])
    return RecordedTurn(
        exchange, exchange.id[:12], request, (*(each.request for each in past), body), attempts, is_redacted
    )


def _is_reply(attempt: Attempt) -> bool:
    """Whether a model answered whole. A retry that got a held reply does not count, since the first try has it."""
    is_whole = 200 <= (attempt.status or 0) < 300 and not (attempt.failure and attempt.failure.blame != "model")
    return is_whole and bool(attempt.rulings or attempt.text) and not (attempt.injected or attempt.held)


def _thread(dialect: Dialect, past: Sequence[PastTurn]) -> Thread:
    if not past or past[0].handover.parent or any(not (each.request or each.intact) for each in past):
        raise UnusableExchangeError("an earlier stateful turn is unknown")
    thread = Thread()
    for each in past:
        request = dialect.read_request(each.request or b"{}")
        thread = thread.followed_by(request, dialect.read_past_reply(each.reply), each.handover, 0).decoded(whole=True)
    return thread


def _admitting_marks(request: Request, rulings: Sequence[Ruling]) -> Request:
    """The request with looser schemas for the arguments that only redaction marks have made invalid."""
    tools = dict(request.tools)
    for ruling in rulings:
        if (tool := request.tool_for(ruling.final)) and _MARK in ruling.final.arguments:
            with suppress(strictjson.MalformedError, schemas.TooCostlyError, LookupError, TypeError, AttributeError):
                tools[tool.full_name] = _loosened(tools[tool.full_name], ruling)
    return structs.replace(request, tools=tools)


def _loosened(tool: Tool, ruling: Ruling) -> Tool:
    if not tool.schema:
        return tool
    arguments, schema = strictjson.loads(ruling.final.arguments), strictjson.loads_fast(tool.schema)
    known = {(finding.code, finding.path) for finding in ruling.findings}
    misfits = [
        each for each in schemas.compiled(tool.schema).findings(arguments) if (each.code, each.path) not in known
    ]
    for name in {finding.path.split("/")[1] for finding in misfits}:
        if _MARK in strictjson.dumps(arguments[name]):
            schema["properties"][name] = {"description": schema["properties"][name].get("description", name)}
    return structs.replace(tool, schema=strictjson.encode(schema))
