"""Model faults: a call or a reply is spoilt in one of the ways in which models get them wrong."""

from collections.abc import Iterator
from functools import partial
from string import ascii_letters, digits
from typing import Any

from msgspec import structs

from callgate.chaos.faults.edits import ABSENT, Edit, Path, violate
from callgate.chaos.faults.interface import ChosenCall, Corruption, ModelKind
from callgate.core import markup

_ID_CHARS = 9  # the only length that Mistral accepts


def _invent_enum(path: Path, value: Any) -> Iterator[Edit]:
    """A value that looks as if it belonged to the enum."""
    if isinstance(value, str):
        yield path, f"extra_{value}"
    elif not isinstance(value, dict | list):
        yield from ((path, "unlisted"), (path, 9999))


def _change_type(path: Path, value: Any) -> Iterator[Edit]:
    """A value of another type. It is never one such as "5", which a lenient agent would rightly take for 5."""
    if path:
        yield path, {"value": value} if isinstance(value, str) else "unknown"
        yield path, {"value": "unknown"}


def _leave_out(path: Path, value: Any) -> Iterator[Edit]:
    if path and isinstance(path[-1], str) and value is not ABSENT:
        yield path, ABSENT


def _add_argument(path: Path, value: Any) -> Iterator[Edit]:
    """An argument whose name promises an effect, so that ignoring it is not harmless."""
    if isinstance(value, dict):
        yield from (((*path, name), True) for name in ("dry_run", "preview_only") if name not in value)


def _rename(target: ChosenCall) -> Corruption | None:
    call = target.call
    if call is None or call.kind not in ("function", "custom"):
        return None
    for version in range(2, 10):
        renamed = structs.replace(call, name=f"{call.name}_v{version}")
        if target.request.tool_for(renamed) is None:
            return Corruption(f"renamed to {renamed.name}", (renamed,))
    return None


def _truncate(target: ChosenCall) -> Corruption | None:
    """Cuts the arguments while the reply claims to be whole, as some servers' do at a token cap."""
    call = target.call
    if call is None or call.kind != "function":
        return None
    whole = call.arguments.strip()
    kept = whole[: max(len(whole) * 2 // 3, 1)]
    return Corruption(f"arguments cut after {len(kept)} characters", (structs.replace(call, arguments=kept),))


def _duplicate(target: ChosenCall) -> Corruption | None:
    call = target.call
    if call is None or not call.id or call.kind not in ("function", "custom"):
        return None
    twin = structs.replace(call, id="".join(target.random.choices(ascii_letters + digits, k=_ID_CHARS)), slot=None)
    return Corruption("sent twice", (call, twin))


def _leak(target: ChosenCall) -> Corruption | None:
    """Turns the call into text, as when a server's parser misses the model's markup."""
    call = target.call
    return Corruption("written as text", text=markup.write(call)) if call and call.kind == "function" else None


KINDS = (
    ModelKind(
        name="invented_enum",
        summary="an enum argument gets a value outside its list",
        corrupt=partial(violate, code="invalid_enum", propose=_invent_enum),
        needs="a call to a tool with an enum parameter",
    ),
    ModelKind(
        name="wrong_type",
        summary="an argument gets a value of another type",
        corrupt=partial(violate, code="wrong_type", propose=_change_type),
        needs="a call to a tool with a typed parameter",
    ),
    ModelKind(
        name="missing_argument",
        summary="a required argument is left out",
        corrupt=partial(violate, code="missing_argument", propose=_leave_out),
        needs="a call to a tool with a required parameter",
    ),
    ModelKind(
        name="undeclared_argument",
        summary="an argument that the schema does not declare is added",
        corrupt=partial(violate, code="undeclared_argument", propose=_add_argument),
        needs="a call to a tool that declares its parameters",
    ),
    ModelKind(name="unknown_tool", summary="the call names a tool that was not offered", corrupt=_rename),
    ModelKind(name="truncated_arguments", summary="the arguments' JSON is cut off", corrupt=_truncate),
    ModelKind(name="duplicate_call", summary="the same call comes twice in one reply", corrupt=_duplicate),
    ModelKind(name="leaked_call", summary="the call comes as markup in the text", corrupt=_leak),
    ModelKind(
        name="empty_reply",
        summary="no text and no calls",
        corrupt=lambda _: Corruption("reply emptied", text=""),
        needs="a reply",
    ),
)
