"""Call markup in a reply's text: always worth a finding, and under `leaked_calls: extract` perhaps calls."""

import hashlib

from msgspec.structs import replace

from callgate.core import strictjson
from callgate.core.calls import Call, canonical_arguments
from callgate.core.markup import Leak, find_calls
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.verdicts import Finding
from callgate.guard.policy import Policy
from callgate.guard.proposal import tool_policy_for

# The one length that every provider accepts.
_ID_CHARS = 9


def in_reasoning(request: Request, reply: Reply) -> Leak | None:
    """Markup in the reasoning of a reply with no text. It is never extracted: the model may have changed its mind."""
    if reply.reasoning and request.tools and not reply.text.strip():
        return find_calls(reply.reasoning, request.tools)
    return None


def advice(leak: Leak, part: str = "text") -> Finding:
    names = strictjson.cut(strictjson.well_formed(", ".join(dict.fromkeys(call.name for call in leak.calls))))
    what = f"a call to {names}" if names else "a call that cannot be read"
    return Finding("leaked_call", "", f"the {part} holds {leak.family} markup for {what}", enforced=False)


def extract(policy: Policy, request: Request, reply: Reply, leak: Leak, now: float) -> tuple[Call, ...] | None:
    """The calls to add, or None if the text must stay as it is.

    Text can quote a page or a message that someone else wrote, so it never becomes a call to a protected tool.
    """
    if policy.leaked_calls != "extract" or policy.mode == "observe" or request.tool_choice.allowed == frozenset():
        return None
    if reply.truncated or reply.error or not leak.complete:
        return None
    if any(tool_policy_for(policy, request, call, request.tool_for(call)).protected for call in leak.calls):
        return None
    # A server that parsed the markup may also have left it in the text.
    made = {_meaning(call) for call in reply.calls}
    seed = f"{reply.id!a} {now} {len(request.history)}"
    fresh = [_placed(call, request) for call in leak.calls if _meaning(call) not in made]
    return tuple(replace(call, id=_invented_id(f"{seed} {index}")) for index, call in enumerate(fresh))


def _placed(call: Call, request: Request) -> Call:
    tool = request.tool_for(call)
    return replace(call, name=tool.name, namespace=tool.namespace) if tool and tool.name != "*" else call


def _meaning(call: Call) -> tuple[str, str]:
    return call.name, canonical_arguments(call.arguments)


def _invented_id(seed: str) -> str:
    return hashlib.sha256(seed.encode()).hexdigest()[:_ID_CHARS]
