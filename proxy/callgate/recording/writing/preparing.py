"""Prepares exchanges for the tables: censors, splits and compresses them before the write lock is taken."""

from collections.abc import Sequence
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.exchanges import Exchange, PolicyStamp
from callgate.core.linking import Links
from callgate.dialects import DIALECTS
from callgate.recording import packing, users
from callgate.recording.columns import name
from callgate.recording.packing import CompactExchange
from callgate.recording.privacy import credentials
from callgate.recording.privacy.bodies import may_be_stream
from callgate.recording.privacy.censor import Censor
from callgate.recording.privacy.kept import censored, kept_content
from callgate.recording.records import (
    StoredExchange,
    to_stored,
)
from callgate.recording.writing.conversations import links_of
from callgate.recording.writing.rows import Rows, rows_of
from callgate.recording.writing.segments import Segment
from callgate.recording.writing.setups import Fingerprinted, SetupCache
from callgate.recording.writing.splitter import SegmentCache

_ERROR_TEXT_BYTES = 2000
_GROUP_OVERHEAD_BYTES = 400

_Requests: TypeAlias = list[list[Segment] | None]  # the client's, then each attempt's


class _Kept(Struct, frozen=True, gc=False):
    """An exchange as its policy lets it be stored."""

    exchange: StoredExchange
    encoded: bytes
    form: str  # `full`, `redacted` or `metadata`


class PreparedExchange(Struct, frozen=True, gc=False):
    """An exchange that is censored, compressed and cut into rows: all the work on it that needs no lock is done."""

    id: str
    conversation_id: str  # empty unless it was named
    started_at: float
    duration_ms: float
    links: Links
    rows: Rows
    requests: _Requests
    document: bytes
    own_text: str  # to be searched, besides the request: the reply and the trace id
    policy: tuple[str, str] | None  # its id and content, in the first exchange that the preparer sees under it


class ExchangePreparer:
    """Turns exchanges into rows. It caches the ids of stored segments, so replace it after a rollback or a prune."""

    def __init__(self, own_credentials: Sequence[str]) -> None:
        self._own_credentials = own_credentials
        self.groups: dict[tuple[int, ...], int] = {}
        self._splitters: dict[tuple[str | None, str, tuple[str, ...]], tuple[SegmentCache, SetupCache]] = {}
        self.policies: set[str] = set()  # whose content an exchange has taken along

    @property
    def size_bytes(self) -> int:
        return sum(one.size_bytes for one, _ in self._splitters.values()) + len(self.groups) * _GROUP_OVERHEAD_BYTES

    def shed(self) -> None:
        """Only while no exchange waits to be written."""
        for splitter, _ in self._splitters.values():
            splitter.shed()

    def prepare(self, compacts: Sequence[CompactExchange[Exchange]], keys: Sequence[bytes]) -> list[PreparedExchange]:
        """Each step is taken for all the exchanges in a row, which takes a third less time than one after another."""
        exchanges = [one.exchange for one in compacts]
        own = self._own_credentials
        censors = [Censor(one.policy.redact, key, own) for one, key in zip(exchanges, keys, strict=True)]
        cleared = list(map(_without_credentials, list(map(to_stored, exchanges)), censors))
        requests = list(map(self._split, exchanges, censors, keys))
        setups = list(map(self._setup, exchanges, requests, keys))
        end_users = list(map(_end_users, exchanges, setups, censors, keys))
        links = list(map(links_of, compacts, [one[0] or [] for one in requests], keys))
        kept = list(map(_kept, compacts, cleared, requests, censors))
        rows = [rows_of(one.exchange, one.form, end_users[at], setups[at]) for at, one in enumerate(kept)]
        documents = [packing.compress(one.encoded) for one in kept]
        return [
            PreparedExchange(
                one.id,
                name(one.conversation_id) if one.conversation_id else "",
                one.started_at,
                one.duration_ms,
                links[at],
                rows[at],
                requests[at] if one.policy.record == "full" else [None] * len(requests[at]),
                documents[at],
                _own_text(kept[at]),
                self._new_policy(one.policy, keys[at]),
            )
            for at, one in enumerate(exchanges)
        ]

    def _new_policy(self, policy: PolicyStamp, key: bytes) -> tuple[str, str] | None:
        if policy.id in self.policies:
            return None
        self.policies.add(policy.id)
        content = kept_content(policy, Censor(policy.redact, key))
        return (policy.id, content) if content else None

    def _caches(self, exchange: Exchange, key: bytes) -> tuple[SegmentCache, SetupCache]:
        scope = (exchange.dialect, exchange.policy.record, exchange.policy.redact)
        if scope not in self._splitters:
            dialect = DIALECTS.get(exchange.dialect or "")
            layout = dialect.layout if dialect else None
            self._splitters[scope] = SegmentCache(layout), SetupCache(layout, key)
        return self._splitters[scope]

    def _split(self, exchange: Exchange, censor: Censor, key: bytes) -> _Requests:
        splitter, used = self._caches(exchange, key)[0], censor if exchange.policy.record == "full" else None
        requests: _Requests = [splitter.split(exchange.request.body, used)]
        for attempt in exchange.attempts:
            requests.append(None if attempt.request is None else splitter.split(attempt.request, used))
        return requests

    def _setup(self, exchange: Exchange, requests: _Requests, key: bytes) -> Fingerprinted:
        return self._caches(exchange, key)[1].read(requests[0] or [])


def _end_users(exchange: Exchange, setup: Fingerprinted, censor: Censor, key: bytes) -> list[str]:
    is_hidden, found = exchange.policy.record != "full" or setup.is_frame_redacted, []
    for given in setup.end_users:
        kept = censor.text(given)
        found.append(users.hashed(given, key) if key and (is_hidden or kept != given) else users.in_clear(kept))
    return found


def _without_credentials(exchange: StoredExchange, censor: Censor) -> StoredExchange:
    """Takes out the request bodies, and the credentials of headers and the query, which the censor learns."""
    found: list[str] = []
    request = exchange.request
    sent, query = credentials.from_headers(request.headers, found), credentials.from_query(request.query, found)
    if not exchange.dialect:
        found += (one for attempt in exchange.attempts for one in credentials.in_reply(attempt.reply))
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


def _kept(sent: CompactExchange[Exchange], exchange: StoredExchange, requests: _Requests, censor: Censor) -> _Kept:
    if exchange.policy.record != "full":
        exchange = censored(exchange, censor, metadata_only=True)
        return _Kept(exchange, packing.encode(CompactExchange(exchange, (0, 0, 0), sent.shares_headers)), "metadata")
    redacted = False
    for segments in requests:
        for segment in segments or ():
            if segment.redacted:
                redacted = True
            if segment.credentials:
                censor.learn(segment.credentials)
                censor.in_fields = True
    stored = CompactExchange(exchange, sent.shared, sent.shares_headers)
    is_spread = censor.patterns.pairs and _may_spread_values(stored)
    if censor.in_fields or is_spread or censor.may_change(encoded := packing.encode(stored)):
        stored = packing.compact(censored(stored.expanded(), censor))
        encoded = packing.encode(stored)
    return _Kept(stored.exchange, encoded, "redacted" if redacted or censor.matches else "full")


def _may_spread_values(stored: CompactExchange[StoredExchange]) -> bool:
    """Whether a value may lie in pieces: in a stream's events, or on both sides of where a reply's copy was cut."""
    exchange = stored.exchange
    if exchange.reply and stored.shared[2]:
        return True
    return may_be_stream(exchange.reply) or any(may_be_stream(attempt.reply) for attempt in exchange.attempts)


def _own_text(kept: _Kept) -> str:
    exchange = kept.exchange
    if kept.form == "metadata":
        return exchange.trace_id or ""
    parts = []
    for attempt in exchange.attempts:
        parts.append(attempt.text)
        for ruling in attempt.rulings:
            parts += (ruling.call.name, ruling.call.arguments)
        if attempt.status and attempt.status >= 400:
            parts.append(attempt.reply[:_ERROR_TEXT_BYTES].decode(errors="replace"))
    if exchange.failure:
        parts.append(exchange.failure.message)
    return "\n".join(filter(None, [*parts, exchange.trace_id]))


def new_text(exchange: PreparedExchange, new_segments: set[Segment]) -> str:
    """What this exchange adds: the reply, the input since the model last spoke, and messages never seen before."""
    parts = [exchange.own_text]
    answered = False
    for segment in reversed(exchange.requests[0] or ()):
        answered = answered or segment.role == "assistant"
        if segment in new_segments or not (answered or segment.role == "system"):
            new_segments.discard(segment)
            parts.append(segment.text)
    return "\n".join(filter(None, parts))
