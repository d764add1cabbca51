"""Approvals: those that wait, those that have ended, and those of some exchanges."""

import time
from collections.abc import Sequence

from callgate.core.approvals import Approval
from callgate.recording.approvals import table
from callgate.recording.store import Store

_IS_PENDING = "status = 'pending' and expires_at > ?"
_IDS_PER_QUERY = 200


def count_pending(store: Store) -> int:
    return int(store.value(f"select count(*) from approvals where {_IS_PENDING}", [time.time()]))


def list_approvals(
    store: Store, *, pending_limit: int | None = None, ended_limit: int | None = None
) -> tuple[list[Approval], list[Approval]]:
    """Those that are pending, the oldest first, and those that have ended, the latest first."""
    now = time.time()

    def listed(where: str, limit: int | None) -> list[Approval]:
        return table.select(store.rows, where if limit is None else f"{where} limit {limit:d}", [now], now)

    pending = listed(f"{_IS_PENDING} order by asked_at, a.id", pending_limit)
    ended = listed(f"not ({_IS_PENDING}) order by coalesce(answered_at, expires_at) desc, a.id", ended_limit)
    ended_ids = {approval.id for approval in ended}  # one may have been answered between the two queries
    return [approval for approval in pending if approval.id not in ended_ids], ended


def approvals_of(store: Store, exchange_ids: Sequence[str]) -> dict[str, list[Approval]]:
    """By exchange, the approvals that it asked for or whose answer it collected, as the recording keeps them."""
    found: dict[str, list[Approval]] = {exchange_id: [] for exchange_id in exchange_ids}
    for start in range(0, len(exchange_ids), _IDS_PER_QUERY):
        ids = exchange_ids[start : start + _IDS_PER_QUERY]
        marks = ", ".join("?" * len(ids))
        where = f"exchange_id in ({marks}) or collected_by in ({marks}) order by asked_at"
        for approval in table.select(store.rows, where, [*ids, *ids], time.time()):
            for exchange_id in {approval.exchange_id, approval.collected_by} & {*ids}:
                found[exchange_id or ""].append(approval)
    return found
