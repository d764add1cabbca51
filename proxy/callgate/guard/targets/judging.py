"""Holds one call's targets, and the links in its other arguments, against their origins."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from msgspec.structs import replace

from callgate.core.schemas import pointer
from callgate.core.schemas.shape import members
from callgate.core.strictjson import cut, quote
from callgate.core.verdicts import Finding, OriginKind
from callgate.guard.checks.grounding import values_at
from callgate.guard.policy import PolicyEntry, TargetLimits
from callgate.guard.proposal import CheckContext, Proposal, unknown_history
from callgate.guard.targets.origins import Origins, Sources, weakest_of
from callgate.guard.targets.telling import tell
from callgate.guard.targets.trust import is_of_kind
from callgate.guard.targets.values import Target, as_text, links_in, parts_of

_Where: TypeAlias = tuple[str | int, ...]
_Found: TypeAlias = tuple[_Where, str | float]

_STEPS_PER_VALUE = 5
_CHARS_PER_STEP = 50


def findings(proposal: Proposal, entry: PolicyEntry, limits: TargetLimits) -> Iterator[Finding]:
    context = proposal.context
    origins = _origins(context)
    if context.history.known and not origins.has_results:
        return
    context.budget.spend(proposal.size * _STEPS_PER_VALUE + len(proposal.call.arguments) // _CHARS_PER_STEP)
    for where, target, sources, verb in _unvouched(proposal, entry, limits, origins):
        if not context.history.known:
            yield unknown_history("targets", entry.enforced)
            return
        redact = context.policy.stamp.redact
        origin, clause = tell(target, origins, sources, context.request.history, redact, context.budget)
        message = f"{cut(pointer(where))} {verb} {quote(target.written)}, which {clause}"
        finding = entry.finding("untrusted_target", pointer(where), message, value=quote(target.written))
        yield replace(finding, origin=origin)


def origin_of(context: CheckContext, value: Any) -> OriginKind:
    """A rule's `origin(VALUE)`. Of a list or an object, it is the weakest origin of all that it holds."""
    origins = _origins(context)
    return weakest_of([origins.of_value(each, Sources()) for _, each in values_at(value, ())])


def _unvouched(
    proposal: Proposal, entry: PolicyEntry, limits: TargetLimits, origins: Origins
) -> Iterator[tuple[_Where, Target, Sources, str]]:
    def is_trusted(target: Target) -> bool:
        proposal.context.budget.spend(len(limits.trusted))
        return any(pattern.matches(target) for pattern in limits.trusted)

    sources = Sources(limits.sources, observing=not entry.enforced)
    targets = dict.fromkeys(_targets(proposal.value, limits))
    for where, value in targets:
        parts = parts_of(value)
        failing = [part for part in dict.fromkeys(parts) if not (is_trusted(part) or origins.vouches(part, sources))]
        if failing and not (len(parts) > 1 and origins.vouches(as_text(value), sources)):
            yield from ((where, part, sources, "is" if len(parts) == 1 else "holds") for part in failing)
    for path in limits.new_paths:
        for where, value in values_at(proposal.value, path.split(".")):
            for part in parts_of(value):
                if not is_trusted(part) and (origins.is_copied(part, sources) or not proposal.context.history.known):
                    yield where, part, sources, "is"
    if not (limits.paths or limits.kinds):  # a new file may well keep the links of what it sums up
        return
    # What another entry takes for a target is that entry's to judge, with its own trusted targets.
    for other in proposal.tool_policy.entries:
        if other.targets and other.enforced and other is not entry:
            targets |= dict.fromkeys(_targets(proposal.value, other.targets))
    sources = replace(sources, only=None)
    for where, value in values_at(proposal.value, ()):
        if isinstance(value, str) and (where, value) not in targets:
            for link in {link.key: link for link in links_in(value)}.values():
                # With turns missing, a link that is found nowhere may have stood in one of them.
                failing_kinds = ("prose",) if proposal.context.history.known else ("prose", "none")
                if not is_trusted(link) and origins.of(link, sources) in failing_kinds:
                    yield where, link, sources, "links to"


def _targets(arguments: Any, limits: TargetLimits) -> Iterator[_Found]:
    for path in limits.paths:
        found = list(values_at(arguments, path.split(".")))
        yield from found
        # In `{"bo@corp.example": "write"}` it is the key that says whom.
        keys = ((where[: at + 1], key) for where, _ in found for at, key in enumerate(where) if at)
        yield from ((where, key) for where, key in keys if isinstance(key, str) and is_of_kind(key, ("address",)))
    if limits.kinds:
        yield from _of_kinds(arguments, limits, (), "")


def _of_kinds(value: Any, limits: TargetLimits, where: _Where, name: str) -> Iterator[_Found]:
    if isinstance(value, dict | list):
        for key, item in members(value):
            if where and isinstance(key, str) and is_of_kind(key, limits.kinds):
                yield (*where, key), key
            yield from _of_kinds(item, limits, (*where, key), key if isinstance(key, str) else name)
    elif type(value) in (str, int) and is_of_kind(value, limits.kinds, name):
        yield where, value


def _origins(context: CheckContext) -> Origins:
    if Origins not in context.memo:
        context.memo[Origins] = Origins(context.policy, context.request.history, context.history, context.budget)
    origins: Origins = context.memo[Origins]
    return origins
