"""The question that callgate puts to the user: writing it, and knowing it again in a history.

It must read well in a terminal and as Markdown, and it is all that the model has from which to make the call again.
So each argument is exact JSON on a line of its own, and whatever a model wrote stands in a code span, with its
invisible characters as escapes. Histories outlive releases: a change of wording voids the questions that are open.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import Any

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.calls import Call
from callgate.core.verdicts import Finding

# Some three screens. Nobody reads more before saying yes, and a model would not repeat it exactly.
MAX_QUESTION_CHARS = 12_000

_OPENING = "**Your approval is needed.** I have not done this yet:"
_CLOSING = "Reply **yes** and I will do exactly this. Any other reply cancels it."
_TOOL, _WHY = "Call ", "Why I ask: "

# Python calls these printable, but they show nothing: fillers, blanks, joiners and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
# More marks than this on one letter spill over the lines above and below.
_MAX_MARKS = 3
_WORD = re.compile(r"[A-Za-z0-9_.:/-]+")
# Text in which Markdown, HTML, autolinks and emoji codes find nothing to act on.
_PROSE = re.compile(r"(?:[^\W_]|(?<=[^\W_])_(?=[^\W_])|[ ,;'\"()%+=?!/，。-]|[.:](?![^\W\d]|/))*")
_SPAN = r"(?:`[^`]+`|``[^`](?:[^`]|`(?!`))*``)"
_ARGUMENT = re.compile(rf"- ({_SPAN}): ({_SPAN})")
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)


class _Number(str):
    """A JSON number as it was written. A float would round what the user is shown."""


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number)


class ShownCall(Struct, frozen=True):
    """A call as a question lists it."""

    tool: str
    arguments: dict[str, Any]

    @property
    def arguments_text(self) -> str:
        return _json(self.arguments)

    @property
    def key(self) -> tuple[str, str]:
        """Equal for the same call, whatever its spacing, its escapes, the order of its keys or `1.0` for `1`."""
        return self.tool, _json(self.arguments, canonical=True)


def shown(call: Call) -> ShownCall | None:
    """A call whose arguments have passed the guard, as a question lists it. None if it is too long to show."""
    # An escape is at most twelve characters for one that is shown.
    if len(call.arguments) > 12 * MAX_QUESTION_CHARS:
        return None
    return ShownCall(call.full_name, _DECODER.decode(call.arguments.strip() or "{}") or {})


def listed_arguments(arguments: str) -> list[tuple[str, str]]:
    """Each argument's name and value, whole and with nothing invisible. Text that is no JSON object has no name."""
    try:
        strictjson.loads(arguments)  # which refuses a repeated key, whose first value would go unseen
        members = _DECODER.decode(arguments).items()
        return [(name if _WORD.fullmatch(name) else _json(name), _json(value)) for name, value in members]
    except (ValueError, AttributeError, RecursionError):
        return [("", visible(arguments))] if arguments else []


def write_question(calls: Iterable[tuple[ShownCall, Sequence[Finding]]]) -> str:
    """Lists each call with the findings that are the reason to ask."""
    paragraphs = [_OPENING]
    for call, findings in calls:
        paragraphs.append(_describe(call))
        paragraphs += (_WHY + _reason(message) for message in dict.fromkeys(each.message for each in findings))
    return "\n\n".join([*paragraphs, _CLOSING])


def read_question(text: str) -> tuple[str, list[ShownCall]] | None:
    """The text before the question that ends a message, and the calls that it lists.

    Anyone can write such a message, so it counts only if it is just what `write_question` would have written.
    """
    before, opening, rest = text.replace("\r\n", "\n").rstrip().rpartition(f"{_OPENING}\n\n")
    if not (opening and rest.endswith(f"\n\n{_CLOSING}") and len(opening + rest) <= MAX_QUESTION_CHARS):
        return None
    calls: list[ShownCall] = []
    for paragraph in rest.split("\n\n")[:-1]:
        if calls and paragraph.startswith(_WHY) and _is_reason(paragraph.removeprefix(_WHY)):
            continue
        if not (call := _read_call(paragraph)):
            return None
        calls.append(call)
    return before, calls


def _describe(call: ShownCall) -> str:
    lines = [f"- {_name(name)}: {_span(_json(value))}" for name, value in call.arguments.items()]
    return "\n".join([f"{_TOOL}{_name(call.tool)} with{':' if lines else ' no arguments.'}", *lines])


def _read_call(paragraph: str) -> ShownCall | None:
    head, *lines = paragraph.split("\n")
    tool = re.match(f"{_TOOL}({_SPAN})", head)
    arguments = [found for line in lines if (found := _ARGUMENT.fullmatch(line))]
    if not tool:
        return None
    try:
        for found in arguments:
            strictjson.loads(found[2].strip("`"))
        values = {_read_name(found[1]): _DECODER.decode(found[2].strip("`")) for found in arguments}
        call = ShownCall(_read_name(tool[1]), values)
    except ValueError:
        return None
    return call if _describe(call) == paragraph else None


def _name(name: str) -> str:
    return _span(name if _WORD.fullmatch(name) else _json(name))


def _read_name(span: str) -> str:
    name = span.strip("`")
    return json.loads(name) if name.startswith('"') else name


def _reason(message: str) -> str:
    """A finding's message as Markdown: prose if it is plain, and else a code span, since it may quote a model."""
    line = visible(" ".join(message.replace("`", "'").split())) or "the policy says so"
    return line if _PROSE.fullmatch(line) else _span(line)


def _is_reason(text: str) -> bool:
    return text in (_reason(text), _reason(text.strip("`")))


def _span(text: str) -> str:
    """A code span. Only JSON text has backticks here, inside its quotes, and a run of them would end the span."""
    text = re.sub("``+", lambda run: "\\u0060" * len(run[0]), text)
    return f"``{text}``" if "`" in text else f"`{text}`"


def _json(value: Any, *, canonical: bool = False) -> str:
    if isinstance(value, _Number):
        return _canonical_number(value) if canonical else str(value)
    if isinstance(value, list):
        return f"[{', '.join(_json(item, canonical=canonical) for item in value)}]"
    if isinstance(value, dict):
        keys = sorted(value) if canonical else value
        return f"{{{', '.join(f'{_json(key)}: {_json(value[key], canonical=canonical)}' for key in keys)}}}"
    return visible(json.dumps(value, ensure_ascii=False))


def _canonical_number(number: str) -> str:
    try:
        return str(Decimal(number).normalize(_EXACT))
    except ArithmeticError:  # an exponent of twenty digits
        return str(number)


def visible(text: str) -> str:
    """Writes as JSON escapes the characters that show nothing, or that change how others are shown."""
    if text.isascii() and text.isprintable():
        return text
    written, marks = [], 0
    for char in text:
        marks = marks + 1 if unicodedata.category(char) in ("Mn", "Me") else 0
        is_plain = char.isprintable() and marks <= _MAX_MARKS and not _BLANK.match(char)
        written.append(char if is_plain else json.dumps(char)[1:-1])
    return "".join(written)
