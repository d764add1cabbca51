"""Lets a streamed reply's text through, short of whatever might be call markup."""

import re

from callgate.core.markup.families import OPENINGS
from callgate.core.markup.starts import starts_as_calls

_OPENING = re.compile("|".join(map(re.escape, OPENINGS)))
_PARTIAL = re.compile(
    "(?:" + "|".join(re.escape(opening[:length]) for opening in OPENINGS for length in range(1, len(opening))) + r")\Z"
)
_LONGEST = max(map(len, OPENINGS))


class Sieve:
    """What it has let through is always a prefix of the text, both with its markup and without.

    From the first opening on it keeps everything, since only the whole reply shows what is markup. White space waits
    for the next word, because the space before markup goes with it.
    """

    def __init__(self) -> None:
        self._head: str | None = ""  # the start, without white space, while the whole reply may yet be calls
        self._waiting: list[str] = []
        self._partial = ""
        self._shut = False

    def __call__(self, piece: str) -> str:
        if self._shut:
            return ""
        if self._head is not None:
            self._head += "".join(piece.split())
            self._waiting.append(piece)
            if (is_calls := starts_as_calls(self._head)) is not False:
                self._shut = bool(is_calls)
                return ""
            piece, self._waiting, self._head = "".join(self._waiting), [], None
        return self._sift(self._partial + piece)

    def _sift(self, text: str) -> str:
        opening = _OPENING.search(text)
        self._shut = opening is not None
        held = opening or _PARTIAL.search(text, max(0, len(text) - _LONGEST))
        clear, self._partial = (text[: held.start()], text[held.start() :]) if held else (text, "")
        words = clear.rstrip()
        if not words:
            self._waiting.append(clear)
            return ""
        shown = "".join(self._waiting) + words
        self._waiting = [clear[len(words) :]]
        return shown
