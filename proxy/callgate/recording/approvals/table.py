"""Reads and changes the tables of approvals.

`approvals` holds only what the policy lets the recording keep. The rest is in `approval_holds` for as long as it is
needed: the real question until it is answered, and the held reply until a client has collected the answer or the time
is up. Each change is made under the recording's write lock, which is why the first answer stands and one client
collects it.
"""

import os
import time
from collections.abc import Callable, Sequence
from typing import TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from callgate.core.approvals import Approval, AskedCall, Question, QueueError, Status
from callgate.core.errors import UserError
from callgate.core.strictjson import dumps, quote
from callgate.recording.columns import name, storable
from callgate.recording.engines.interface import Engine, Params, Row, rows_among
from callgate.recording.privacy.censor import Censor, configured_key

MAX_PENDING = 2000  # for each agent; every proxy reads a row for each, several times a second
MAX_HELD_BYTES = 256 << 20
MAX_REASON_CHARS = 2000
# A yes in the last moment still reaches a client that is waiting.
COLLECTING_S = 2.0
_LOCK_WAIT_S = 3.0

_COLUMNS = (
    "a.id, whom, exchange_id, agent, asked_at, expires_at, calls, last_words, status, answered_at,"
    " answered_by, answer_reason, collected_by"
)
_HOLDS = "approval_holds h join approvals a on a.id = h.id"

Rows: TypeAlias = Callable[[str, Params], list[Row]]


class Hold(Struct, frozen=True, gc=False):
    """What a proxy polls of an approval whose reply is still held."""

    id: str
    retry_key: str
    body_bytes: int
    status: str
    expires_at: float
    collected_by: str | None
    is_counted: int

    def is_due(self, now: float) -> bool:
        """Whether `sweep` has work to do on it."""
        if self.status == "pending":
            return now >= self.expires_at
        return not self.is_counted or now >= self.expires_at + COLLECTING_S


def select(rows: Rows, where: str, params: Params, now: float, *, real: bool = False) -> list[Approval]:
    """The approvals that the SQL after `where` picks. With `real`, those that are pending have their real question."""
    source = (
        "h.question from approvals a left join approval_holds h on h.id = a.id" if real else "null from approvals a"
    )
    return [_approval(row, now) for row in rows(f"select {_COLUMNS}, {source} where {where}", params)]


def _approval(row: Row, now: float) -> Approval:
    approval_id, whom, exchange_id, agent, asked_at, expires_at, calls, last_words, *answer, real = row
    question = Question(msgspec.json.decode(calls, type=tuple[AskedCall, ...]), last_words)
    approval = Approval(approval_id, whom, exchange_id, agent, asked_at, expires_at, question, *answer)
    if approval.status != "pending":
        return approval
    if now >= expires_at:  # whether or not a proxy is running to say so
        return replace(approval, status="expired", answered_at=expires_at)
    return replace(approval, question=msgspec.json.decode(real, type=Question)) if real else approval


def _one(engine: Engine, approval_id: str, now: float) -> Approval | None:
    return next(iter(select(engine.rows, "a.id = ?", [name(approval_id)], now)), None)


def _json(value: object) -> str:
    return storable(dumps(msgspec.to_builtins(value)))


def _insert(engine: Engine, approval: Approval) -> None:
    question, first = approval.question, approval.question.calls[0]
    row = (
        *(approval.id, approval.whom, approval.exchange_id, name(approval.agent), approval.status),
        *(name(first.tool), storable(first.arguments) or None, _json(question.calls), storable(question.last_words)),
        *(approval.asked_at, approval.expires_at, approval.answered_at),
        *(name(approval.answered_by), storable(approval.answer_reason), approval.collected_by),
    )
    engine.insert("approvals", [row])


def add_answered(engine: Engine, approval: Approval) -> None:
    with engine.writing(wait_s=_LOCK_WAIT_S, durable=True):
        _insert(engine, approval)


def add_pending(
    engine: Engine,
    approval: Approval,
    real: Question,
    retry_key: str,
    body_bytes: int,
    reply: bytes,
    redact: Sequence[str] = (),
) -> bytes | None:
    """Adds an approval. If a twin of its request got there first, it adds none and gives the twin's held reply."""
    # Whoever answers has no policy, so its patterns wait beside the real question.
    question = _json({**msgspec.to_builtins(real), "redact": redact}) if redact or real != approval.question else None
    size_bytes = len(reply) + len(question or "")
    with engine.writing(wait_s=_LOCK_WAIT_S, durable=True):
        if twin := held_reply(engine, retry_key):
            return twin
        [(pending, held_bytes)] = engine.rows(
            "select count(*) filter (where status = 'pending' and agent = ?), coalesce(sum(size_bytes), 0)"
            f" from {_HOLDS}",
            [name(approval.agent)],
        )
        if pending >= MAX_PENDING or held_bytes + size_bytes > MAX_HELD_BYTES:
            raise QueueError("too many approvals are waiting for an operator")
        _insert(engine, approval)
        engine.insert("approval_holds", [(approval.id, retry_key, body_bytes, size_bytes, 0, question, reply)])
    return None


def held_reply(engine: Engine, retry_key: str) -> bytes | None:
    """The reply that a retry with this key can still join, encrypted."""
    sql = f"select reply from {_HOLDS} where retry_key = ? and collected_by is null and expires_at > ?"
    return next((bytes(reply) for (reply,) in engine.rows(sql, [retry_key, time.time()])), None)


def holds(engine: Engine) -> list[Hold]:
    sql = f"select h.id, retry_key, body_bytes, status, expires_at, collected_by, is_counted from {_HOLDS}"
    return [Hold(*row) for row in engine.rows(sql)]


def answer(engine: Engine, approval_id: str, status: Status, by: str, reason: str) -> tuple[Approval, bool]:
    """Answers an approval if it is pending. Gives it as it then stands, and whether this answer was the one."""
    if len(reason) > MAX_REASON_CHARS:
        raise UserError(f"the reason is longer than {MAX_REASON_CHARS:,} characters")
    with engine.writing(wait_s=_LOCK_WAIT_S, durable=True):
        now = time.time()
        [(held,)] = engine.rows("select max(question) from approval_holds where id = ?", [name(approval_id)])
        if reason and held and (redact := msgspec.json.decode(held).get("redact")):
            reason = Censor(redact, configured_key() or os.urandom(32)).text(reason)
        is_first = engine.rows(
            "update approvals set status = ?, answered_at = ?, answered_by = ?, answer_reason = ?"
            " where id = ? and status = 'pending' and expires_at > ? returning 1",
            [status, now, name(by), storable(reason), name(approval_id), now],
        )
        if not (approval := _one(engine, approval_id, now)):
            raise UserError(f"no approval has the id {quote(approval_id)}; `callgate approvals ls` lists them")
        had_secrets = _forget_questions(engine, [approval.id])
    if had_secrets:
        engine.flush_deleted()
    return approval, bool(is_first)


def _forget_questions(engine: Engine, ids: Sequence[str]) -> bool:
    sql = "update approval_holds set question = null where question is not null and id in ({}) returning 1"
    return bool(rows_among(engine, sql, ids))


def sweep(engine: Engine) -> list[tuple[str, float, str]]:
    """Expires what is overdue, and drops what is held in vain.

    Gives the status and the wait of each approval that has ended since the last sweep by any proxy.
    """
    with engine.writing(wait_s=_LOCK_WAIT_S):
        now = time.time()
        engine.rows(
            "update approvals set status = 'expired', answered_at = expires_at"
            " where status = 'pending' and expires_at <= ?",
            [now],
        )
        ended = engine.rows(
            f"select a.id, status, coalesce(answered_at, ?) - asked_at, agent from {_HOLDS}"
            " where status <> 'pending' and is_counted = 0",
            [now],
        )
        ids = [row[0] for row in ended]
        had_secrets = _forget_questions(engine, ids)
        rows_among(engine, "update approval_holds set is_counted = 1 where id in ({})", ids)
        over = engine.rows(f"select a.id from {_HOLDS} where expires_at <= ?", [now - COLLECTING_S])
        _drop_holds(engine, [approval_id for (approval_id,) in over])
    if had_secrets:
        engine.flush_deleted()
    return [(status, max(wait_s, 0.0), agent) for _, status, wait_s, agent in ended]


def _drop_holds(engine: Engine, ids: Sequence[str]) -> None:
    for table in ("approval_holds", "approval_waiters"):
        rows_among(engine, f"delete from {table} where id in ({{}})", ids)


def join(engine: Engine, approval_id: str, exchange_id: str, arrived_at: float) -> None:
    """Notes that a client is waiting."""
    with engine.writing(wait_s=_LOCK_WAIT_S):
        engine.rows(
            "insert into approval_waiters select id, ?, ? from approval_holds where id = ? on conflict do nothing",
            [exchange_id, arrived_at, approval_id],
        )


def collect(engine: Engine, approval_id: str, exchange_id: str, arrived_at: float, passing: int) -> Approval | None:
    """Takes the answer for this exchange, unless another has, or more than `passing` newer clients wait for it.

    Gives the approval as it then stands, or None if it has been pruned.
    """
    approval = _one(engine, approval_id, time.time())
    if not approval or approval.status in ("pending", "expired") or approval.collected_by:
        return approval
    with engine.writing(wait_s=_LOCK_WAIT_S, durable=True):
        engine.rows(
            "update approvals set collected_by = ? where id = ? and collected_by is null"
            " and exists (select 1 from approval_holds h where h.id = approvals.id)"
            " and (select count(*) from approval_waiters w where w.id = approvals.id and arrived_at > ?) <= ?",
            [exchange_id, approval_id, arrived_at, passing],
        )
        return _one(engine, approval_id, time.time())


def leave(engine: Engine, approval_id: str, exchange_id: str, *, is_served: bool) -> None:
    """Notes that a client waits no more. An answer that it collected and was not served is there for a retry again."""
    mine = "where id = ? and collected_by = ?"
    with engine.writing(wait_s=_LOCK_WAIT_S):
        engine.rows("delete from approval_waiters where id = ? and exchange_id = ?", [approval_id, exchange_id])
        if not is_served:
            engine.rows(f"update approvals set collected_by = null {mine}", [approval_id, exchange_id])
        elif engine.rows(f"select 1 from approvals {mine}", [approval_id, exchange_id]):
            _drop_holds(engine, [approval_id])


def delete(engine: Engine, where: str, values: Sequence[object]) -> int:
    """Deletes approvals with all that is held for them, in the caller's transaction. `where` is for `rows_among`."""
    ids = [gone for (gone,) in rows_among(engine, f"delete from approvals where {where} returning id", values)]
    _drop_holds(engine, ids)
    return len(ids)
