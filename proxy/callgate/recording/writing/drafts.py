"""Does all the work on an exchange that needs no lock."""

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.exchanges import Exchange
from callgate.dialects import DIALECTS
from callgate.recording import packing
from callgate.recording.privacy import credentials
from callgate.recording.privacy.censor import Censor
from callgate.recording.privacy.exchanges import censored, metadata_of
from callgate.recording.writing.clues import Clues, read_clues
from callgate.recording.writing.pieces import Piece, PieceCache

_ERROR_TEXT_BYTES = 2000


class Draft(Struct, frozen=True, gc=False):
    exchange: Exchange  # as it may be kept, without request bodies
    kept: str
    requests: list[list[Piece] | None]  # the client's, then each attempt's
    document: bytes
    clues: Clues


def draft(exchange: Exchange, cache: PieceCache, key: bytes) -> Draft:
    policy = exchange.policy
    dialect = DIALECTS.get(exchange.dialect or "")
    censor = Censor(policy.redact, key)
    bare = _bare(exchange, censor)
    scope = (exchange.dialect, policy.record, policy.redact)
    bodies = [exchange.request.body, *(attempt.request for attempt in exchange.attempts)]
    requests = [None if body is None else cache.split(body, dialect, scope, censor) for body in bodies]
    clues = read_clues(exchange, dialect, requests[0] or [])
    if policy.record == "metadata":
        bare = metadata_of(bare, censor)
        return Draft(bare, "metadata", [None] * len(bodies), packing.compress(_document(bare)), clues)
    notable = [piece for pieces in requests for piece in pieces or () if piece.credentials or piece.redacted]
    for piece in notable:
        censor.learn(piece.credentials)
    document = _document(bare)
    if censor.may_change(document):
        bare = censored(bare, censor)
        document = _document(bare)
    redacted = censor.redacted or any(piece.redacted for piece in notable)
    return Draft(bare, "redacted" if redacted else "full", requests, packing.compress(document), clues)


def _bare(exchange: Exchange, censor: Censor) -> Exchange:
    """Without request bodies, and without the credentials of headers and the query, which the censor learns."""
    found: list[str] = []
    request = exchange.request
    request = replace(
        request,
        body=b"",
        headers=credentials.from_headers(request.headers, found),
        query=credentials.from_query(request.query, found),
    )
    censor.learn(found)
    attempts = [
        replace(one, request=None, headers=credentials.from_headers(one.headers, [])) for one in exchange.attempts
    ]
    headers = credentials.from_headers(exchange.headers, [])
    return replace(exchange, request=request, attempts=tuple(attempts), headers=headers)


def _document(exchange: Exchange) -> bytes:
    if exchange.attempts and exchange.reply == exchange.attempts[-1].reply:
        return packing.encode(packing.Document(replace(exchange, reply=b""), same_reply=True))
    return packing.encode(packing.Document(exchange))


def new_text(draft: Draft, new_pieces: set[Piece]) -> str:
    """What this exchange adds: the input since the model last spoke, messages never seen before, and the reply."""
    if draft.kept == "metadata":
        return ""
    parts = []
    answered = False
    for piece in reversed(draft.requests[0] or ()):
        answered = answered or piece.role == "assistant"
        if piece in new_pieces or not (answered or piece.role == "system"):
            new_pieces.discard(piece)
            parts.append(piece.text)
    exchange = draft.exchange
    for attempt in exchange.attempts:
        parts.append(attempt.text)
        for ruling in attempt.rulings:
            parts += (ruling.call.name, ruling.call.arguments)
        if attempt.status and attempt.status >= 400:
            parts.append(attempt.reply[:_ERROR_TEXT_BYTES].decode(errors="replace"))
    if exchange.failure:
        parts.append(exchange.failure.message)
    return "\n".join(reversed(parts))
