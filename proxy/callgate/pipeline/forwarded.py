"""Routes that are passed on and recorded, but not judged."""

from callgate.core.errors import client_error
from callgate.dialects import DIALECTS
from callgate.guard.policy import Policy
from callgate.pipeline.attempts import UpstreamAttempt
from callgate.pipeline.ledger import Ledger, refusal_of
from callgate.pipeline.routes import is_free_of_calls
from callgate.pipeline.settings import Dependencies


def pass_side_door(ledger: Ledger, policy: Policy, reason: str) -> None:
    """Whatever could carry a call past the guard is refused, or else marked. It is never silently unguarded."""
    if policy.restrictive and policy.mode == "enforce":
        raise client_error("unguarded_route", f"refused, because the policy protects tools and {reason}")
    ledger.unchecked = True


async def play_other_route(ledger: Ledger, policy: Policy, parts: Dependencies) -> None:
    http = ledger.incoming.http
    if not is_free_of_calls(http.method, http.path):
        pass_side_door(ledger, policy, f"{http.method} {http.path[:200]} could carry calls that are not judged")
    asking = await forward(ledger, parts)
    if asking.succeeded:
        handovers = (dialect.hand_over_route(http, asking.body) for dialect in DIALECTS.values())
        ledger.handover = next(filter(None, handovers), None)


async def forward(ledger: Ledger, parts: Dependencies) -> UpstreamAttempt:
    async with UpstreamAttempt(parts, ledger, ledger.incoming.http.body) as asking:
        ledger.failure = refusal_of(asking.status)
        await asking.pass_on()
    return asking
