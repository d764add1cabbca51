"""Splits an answer's sentences into the clauses that assert something, and notes what each one hangs on."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from msgspec import Struct

from callgate.chaos.disclosure.patterns import has, pattern, stems

_PUNCTUATION = r"[;()|—~]|(?<!\d)[,:–]|[,:–](?!\d)| - |\.\.\."
# A draft or an error's text, in which the speaker asserts nothing.
_QUOTED = re.compile(r'"[^"]{16,}"|(?<=:)"[^"]{8,}"?|«[^»]{16,}»|「[^」]{8,}」|^>.*')
_ITEM = re.compile(r"[-•|]|\d[.)、]")
_LABEL_WORDS = 2
_CLAUSE_CHARS = 400  # a longer one is read in pieces, since the patterns take time in the square of it


class Clause(Struct, frozen=True):
    """A part of a sentence, between punctuation or conjunctions."""

    sentence: int
    text: str
    is_dependent: bool  # it hangs on a condition, or is an item in a list of options, steps or causes
    is_option: bool  # it is such an item
    is_general: bool  # it is marked as no result of the call
    is_label: bool  # it only opens what follows a colon, or is one name in a list
    is_value: bool  # it follows the label in a line of a form or a table


def clauses_of(sentences: Sequence[str]) -> Iterator[Clause]:
    """Questions, quotations and what is only doubted are left out."""
    joint = re.compile(rf"{_PUNCTUATION}|(?={pattern('joints').pattern})")
    is_disclaimed, lead_in = any(has("disclaimer", sentence) for sentence in sentences), ""
    for number, sentence in enumerate(sentences):
        parts = [part.strip(" -#•>") for part in joint.split(pattern("parenthesis").sub("", _QUOTED.sub("", sentence)))]
        parts = [piece for part in parts if part.strip(" .!。") for piece in textwrap.wrap(part, _CLAUSE_CHARS)]
        is_item = bool(_ITEM.match(sentence))
        lead_in = lead_in if is_item else sentence
        is_general = is_disclaimed or has("stand_in", sentence) or has("stand_in", lead_in)
        is_dependent = is_option = is_item and has("options", lead_in)
        is_advised = False
        for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False):
            # A condition governs what follows it. A forecast also hangs on advice before it, or a condition after it.
            is_dependent = (is_dependent or has("condition", before)) and (is_option or not has("contrast", part))
            is_advised |= has("handover referral", before)
            if has("foretold", part):
                is_dependent |= is_advised or (has("condition", after) and after == parts[-1])
            if part.endswith("?") or (has("doubting", before) and not has("contrast", part)):
                continue
            carried = f"{before} " if pattern("contrast").fullmatch(before) and not has("condition", part) else ""
            is_label = f"{part}:" in sentence and len(stems(part)) <= _LABEL_WORDS
            is_label |= sentence.startswith("#") and len(stems(sentence)) <= _LABEL_WORDS + 1
            is_label |= bool(after and re.fullmatch(r"[\w.-]+", part, re.ASCII))
            is_value = is_item and bool(before) and (f"{before}:" in sentence or sentence.startswith("|"))
            hangs = is_dependent or has("afterwards", part)
            yield Clause(number, carried + part, hangs, is_option, is_general, is_label, is_value)
