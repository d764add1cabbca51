"""For the dialects whose reply is an ordered list of items: editing the list, and ending its stream.

Providers sign reasoning together with what follows it, so the order of items never changes. In a stream that means
that whatever comes after a call is held with it.
"""

from collections.abc import Callable, Sequence
from itertools import filterfalse
from typing import TypeAlias

from callgate.core.calls import Call, CallKind
from callgate.core.replies import Reply
from callgate.dialects.documents import Object, runnable
from callgate.dialects.streams import Outbox

Predicate: TypeAlias = Callable[[Object], bool]


def with_calls(
    items: Sequence[Object],
    calls: Sequence[Call],
    kind_of: Callable[[Object], CallKind | None],
    write: Callable[[Call, Object], Object],
) -> list[Object]:
    """The items with these calls. Each takes the place of the item that it was read from, and new ones come last."""
    by_slot: dict[int | None, list[Call]] = {}
    for call in runnable(calls):
        by_slot.setdefault(call.slot, []).append(call)
    revised, slot = [], 0
    for item in items:
        kind = kind_of(item)
        revised += [item] if kind in (None, "hosted") else [write(call, item) for call in by_slot.get(slot, ())]
        slot += kind is not None
    return revised + [write(call, {}) for call in by_slot.get(None, ())]


def with_text(
    items: Sequence[Object], text_item: Object | None, is_text: Predicate, is_call: Predicate
) -> list[Object]:
    """The items with one text item in place of all: where the first stood, else before the calls."""
    place = next((number for number, item in enumerate(items) if is_text(item) or is_call(item)), len(items))
    return [*items[:place], *([text_item] if text_item else []), *(item for item in items[place:] if not is_text(item))]


def ending_in(items: Sequence[Object], text_item: Object | None, is_text: Predicate) -> list[Object]:
    """The same for a reply that has no calls left. Its text comes last, where clients look for the answer."""
    return [*filterfalse(is_text, items), *([text_item] if text_item else [])]


def unwritten(
    reply: Reply,
    items: Sequence[Object],
    written: Sequence[Object],
    outbox: Outbox,
    *,
    is_text: Predicate,
    is_call: Predicate,
    text_item: Callable[[str], Object],
) -> list[Object]:
    """The items of `reply` that a client which has `written` is still to get."""
    had, kept = {id(item) for item in written}, {id(item) for item in items}
    rest = [item for item in items if id(item) not in had]
    if not outbox.is_later(reply) and all(id(item) in kept for item in written if is_text(item)):
        return rest
    unshown = outbox.unshown(reply)
    return with_text(rest, text_item(unshown) if unshown else None, is_text, is_call)
