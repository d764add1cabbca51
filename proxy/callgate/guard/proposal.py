"""What a check is given: one call, and the reply and request that it stands in."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from callgate.core import schemas, strictjson
from callgate.core.calls import Call, Tool
from callgate.core.requests import Request
from callgate.core.verdicts import Finding
from callgate.guard.names import MODEL_PREFIX, names_of
from callgate.guard.past import Past
from callgate.guard.policy import Policy, Terms

# Parsing either much holds the event loop for a tenth of a second or so.
MAX_ARGUMENT_CHARS = 16_000_000
MAX_ARGUMENT_VALUES = 500_000


class Setting(Struct, frozen=True):
    """Shared by all calls of one reply."""

    policy: Policy
    request: Request
    now: float
    past: Past
    budget: schemas.Budget
    memo: dict[object, Any]  # for a check's own use, under a key of its own


class Proposal(Struct, frozen=True):
    setting: Setting
    call: Call
    tool: Tool | None
    terms: Terms
    size: int  # at most how many values the arguments hold
    value: Any = None  # the arguments, parsed
    unreadable: Finding | None = None  # why there is no value

    @property
    def offered_schema(self) -> schemas.Schema | None:
        return schemas.compiled(self.tool.schema) if self.tool and self.tool.schema else None


Check: TypeAlias = Callable[[Proposal], Iterable[Finding]]


def propose(setting: Setting, call: Call, terms: Terms | None = None) -> Proposal:
    tool = setting.request.tool_for(call)
    terms = terms or terms_for(setting.policy, setting.request, call, tool)
    text = call.arguments
    size = 1 + text.count(",") + text.count("[") + text.count("{")
    if len(text) > MAX_ARGUMENT_CHARS or size > MAX_ARGUMENT_VALUES:
        return Proposal(setting, call, tool, terms, size, None, doubt("the arguments are too large to check"))
    try:
        value = strictjson.loads(text, setting.policy.max_depth) if text.strip() else None
    except strictjson.MalformedError as error:
        return Proposal(setting, call, tool, terms, size, None, _malformed(text, f"are not valid JSON: {error}"))
    if value is None or isinstance(value, dict):
        return Proposal(setting, call, tool, terms, size, value or {})
    return Proposal(setting, call, tool, terms, size, value, _malformed(text, "must be one JSON object"))


def terms_for(policy: Policy, request: Request, call: Call, tool: Tool | None) -> Terms:
    if tool is None and "." in call.name:
        tool = request.tool_for(unprefixed(call))
    return policy.terms(names_of(call, tool))


def unprefixed(call: Call) -> Call:
    return replace(call, name=call.name.removeprefix(MODEL_PREFIX))


def doubt(reason: str, *, enforced: bool = True, rule: str = "") -> Finding:
    """Stops a call only if it is `enforced` and the tool is protected."""
    return Finding("cannot_check", "", reason, rule, enforced=enforced)


def unknown_history(check: str, enforced: bool, rule: str = "") -> Finding:
    return doubt(f"{check} needs earlier turns, which are unknown, pruned or redacted", enforced=enforced, rule=rule)


def _malformed(text: str, problem: str) -> Finding:
    return Finding("malformed_arguments", "", f"the arguments {problem}", value=strictjson.quote(text[:400]))
