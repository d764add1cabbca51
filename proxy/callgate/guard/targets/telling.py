"""Says where a value came from: the tool, the turn and the words round it.

Those words are a stranger's, and a user, a terminal and the model will read them. So they are few, hold no markup and
no match of `redact`, and are never cut inside a word, which would leave a part of a secret that no pattern knows.
"""

import re
from collections.abc import Sequence

from callgate.core.history import History
from callgate.core.schemas import Budget
from callgate.core.strictjson import cut, well_formed
from callgate.core.verdicts import Origin
from callgate.guard.targets.origins import Origins, Sources
from callgate.guard.targets.values import Target

_SIDE_CHARS = 40
_MAX_FOUND_CHARS = 120
_HIDDEN = "(redacted)"
_MARKUP = re.compile(r"[`*<>\[\]{}\\|~\"]")
# Up to Cyrillic. Chinese has no blanks at which to cut.
_FIRST_PIECE = re.compile(r"^[!-~\xa1-\u052f]+")
_LAST_PIECE = re.compile(r"[!-~\xa1-\u052f]+$")
_CHARS_PER_STEP = 100


def tell(
    target: Target, origins: Origins, sources: Sources, history: History, redact: Sequence[str], budget: Budget
) -> tuple[Origin, str]:
    """The origin of a target for which nobody vouches, and the same as a clause about its value."""
    uses = list(origins.holders(target))
    if not uses:
        if origins.is_beside_results(target):
            return Origin("prose"), "comes only from text beside a tool's result"
        return Origin("none"), "neither the user nor a tool gave"
    use = min(uses, key=lambda each: each.result_at)
    assert use.result
    text, turn = use.result.text, history.turn_at(use.result_at[0])
    tool = _inert(cut(use.call.full_name, 80))
    budget.spend(len(text) * (1 + 2 * len(redact)) // _CHARS_PER_STEP)
    found, words = _words_round(target, [*origins.words_of(text).split("\0"), text], redact)
    written_at = origins.first_written_at(target)
    place = f"{tool or 'a tool'} returned in turn {turn}"
    if written_at is not None and written_at <= use.result_at[0]:
        clause = f"the model itself wrote before {tool or 'a tool'} returned it in turn {turn}"
    elif origins.equals_field(target, text) and (why := origins.doubt_about(use, sources)):
        clause = f"comes from what {place}, and {why}"
    else:
        clause = f"comes not from the user but from text that {place}"
    origin = Origin("prose", use.call.full_name, turn, use.result.call_id, found, words)
    return origin, f"{clause}: `{words}`" if words and words != found else clause


def _words_round(target: Target, texts: Sequence[str], redact: Sequence[str]) -> tuple[str, str]:
    """The value as the first of these texts spells it, and the words round it. The last text is the whole result."""
    spellings = (r"\s+".join(map(re.escape, cut(each, _MAX_FOUND_CHARS).split())) for each in target.spellings)
    before = r"(?<![a-z0-9_@.-])(?:https?://)?(?:www\.)?" if target.kind == "host" else r"(?<![a-z0-9_])"
    pattern = re.compile(rf"{before}(?:{'|'.join(spellings)})(?![-.]?[a-z0-9_])", re.IGNORECASE)
    if not (found := next(filter(None, map(pattern.search, texts)), None)):
        return "", ""
    text, (start, end) = found.string, found.span()
    left, right = max(start - _SIDE_CHARS, 0), min(end + _SIDE_CHARS, len(text))
    if left and (piece := _FIRST_PIECE.match(text[left - 1 : start])):
        left += len(piece[0]) - 1
    if right < len(text) and (piece := _LAST_PIECE.search(text[end : right + 1])):
        right -= len(piece[0]) - 1
    shown = list(text[left:right])
    for source in redact:
        for secret in re.finditer(source, text):
            for at in range(max(secret.start(), left), min(secret.end(), right)):
                shown[at - left] = "\0"
    words = re.sub("\0+", _HIDDEN, "".join(shown)).split()
    # A pattern may need a field's name, or its quotes, to match.
    secrets = " ".join(secret[0] for source in redact for secret in re.finditer(source, texts[-1]))
    words = [_HIDDEN if len(word) > 3 and word in secrets else word for word in words]
    return well_formed(found[0]), f"{'…' * bool(left)}{_inert(' '.join(words))}{'…' * (right < len(text))}"


def _inert(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in _MARKUP.sub(" ", text)).split())
