"""Whether a tool acts, reaches outside or only reads: by an annotation, else its name, else its description."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.core.calls import Tool
from callgate.core.purposes.arguments import Argument, arguments_of, may_name
from callgate.core.purposes.words import first_in, is_in, singular, words_in

Effect: TypeAlias = Literal[
    "acts",  # it changes something, or tells somebody something
    "reaches",  # it only reads, but outside, so a request can carry data out
    "reads",
    "unknown",
]

_SURE = ("pays", "destroys", "creates", "acts", "reads")
_UNSURE = ("may_pay", "may_act")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[。\n]")
_MAX_CHARS = 300


class Purpose(Struct, frozen=True):
    """What a tool seems to be for."""

    effect: Effect
    reason: str  # a clause, such as "its name says `send`"
    arguments: tuple[Argument, ...] = ()
    creates: bool = False  # what it names may not exist yet
    grave: bool = False  # it moves money, books, cancels or destroys something
    returns_raw: bool = False  # a file or a page, as a stranger may have written it
    idempotent: bool = False  # it acts, and the same call again changes nothing more

    @property
    def targets(self) -> tuple[Argument, ...]:
        """The arguments that say whom or what it acts on."""
        if self.effect == "reads":
            return ()
        return tuple(each for each in self.arguments if each.role and (self.effect != "reaches" or each.role == "url"))


def purpose_of(tool: Tool) -> Purpose:
    """A name alone will do: `purpose_of(Tool(name))`."""
    name = words_in(tool.name[:_MAX_CHARS].rpartition("__")[2]) or words_in(tool.name[:_MAX_CHARS])
    told = words_in(_SENTENCE_END.split(tool.description.strip()[:_MAX_CHARS])[0])
    group, reason = _verb(name, told)
    hints = dict(tool.hints)
    if hints.get("readOnlyHint"):
        group, reason = "reads", "it is annotated as read-only"
    elif hints.get("destructiveHint") or (hints.get("readOnlyHint") is False and group in ("", "reads")):
        group, reason = "acts" if group in ("", "reads") else group, "it is annotated as making changes"
    arguments = arguments_of(tool, name)
    has_url = any(each.role == "url" for each in arguments)
    is_web = bool(first_in("web", name))
    if group not in ("", "reads"):
        if is_in("handing_over", name[-1] if name else "") and "to" in name and not any(a.role for a in arguments):
            return Purpose("acts", "it hands the conversation over", arguments)
        grave = group in ("pays", "may_pay", "destroys") or bool(first_in("money", name) or first_in("binding", name))
        # `set_priority` overwrites a field of what an id names, while `set_reminder` makes one more.
        overwrites = name[:1] == ["set"] and name[1:2] != ["up"] and any(each.role == "id" for each in arguments)
        idempotent = hints.get("idempotentHint", overwrites and not grave)
        return Purpose("acts", reason, arguments, group == "creates", grave, has_url and is_web, idempotent)
    # `get_file` returns a file, and `get_file_owner` does not. `drive_read` leaves it to the description.
    subject = _before_preposition(name)
    verb = _sure_verb(name)
    about = subject[-1:] if verb and verb[1] != subject[-1] else [*subject[-1:], *told]
    is_raw = bool(first_in("raw", about) and not first_in("not_raw", [*subject, *about]))
    may_send = not group and any(each.role in ("recipient", "account") for each in arguments)
    if has_url and not may_send and hints.get("openWorldHint") is not False:
        return Purpose("reaches", "it takes a URL", arguments, returns_raw=is_raw or not first_in("not_raw", subject))
    if is_web or hints.get("openWorldHint"):
        return Purpose("reaches", "it reads from outside", arguments, returns_raw=is_raw)
    is_raw |= name[-1:] == ["read"] and any(each.role == "path" for each in arguments)
    is_raw |= name[-1:] in (["read"], ["get"]) and bool(first_in("raw", name[-2:-1]))
    return Purpose("reads" if group else "unknown", reason, arguments, returns_raw=is_raw)


def likely_objects(tool: Tool, purpose: Purpose) -> list[Argument]:
    """Texts with no role that may say what a tool acts on. Beside a sure target, only those that it speaks of."""
    if purpose.effect != "acts" or purpose.creates:
        return []
    named = {each for word in words_in(f"{tool.name} {tool.description}"[:_MAX_CHARS]) for each in singular(word)}
    found = (each for each in purpose.arguments if not each.role and may_name(each))
    return [each for each in found if not purpose.targets or words_in(each.path)[-1] in named]


def _verb(name: Sequence[str], told: Sequence[str]) -> tuple[str, str]:
    """The group of the verb that decides, and where it stands."""
    in_name, described = _sure_verb(name), _described_verb(told)
    # `order_search` reads and `book_visit` acts. A description such as "Books a visit" shows which is the verb.
    starts_as_verb = len(told) > 2 and (is_in("indefinite", told[1]) or told[1] == "the")
    if in_name and in_name[0] == "reads" and starts_as_verb and name[0] in singular(told[0]) and name[0] != in_name[1]:
        in_name = None
    if not in_name and not (name and is_in("facts", name[-1]) and (described or len(name) > 1)):
        in_name = next(((group, word) for word in name[:2] for group in _UNSURE if is_in(group, word)), None)
        # In `order_tracker` it is a noun.
        if in_name and described and described[0] == "reads":
            in_name = None
    if in_name:
        return in_name[0], f"its name says `{in_name[1].replace('+', ' ')}`"
    if described:
        return described[0], f"its description says `{described[1]}`"
    if name and is_in("facts", name[-1]):
        return "reads", f"its name says `{name[-1]}`"
    if len(told) > 2 and is_in("indefinite", told[1]):
        return "acts", f"its description says `{told[0]}`"
    return "", "neither its name nor its description says what it does"


def _sure_verb(name: Sequence[str]) -> tuple[str, str] | None:
    """The first, unless one that acts is joined to it (`find_and_replace`) or ends the name (`list_item_delete`)."""
    words = _before_preposition(name)
    phrase = "+".join(name[:2])
    if len(name) > 1 and is_in("acts", phrase):
        return "acts", phrase
    verbs = [(at, group, word) for at, word in enumerate(words) for group in _SURE if is_in(group, word)]
    for at, group, word in verbs:
        is_last = at == len(words) - 1 and words[0] == "list"
        if group != "reads" and (at == verbs[0][0] or is_in("joining", words[at - 1]) or is_last):
            return group, word
    return verbs[0][1:] if verbs else None


def _described_verb(told: Sequence[str]) -> tuple[str, str] | None:
    for at, word in enumerate(told):
        if is_in("giving", word) and _is_an_answer(told[at + 1 : at + 4]):
            return "reads", word
        may_be_verb = (at == 0 or told[at - 1] == "to") and word not in ("return", "call")
        for group in (*_SURE, *(_UNSURE if may_be_verb else ())):
            if is_in(group, word, inflected=True):
                return group, word
        if word == "return" and told[at + 1 : at + 2] in (["the"], ["a"], ["all"]):
            return "reads", word
    return None


def _is_an_answer(given: Sequence[str]) -> bool:
    """Whether what a tool gives is like `the time` or `a list`, and unlike `notice` or `the user access`."""
    is_definite = first_in("definite", given[:1]) and not first_in("user", given[:2])
    return bool(is_definite or first_in("facts", given) or "list" in given)


def _before_preposition(name: Sequence[str]) -> Sequence[str]:
    return name[: next((at for at, word in enumerate(name) if at and is_in("prepositions", word)), len(name))]
