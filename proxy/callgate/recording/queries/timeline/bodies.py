"""Reads a recorded exchange's bodies. What is missing or unreadable reads as nothing."""

from contextlib import suppress

from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Attempt, Exchange
from callgate.core.history import History
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.dialects import DIALECTS
from callgate.dialects.interface import Dialect

_ERROR_BODY_BYTES = 2000


def dialect_of(exchange: Exchange) -> Dialect | None:
    """A route that is only forwarded has one too if it adds to a history that the provider holds."""
    if exchange.dialect is None and exchange.handover:
        return next((one for one in DIALECTS.values() if one.takes_history(exchange.request.path)), None)
    return DIALECTS.get(exchange.dialect or "")


def request_in(exchange: Exchange, body: bytes | None) -> Request | None:
    if body and (dialect := dialect_of(exchange)):
        with suppress(ExchangeError):
            return dialect.read_request(body)
    return None


def reply_in(exchange: Exchange, body: bytes) -> Reply | None:
    if body and (dialect := DIALECTS.get(exchange.dialect or "")):
        with suppress(ExchangeError):
            return dialect.read_reply(body)
    return None


def text_of_broken(exchange: Exchange, attempt: Attempt) -> str | None:
    """The text that came before the attempt's stream broke off. None if it got no stream."""
    dialect = DIALECTS.get(exchange.dialect or "")
    if not (dialect and attempt.reply.startswith((b"data:", b"event:", b":"))):
        return None
    stream = dialect.stream()
    stream.feed(attempt.reply)
    return stream.shown_text


def delivered(exchange: Exchange) -> Reply | None:
    """The reply that the agent got, if it got a whole one."""
    reply = reply_in(exchange, exchange.reply) if exchange.status < 300 else None
    return reply if reply and reply.error is None else None


def history_of(exchange: Exchange) -> History:
    """The history that the model was sent."""
    sent = exchange.attempts[0].request if exchange.attempts else None
    return (request_in(exchange, sent or exchange.request.body) or Request()).history


def error_body(attempt: Attempt) -> str:
    is_error = attempt.failure or (attempt.status or 0) >= 400
    return attempt.reply[:_ERROR_BODY_BYTES].decode(errors="replace") if is_error else ""
