"""What an exchange shows of its place in a conversation.

An exchange leaves a link made of its last few inputs and its reply, and the next request holds both in its
history. The start of the history is left out, because agents trim it and put the time in their system prompts.
"""

from contextlib import suppress

from msgspec import Struct

from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Exchange
from callgate.core.http import header
from callgate.dialects.interface import Dialect
from callgate.recording.links import HELD, handover_link, link
from callgate.recording.packing import CompactExchange
from callgate.recording.writing.segments import Segment, reply_mark

_INPUTS_IN_A_LINK = 3


class Clues(Struct, frozen=True, gc=False):
    turn: int  # as far as its own history shows; 0 on a route that is only forwarded
    follows: int | None  # the link that the turn before has left
    repeats: int | None  # the link that a failed try of the same request has left
    leaves: tuple[int, ...]
    is_retry: bool = False  # the SDK says so


def read_clues(
    compact: CompactExchange[Exchange], dialect: Dialect | None, segments: list[Segment], key: bytes
) -> Clues:
    """Links are made of the uncensored text. Without `key` in them, they would confirm a guess at a redacted value."""
    exchange = compact.exchange
    handover = exchange.handover
    parent = handover.parent if handover else _parent_of_failed(exchange, dialect)
    held = (handover_link(handover.key) | HELD,) if handover else ()
    follows = handover_link(parent) | HELD if parent else None
    if not dialect:
        return Clues(0, follows, None, held)
    answers, inputs, answered_inputs, answer = _walk(segments)
    if parent or exchange.conversation_id:
        return Clues(answers + 1, follows, None, held)
    scope = key + (exchange.run or "").encode() + b"\0"
    if answers:
        follows = link(scope + b"".join(inputs[:answered_inputs][-_INPUTS_IN_A_LINK:]) + answer)
    asked = scope + b"".join(inputs[-_INPUTS_IN_A_LINK:])
    repeats = link(b"again" + asked + answer)
    reply = _reply_mark(compact, dialect)
    is_retry = header(exchange.request.headers, "x-stainless-retry-count") not in (None, "0")
    return Clues(answers + 1, follows, repeats, (link(asked + reply) if reply else repeats, *held), is_retry)


def _walk(segments: list[Segment]) -> tuple[int, list[bytes], int, bytes]:
    """The number of assistant turns, the inputs' marks, how many came before the last such turn, and its mark."""
    inputs: list[bytes] = []
    answers = answered_inputs = 0
    answer, answering, called = b"", False, False
    for segment in segments:
        if segment.role == "assistant":
            if not answering:
                answers, answered_inputs = answers + 1, len(inputs)
                answer, answering, called = b"", True, False
            if segment.has_calls or (segment.mark and not called):
                answer, called = segment.mark, segment.has_calls
        elif segment.role != "system":
            inputs.append(segment.mark)
            answering = False
    return answers, inputs, answered_inputs, answer


def _reply_mark(compact: CompactExchange[Exchange], dialect: Dialect) -> bytes:
    """Empty if the client got nothing to go on with."""
    exchange = compact.exchange
    if exchange.status >= 300 or not exchange.attempts:
        return b""
    attempt = exchange.attempts[-1]
    plain = len(exchange.attempts) == 1 and not (exchange.failure or exchange.injections or attempt.findings)
    if plain and all(ruling.verdict in ("allowed", "repaired", "flagged") for ruling in attempt.rulings):
        text, calls = attempt.text, [ruling.final for ruling in attempt.rulings]
    else:
        # The attempt does not tell what the client got, and reading that costs too much to do every time.
        try:
            reply = dialect.read_reply(compact.expanded().reply)
        except ExchangeError:
            return b""
        if reply.error:
            return b""
        text, calls = reply.text, list(reply.calls)
    ids = [call.id or call.name for call in calls if call.choice == 0 and call.kind not in ("hosted", "unknown")]
    return reply_mark(text, ids[-1] if ids else None)


def _parent_of_failed(exchange: Exchange, dialect: Dialect | None) -> str | None:
    if dialect and (exchange.failure or exchange.status >= 300):
        with suppress(ExchangeError):
            return dialect.read_request(exchange.request.body).parent
    return None
