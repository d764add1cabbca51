"""What a check is given: one call, and the reply and request that it stands in."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from msgspec import Struct, field
from msgspec.structs import replace

from callgate.core import schemas, strictjson
from callgate.core.calls import Call, Tool
from callgate.core.requests import Request
from callgate.core.reviews import Review
from callgate.core.schemas.costs import CHARS_PER_VALUE
from callgate.core.verdicts import Finding, Ruling
from callgate.guard.history import PolicyHistory
from callgate.guard.names import MODEL_PREFIX, names_of
from callgate.guard.policy import Policy, PolicyEntry, ToolPolicy

# Parsing either much holds the event loop for a tenth of a second or so.
MAX_ARGUMENT_CHARS = 16_000_000
MAX_ARGUMENT_VALUES = 500_000
# Up to here it does not matter that punctuation inside strings is counted too.
_FEW_VALUES = 5000
_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)


class CheckContext(Struct, frozen=True):
    """What the checks of all the calls in one reply share: the request, its history and the work budget."""

    policy: Policy
    request: Request
    now: float
    history: PolicyHistory
    budget: schemas.Budget
    memo: dict[object, Any]  # for a check's own use, under a key of its own
    ruled: list[Ruling]  # the calls before the one in hand
    reviews: Mapping[tuple[int, str], Review] = {}  # by their call's place and their rule
    reviews_due: list[tuple[int, PolicyEntry]] = field(default_factory=list)  # those that `reviews` lacks


class Proposal(Struct, frozen=True):
    """One call as the checks see it, with its parsed arguments, its tool and the policy for that tool."""

    context: CheckContext
    call: Call
    tool: Tool | None
    tool_policy: ToolPolicy
    size: int  # roughly how many values the arguments hold, with long text counted as several
    value: Any = None  # the arguments, parsed
    unreadable: Finding | None = None  # why there is no value

    @property
    def offered_schema(self) -> schemas.Schema | None:
        return schemas.compiled(self.tool.schema, self.context.budget) if self.tool and self.tool.schema else None


Check: TypeAlias = Callable[[Proposal], Iterable[Finding]]


def propose(context: CheckContext, call: Call, tool_policy: ToolPolicy | None = None) -> Proposal:
    tool = context.request.tool_for(call)
    tool_policy = tool_policy or tool_policy_for(context.policy, context.request, call, tool)
    text = call.arguments
    size = _values(text)
    if size > _FEW_VALUES and len(text) <= MAX_ARGUMENT_CHARS:
        size = _values(_STRING.sub("", text))
    if len(text) > MAX_ARGUMENT_CHARS or size > MAX_ARGUMENT_VALUES:
        return Proposal(context, call, tool, tool_policy, size, None, doubt("the arguments are too large to check"))
    size += len(text) // CHARS_PER_VALUE
    try:
        value = strictjson.loads(text, context.policy.max_depth) if text.strip() else None
    except strictjson.MalformedError as error:
        return Proposal(context, call, tool, tool_policy, size, None, _malformed(text, f"are not valid JSON: {error}"))
    if value is None or isinstance(value, dict):
        return Proposal(context, call, tool, tool_policy, size, value or {})
    return Proposal(context, call, tool, tool_policy, size, value, _malformed(text, "must be one JSON object"))


def tool_policy_for(policy: Policy, request: Request, call: Call, tool: Tool | None) -> ToolPolicy:
    if tool is None and "." in call.name:
        tool = request.tool_for(unprefixed(call))
    return policy.for_tool(names_of(call, tool))


def unprefixed(call: Call) -> Call:
    return replace(call, name=call.name.removeprefix(MODEL_PREFIX))


def doubt(reason: str, *, enforced: bool = True, rule: str = "") -> Finding:
    """Stops a call only if it is `enforced` and the tool is protected."""
    return Finding("cannot_check", "", reason, rule, enforced=enforced)


def unknown_history(check: str, enforced: bool, rule: str = "") -> Finding:
    return doubt(f"{check} needs earlier turns, which are unknown, pruned or redacted", enforced=enforced, rule=rule)


def _values(text: str) -> int:
    return 1 + text.count(",") + text.count("[") + text.count("{")


def _malformed(text: str, problem: str) -> Finding:
    return Finding("malformed_arguments", "", f"the arguments {problem}", value=strictjson.quote(text[:400]))
