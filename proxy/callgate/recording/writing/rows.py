"""Turns an exchange into what the tables hold. Values are in the order of the columns in `schema.py`."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.calls import qualified
from callgate.core.exchanges import Exchange, PolicyStamp, Trial
from callgate.core.linking import Links
from callgate.dialects import DIALECTS
from callgate.recording import packing, users
from callgate.recording.columns import count, name, storable
from callgate.recording.engines.interface import Engine, Row
from callgate.recording.packing import CompactExchange
from callgate.recording.privacy import credentials
from callgate.recording.privacy.bodies import may_be_stream
from callgate.recording.privacy.censor import Censor
from callgate.recording.privacy.kept import censored, kept_content
from callgate.recording.records import (
    StoredAttempt,
    StoredExchange,
    StoredFinding,
    StoredReview,
    StoredRuling,
    to_stored,
)
from callgate.recording.writing.conversations import links_of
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


class Rows(Struct, frozen=True, gc=False):
    """One exchange's rows. Each lacks its leading keys, which are given out under the lock."""

    exchange: Row
    attempts: list[Row]
    calls: list[Row]
    findings: list[tuple[int | None, Row]]  # each with its call's place in `calls`
    placed: list[tuple[str, Row]]  # rows of other tables that have a position already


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
        rows = list(map(_rows_of, kept, end_users, setups))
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


class Tables:
    """A batch's rows with their keys, by table."""

    def __init__(self, last_call: int) -> None:
        self.last_call = last_call
        self.rows: defaultdict[str, list[Row]] = defaultdict(list)

    def add(self, rows: Rows, seq: int, conversation_id: str, turn: int) -> None:
        tables, first_call, key = self.rows, self.last_call + 1, (seq,)
        tables["exchanges"].append((seq, conversation_id, turn, *rows.exchange))
        for row in rows.attempts:
            tables["attempt_rows"].append(key + row)
        for row in rows.calls:
            self.last_call += 1
            tables["call_rows"].append((self.last_call, seq, *row))
        for position, (call, row) in enumerate(rows.findings):
            tables["finding_rows"].append((seq, position, None if call is None else first_call + call, *row))
        for table, row in rows.placed:
            tables[table].append(key + row)

    def insert(self, engine: Engine) -> None:
        for table, rows in self.rows.items():
            engine.insert(table, rows)


def _rows_of(kept: _Kept, end_users: Sequence[str], setup: Fingerprinted) -> Rows:
    exchange, end_user = kept.exchange, end_users[0] if end_users else None
    rows = Rows((*_exchange(exchange, kept.form), *_costs(exchange), end_user), [], [], [], [])
    reviews: list[Row] = []
    if setup.prompt or setup.tools:
        rows.placed.append(("fingerprint_rows", (setup.prompt, setup.tools)))
    for alias in enumerate(end_users[1:]):
        rows.placed.append(("user_alias_rows", alias))
    for attempt in exchange.attempts:
        rows.attempts.append(_attempt(attempt))
        for ruling in attempt.rulings:
            final = ruling.repaired or ruling.call
            tool = name(qualified(final.namespace, final.name))
            for finding in ruling.findings:
                rows.findings.append((len(rows.calls), _finding(tool, attempt, finding)))
            rows.calls.append(_call(tool, attempt, ruling, with_arguments=kept.form != "metadata"))
        for finding in attempt.findings:
            rows.findings.append((None, _finding(None, attempt, finding)))
        for review in attempt.reviews:
            reviews.append(_review(attempt, review))
    for position, review_row in enumerate(reviews):
        rows.placed.append(("review_rows", (position, *review_row)))
    for position, result in enumerate(exchange.results):
        row: Row = (position, name(result.tool), name(result.call_id), int(result.failed), int(result.injected))
        rows.placed.append(("result_rows", row))
    for position, fault in enumerate(exchange.injections):
        row = (position, name(fault.scenario), fault.kind, storable(fault.detail), None, None, None)
        rows.placed.append(("fault_rows", row))
    return rows


def _exchange(exchange: StoredExchange, kept: str) -> Row:
    policy, failure = exchange.policy, exchange.failure
    return (
        exchange.id,
        exchange.started_at,
        exchange.run and name(exchange.run),
        exchange.dialect,
        name(exchange.model),
        exchange.status,
        exchange.duration_ms,
        exchange.overhead_ms,
        int(exchange.streamed),
        int(exchange.unchecked),
        exchange.request.method,
        name(exchange.request.path),
        policy.id,
        policy.name,
        policy.mode,
        kept,
        failure and failure.blame,
        failure and name(failure.code),
        failure and storable(failure.message),
        exchange.agent,
        exchange.trace_id,
    )


def _costs(exchange: StoredExchange) -> Row:
    """The whole, and the parts of it that are re-asks and reviews. If any of them is unknown, all are."""
    first = reasks = reviews = 0.0
    for attempt in exchange.attempts:
        if attempt.cost_usd is None:
            return None, None, None
        first, reasks = (first, reasks + attempt.cost_usd) if attempt.number > 1 else (attempt.cost_usd, reasks)
        for review in attempt.reviews:
            if review.cost_usd is None:
                return None, None, None
            reviews += review.cost_usd
    return first + reasks + reviews, reasks, reviews


def _attempt(attempt: StoredAttempt) -> Row:
    usage = attempt.usage
    compactions = [one for one in usage.iterations if one.kind == "compaction"]
    return (
        attempt.number,
        attempt.status,
        attempt.duration_ms,
        attempt.first_token_ms,
        count(usage.input_tokens),
        count(usage.output_tokens),
        count(usage.reasoning_tokens),
        int(attempt.injected),
        attempt.failure and name(attempt.failure.code),
        name(attempt.model) or None,
        count(usage.cached_tokens),
        count(usage.cache_write_tokens),
        count(sum(one.input_tokens for one in compactions)) if compactions else 0,
        count(sum(one.output_tokens for one in compactions)) if compactions else 0,
        attempt.cost_usd,
    )


def _call(tool: str, attempt: StoredAttempt, ruling: StoredRuling, *, with_arguments: bool) -> Row:
    return (
        attempt.number,
        tool,
        ruling.verdict,
        ruling.call.kind,
        int(ruling.sensitive),
        int(attempt.injected),
        name(ruling.call.id),
        storable(ruling.call.arguments) if with_arguments else None,
        storable(ruling.repaired.arguments) if with_arguments and ruling.repaired else None,
    )


def _finding(tool: str | None, attempt: StoredAttempt, finding: StoredFinding) -> Row:
    return (
        attempt.number,
        tool,
        finding.code,
        storable(finding.path),
        name(finding.rule),
        int(finding.enforced),
        int(attempt.injected),
        storable(finding.value),
        storable(finding.message),
    )


def _review(attempt: StoredAttempt, review: StoredReview) -> Row:
    ruling, usage = attempt.rulings[review.call], review.usage
    call = ruling.repaired or ruling.call
    return (
        attempt.number,
        name(qualified(call.namespace, call.name)),
        name(call.id),
        name(review.rule),
        name(review.model),
        review.outcome,
        storable(review.reason),
        review.duration_ms,
        count(usage.input_tokens),
        count(usage.output_tokens),
        count(usage.reasoning_tokens),
        count(usage.cached_tokens),
        review.cost_usd,
    )


def write_trials(engine: Engine, trials: list[Trial]) -> None:
    """A trial that is recorded again replaces itself."""
    rows = {_trial_key(trial): trial for trial in trials}
    engine.run_many(
        "delete from trials where run = ? and conversation_id = ? and suite = ? and case_id = ? and number = ?",
        list(rows),
    )
    engine.insert("trials", [(*key[:4], *_trial_values(trial)) for key, trial in rows.items()])


def _trial_key(trial: Trial) -> Row:
    return name(trial.run), name(trial.conversation_id), name(trial.suite), name(trial.case), trial.number


def _trial_values(trial: Trial) -> Row:
    return (
        trial.level,
        trial.number,
        name(trial.language),
        name(trial.model),
        trial.temperature,
        int(trial.guard),
        None if trial.passed is None else int(trial.passed),
        storable(trial.reason),
        time.time(),
    )
