"""Does the work on an exchange that needs no lock."""

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.exchanges import Exchange
from callgate.dialects import DIALECTS
from callgate.recording import packing
from callgate.recording.columns import name
from callgate.recording.packing import Document
from callgate.recording.privacy import credentials
from callgate.recording.privacy.censor import Censor
from callgate.recording.privacy.exchanges import censored, metadata_of
from callgate.recording.writing.clues import Clues, read_clues
from callgate.recording.writing.pieces import Piece
from callgate.recording.writing.rows import Rows, rows_of
from callgate.recording.writing.splitter import Splitter

_ERROR_TEXT_BYTES = 2000
_GROUP_OVERHEAD_BYTES = 400


class Draft(Struct, frozen=True, gc=False):
    id: str
    conversation_id: str  # empty unless it was named
    started_at: float
    duration_ms: float
    clues: Clues
    rows: Rows
    requests: list[list[Piece] | None]  # the client's, then each attempt's
    document: bytes
    reply_text: str


class Drafter:
    """Its drafts' pieces are shared and get ids, so it is thrown away whenever those ids may have become wrong."""

    def __init__(self) -> None:
        self.groups: dict[tuple[int, ...], int] = {}
        self._splitters: dict[tuple[str | None, str, tuple[str, ...]], Splitter] = {}

    @property
    def size_bytes(self) -> int:
        return sum(one.size_bytes for one in self._splitters.values()) + len(self.groups) * _GROUP_OVERHEAD_BYTES

    def shed(self) -> None:
        """Only while no draft waits to be written."""
        for splitter in self._splitters.values():
            splitter.shed()

    def draft(self, document: Document, key: bytes) -> Draft:
        exchange = document.exchange
        censor = Censor(exchange.policy.redact, key)
        bare = replace(document, exchange=_bare(exchange, censor))
        is_full = exchange.policy.record == "full"
        requests = self._split(exchange, censor if is_full else None)
        clues = read_clues(document, DIALECTS.get(exchange.dialect or ""), requests[0] or [], key)
        if is_full:
            bare, encoded, kept = _in_full(bare, requests, censor)
        else:
            bare, requests = Document(metadata_of(bare.exchange, censor)), [None] * len(requests)
            encoded, kept = packing.encode(bare), "metadata"
        return Draft(
            exchange.id,
            name(exchange.conversation_id) if exchange.conversation_id else "",
            exchange.started_at,
            exchange.duration_ms,
            clues,
            rows_of(bare.exchange, kept),
            requests,
            packing.pack_document(encoded),
            _reply_text(bare.exchange) if is_full else "",
        )

    def _split(self, exchange: Exchange, censor: Censor | None) -> list[list[Piece] | None]:
        scope = (exchange.dialect, exchange.policy.record, exchange.policy.redact)
        splitter = self._splitters.get(scope)
        if splitter is None:
            splitter = self._splitters[scope] = Splitter(DIALECTS.get(exchange.dialect or ""))
        requests: list[list[Piece] | None] = [splitter.split(exchange.request.body, censor)]
        for attempt in exchange.attempts:
            requests.append(None if attempt.request is None else splitter.split(attempt.request, censor))
        return requests


def _bare(exchange: Exchange, censor: Censor) -> Exchange:
    """Without request bodies, and without the credentials of headers and the query, which the censor learns."""
    found: list[str] = []
    request = exchange.request
    sent, query = credentials.from_headers(request.headers, found), credentials.from_query(request.query, found)
    censor.learn(found)
    attempts = [
        replace(one, request=None, headers=credentials.from_headers(one.headers, [])) for one in exchange.attempts
    ]
    return replace(
        exchange,
        request=replace(request, body=b"", headers=sent, query=query),
        attempts=tuple(attempts),
        headers=credentials.from_headers(exchange.headers, []),
    )


def _in_full(bare: Document, requests: list[list[Piece] | None], censor: Censor) -> tuple[Document, bytes, str]:
    redacted = False
    for pieces in requests:
        for piece in pieces or ():
            if piece.credentials:
                censor.learn(piece.credentials)
                censor.in_fields = True
            redacted |= piece.redacted
    encoded = packing.encode(bare)
    if censor.in_fields or censor.may_change(encoded):
        bare = Document.of(censored(bare.whole(), censor))
        encoded = packing.encode(bare)
    return bare, encoded, "redacted" if redacted or censor.matches else "full"


def _reply_text(exchange: Exchange) -> str:
    parts = []
    for attempt in exchange.attempts:
        parts.append(attempt.text)
        for ruling in attempt.rulings:
            parts += (ruling.call.name, ruling.call.arguments)
        if attempt.status and attempt.status >= 400:
            parts.append(attempt.reply[:_ERROR_TEXT_BYTES].decode(errors="replace"))
    if exchange.failure:
        parts.append(exchange.failure.message)
    return "\n".join(parts)


def new_text(draft: Draft, new_pieces: set[Piece]) -> str:
    """What this exchange adds: the reply, the input since the model last spoke, and messages never seen before."""
    parts = [draft.reply_text]
    answered = False
    for piece in reversed(draft.requests[0] or ()):
        answered = answered or piece.role == "assistant"
        if piece in new_pieces or not (answered or piece.role == "system"):
            new_pieces.discard(piece)
            parts.append(piece.text)
    return "\n".join(filter(None, parts))
