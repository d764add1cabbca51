"""Shortens names for a narrow column, so that they can still be told apart.

Real names share long starts and ends (`mcp__github_enterprise__list_issues`, `us.anthropic.claude-3-5-haiku-…`), so a
name keeps the words at which it parts from the others, and then as much of the rest as fits.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from rich.cells import cell_len, set_cell_size

_WORD = re.compile(r"[^\W_]{1,12}[\W_]*|[\W_]+")
_STAMP = re.compile(r"\d{6}")  # a date or a time, which says less than a word of its length


def shortened(names: Iterable[str], room: int) -> dict[str, str]:
    """Each name's short form. No two are alike, so they take more than `room` where they must."""
    words = {name: tuple(_WORD.findall(name)) for name in names}
    long = {name: each for name, each in words.items() if cell_len(name) > room}
    starts = Counter(each[:end] for each in words.values() for end in range(len(each) + 1)) if long else Counter()
    while True:
        forms = {name: name for name in words} | {name: _form(each, starts, room) for name, each in long.items()}
        if len(set(forms.values())) == len(forms):
            return forms
        room += 1 + room // 8


def _form(words: tuple[str, ...], starts: Counter[tuple[str, ...]], room: int) -> str:
    """`starts` counts the names that start with each run of words."""
    if cell_len(whole := "".join(words)) <= room:
        return whole
    places = range(len(words))[::-1]
    partings = [at for at in places if starts[words[:at]] > starts[words[: at + 1]]]
    last = partings[0] if partings else len(words)
    rest = sorted(places, key=lambda at: (bool(_STAMP.match(words[at])), abs(at - last - 0.25)))
    kept: set[int] = set()
    for at in (*partings, *rest):
        if cell_len(_joined(words, kept | {at})) <= room:
            kept.add(at)
        elif at not in partings and not _STAMP.match(words[at]):
            break
    return _joined(words, kept) if kept else set_cell_size(whole, room - 1) + "…"


def _joined(words: tuple[str, ...], kept: set[int]) -> str:
    runs = groupby(range(len(words)), kept.__contains__)
    text = "".join("".join(words[at] for at in run) if is_kept else "…" for is_kept, run in runs)
    return re.sub(r"[-_.:/]+…", "…", text)
