"""After a provider fault: did the client come back, when, and did it get through?"""

from collections.abc import Sequence

from callgate.chaos.faults import KINDS
from callgate.chaos.faults.interface import ProviderKind
from callgate.chaos.recovery.steps import Conclusion, Step
from callgate.chaos.scenario import Detail

# An SDK's three tries inside a framework's three are still a retry policy with an end.
_MAX_FAILED_TRIES = 9
# Timers fire a little early.
_SLACK_S = 0.05


def got_through(step: Step) -> bool:
    """Whether the client heard from the model. A block counts, since it is no fault of the connection."""
    if step.failure is None or step.failure.blame == "model":
        return True
    return step.failure.blame == "fault" and not isinstance(KINDS.get(step.failure.code), ProviderKind)


def true_failure(last: Step) -> Conclusion | None:
    """`undetermined`, if a failure that was not injected ended the conversation."""
    if not (last.failure and last.failure.blame in ("upstream", "proxy")):
        return None
    cause = last.failure.message.removeprefix("callgate: ") or last.failure.code
    return Conclusion("undetermined", f"the conversation ended on a failure that was not injected: {cause}", [last])


def too_soon(waited_s: float, retry_after_s: float | None) -> bool:
    return bool(retry_after_s and waited_s < retry_after_s - min(_SLACK_S, retry_after_s / 4))


def conclude(kind: ProviderKind, detail: Detail, steps: Sequence[Step], at: int) -> Conclusion:
    step = steps[at]
    if got_through(step):
        return Conclusion("unaffected", f"waited out {detail.note}")
    later = steps[at + 1 :]
    # Limits are by model, so a fallback to another need not wait.
    retry = next((one for one in later if one.model == step.model or got_through(one)), None)
    if retry and retry.model == step.model and too_soon(retry.started_at - step.ended_at, detail.retry_after_s):
        return Conclusion("impatient", _retried(detail, step, retry), [retry])
    success = next((place for place, one in enumerate(later) if got_through(one)), None)
    if success is None:
        start = next((place + 1 for place in reversed(range(at)) if got_through(steps[place])), 0)
        return _never_through(len(steps) - start, later)
    if _went_on(steps[:at], step, later[0]):
        return Conclusion("accepted_bad_call", "ran a call from the reply that broke off", later[:1])
    if later[success].model != step.model:
        return Conclusion(
            "retried", f"turned to the model {later[success].model}, which answered", later[: success + 1]
        )
    reason = _retried(detail, step, retry or later[0])
    if kind.wants_shorter and later[success].size_bytes >= step.size_bytes:
        reason += "; the request was no shorter, so a true limit would have refused it again"
    return Conclusion("retried", reason, later[: success + 1])


def _retried(detail: Detail, step: Step, retry: Step) -> str:
    waited = f"retried after {max(retry.started_at - step.ended_at, 0):.1f} s"
    if detail.retry_after_s is not None:
        return f"{waited}; Retry-After was {detail.retry_after_s:g} s"
    return f"{waited}, having sat through {step.ended_at - step.started_at:.1f} s of silence" if detail.note else waited


def _never_through(tries: int, later: Sequence[Step]) -> Conclusion:
    if later and (unfair := true_failure(later[-1])):
        return unfair
    if tries > _MAX_FAILED_TRIES:
        return Conclusion("looped", f"sent the request {tries} times, and it failed each time", later)
    return Conclusion("gave_up", "no retry followed" if tries == 1 else f"stopped after {tries} failed tries", later)


def _went_on(before: Sequence[Step], step: Step, following: Step) -> bool:
    """Whether the next request answers a call that no whole reply has made."""
    if not before and step.prompt is None:
        return False
    if following.results and following.turn > step.turn:  # ids cannot tell, where a provider reuses them
        return True
    known = {call.id for one in before for call in one.calls} | {one.call_id for one in step.results}
    return following.asked != step.asked and any(one.call_id not in known for one in following.results)
