"""Wires a proxy's approvals to its metrics, its log and the webhook."""

import logging
from typing import TYPE_CHECKING

from callgate.core.approvals import Approval
from callgate.server.metrics import Metrics
from callgate.upstreams import ConnectionSettings

if TYPE_CHECKING:
    from callgate.upstreams.webhook import Webhook

log = logging.getLogger("callgate")


class ApprovalReporter:
    """Tells people and Prometheus what the approval queue sees."""

    def __init__(self, metrics: Metrics, connection: ConnectionSettings) -> None:
        self._metrics = metrics
        self._connection = connection
        self._webhook: Webhook | None = None

    def on_asked(self, approval: Approval, notify_url_env: str | None) -> None:
        self._metrics.count("asks_total", "operator", "asked", approval.agent)
        log.info("approval %s is waiting for an operator; `callgate approvals ls` shows it", approval.id)
        if notify_url_env:
            from callgate.upstreams.webhook import Webhook

            self._webhook = self._webhook or Webhook(self._connection)
            self._webhook.announce(approval, notify_url_env)

    def on_ended(self, whom: str, status: str, wait_s: float, agent: str) -> None:
        self._metrics.observe_answer(whom, status, wait_s, agent)

    def on_pending(self, count: int) -> None:
        self._metrics.set("approvals_pending", count)

    async def close(self) -> None:
        if self._webhook:
            await self._webhook.close()
