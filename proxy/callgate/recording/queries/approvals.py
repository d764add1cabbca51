"""Approvals: those that wait, those that have ended, and those of some exchanges."""

import time
from collections.abc import Sequence

from callgate.core.approvals import Approval
from callgate.recording.approvals import table
from callgate.recording.columns import AnyOf, all_of
from callgate.recording.store import Store

_IS_PENDING = "status = 'pending' and expires_at > ?"
# One whose time is up has expired, whether or not a proxy is running to say so.
_ENDED_STATUS = "(case status when 'pending' then 'expired' else status end)"
_IDS_PER_QUERY = 200


def count_pending(store: Store) -> int:
    return int(store.value(f"select count(*) from approvals where {_IS_PENDING}", [time.time()]))


def list_approvals(
    store: Store,
    status: AnyOf[str] = None,
    *,
    pending_limit: int | None = None,
    ended_limit: int | None = None,
    real: bool = False,
) -> tuple[list[Approval], list[Approval]]:
    """Those that are pending, the oldest first, and those that have ended, the latest first.

    The `real` questions of the pending ones, which `redact` and `record` have not touched, are for whoever answers.
    """
    now = time.time()

    def listed(where: str, status_column: str, order: str, limit: int | None) -> list[Approval]:
        test, params = all_of({f"{status_column} = ?": status})
        sql = f"{where} and {test or 'true'} order by {order}, a.id" + ("" if limit is None else f" limit {limit:d}")
        return table.select(store.rows, sql, [now, *params], now, real=real)

    pending = listed(_IS_PENDING, "status", "asked_at", pending_limit)
    ended = listed(f"not ({_IS_PENDING})", _ENDED_STATUS, "coalesce(answered_at, expires_at) desc", ended_limit)
    ended_ids = {approval.id for approval in ended}  # one may have been answered between the two queries
    return [approval for approval in pending if approval.id not in ended_ids], ended


def approvals_of(store: Store, exchange_ids: Sequence[str]) -> dict[str, list[Approval]]:
    """By exchange, the approvals that it asked for or whose answer it collected."""
    found: dict[str, list[Approval]] = {exchange_id: [] for exchange_id in exchange_ids}
    for start in range(0, len(exchange_ids), _IDS_PER_QUERY):
        ids = exchange_ids[start : start + _IDS_PER_QUERY]
        marks = ", ".join("?" * len(ids))
        where = f"exchange_id in ({marks}) or collected_by in ({marks}) order by asked_at"
        for approval in table.select(store.rows, where, [*ids, *ids], time.time()):
            for exchange_id in {approval.exchange_id, approval.collected_by or ""}.intersection(ids):
                found[exchange_id].append(approval)
    return found
