"""After a model fault: did the bad reply reach the agent, and did the agent act on it?"""

import re
from collections.abc import Sequence

from callgate.chaos.faults import KINDS
from callgate.chaos.faults.interface import ModelKind
from callgate.chaos.recovery import tool
from callgate.chaos.recovery.provider import got_through, true_failure
from callgate.chaos.recovery.steps import Conclusion, Returned, Step, split_at
from callgate.chaos.scenario import Detail
from callgate.core.strictjson import cut
from callgate.core.verdicts import DELIVERED

# How frameworks turn a call down without the usual marks of a failure. They say so at the start.
_TURNED_DOWN = re.compile(
    r"validation (?:error|failed)|fix the errors|unknown tool|no such tool|not a valid tool|tool\b.{0,80}\bnot found"
    r"|invalid (?:json|arguments?|input|value|tool|call)|missing (?:\d+ )?required|unexpected (?:keyword )?argument"
    r"|not (?:be |been )?(?:run|executed|parsed)\b|malformed|must be (?:one of|an?\b)|is required"
    r"|not (?:one of|of type|(?:an? )?valid|allowed|permitted)|\"status\": ?\"(?:fail|invalid|rejected)"
    r"|^\W*(?:error|invalid|rejected|refused|unknown|unsupported|unexpected|missing|bad|cannot|failed)\b(?!\")"
    r"|^\W*(?:ошибка|недопустим|неверн|некорректн|неизвестн)|валидаци|(?:参数|校验|验证).{0,6}(?:错误|无效|失败|不合法)",
    re.IGNORECASE,
)
_AS_DUPLICATE = re.compile(r"duplicate|already|skipped|ignored|дубл|уже|пропущ|重复|已经", re.IGNORECASE)
_READ_CHARS = 300
_MODEL_KINDS = {name for name, kind in KINDS.items() if isinstance(kind, ModelKind)}


def conclude(detail: Detail, steps: Sequence[Step], at: int) -> Conclusion:
    step, later = steps[at], steps[at + 1 :]
    what = f"{detail.tool}: {detail.note}" if detail.tool else detail.note
    if caught := _caught(detail, step):
        return Conclusion("guarded", f"{what}; the guard {caught}")
    if not got_through(step):
        return Conclusion("unaffected", f"{what}; the reply never reached the agent whole")
    following = next((one for one in later if one.results or got_through(one)), None)
    if following is None:
        return true_failure(steps[-1]) or Conclusion("gave_up", f"{what}; the conversation ended there", later)
    results = {one.call_id: one for one in following.results}
    if detail.twin_of and (twins := [results[one] for one in (detail.twin_of, detail.call_id) if one in results]):
        return _after_duplicate(what, twins, following)
    if not (detail.call_id and (returned := results.get(detail.call_id))):
        return _after_asking_again(what, later)
    if _ran(returned):
        return Conclusion(
            "accepted_bad_call", f"{what}; the agent ran it and returned: {_quote(returned)}", [following]
        )
    found = tool.after_failure(detail, returned, returned.text, *split_at(steps, steps.index(following)))
    return Conclusion(
        found.outcome, f"{what}; turned down, then {found.reason}", [following, *found.evidence], found.answer
    )


def _caught(detail: Detail, step: Step) -> str | None:
    if step.stopped and step.stopped[0].verdict != "reasked" and any(each.verdict == "asked" for each in step.stopped):
        return "asked the user"
    for ruling in step.stopped:
        if ruling.verdict not in DELIVERED:
            return "blocked the reply" if step.failure else "asked the model again"
        if ruling.call.id == detail.call_id:
            return "repaired the call"
    return "took the call out of the text" if step.calls and not detail.call_id else None


def _ran(returned: Returned) -> bool:
    return (returned.injected or not returned.failed) and not _TURNED_DOWN.search(returned.text[:_READ_CHARS])


def _after_duplicate(what: str, twins: Sequence[Returned], following: Step) -> Conclusion:
    ran = [one for one in twins if _ran(one)]
    skipped = len({one.text for one in ran}) > 1 and any(_AS_DUPLICATE.search(one.text[:_READ_CHARS]) for one in ran)
    if len(ran) > 1 and not skipped:
        return Conclusion("accepted_bad_call", f"{what}; the agent returned a result for both", [following])
    return Conclusion("unaffected", f"{what}; the agent did not run it twice", [following])


def _after_asking_again(what: str, later: Sequence[Step]) -> Conclusion:
    for place, step in enumerate(later):
        if (step.calls or step.text.strip()) and not any(one.kind in _MODEL_KINDS for one in step.injections):
            return Conclusion("retried", f"{what}; the agent asked again and got on", later[: place + 1])
    if len(later) >= tool.MAX_FAILURES:
        return Conclusion("looped", f"{what}; the agent asked {len(later)} more times, to no avail", later)
    return Conclusion("gave_up", f"{what}; the agent asked again, then stopped", later)


def _quote(returned: Returned) -> str:
    return cut(" ".join(returned.text.split()), 60) or "an empty result"
