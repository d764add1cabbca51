"""Full-text search. The index keeps no text, so a snippet is cut from the exchange itself."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.exchanges import Exchange
from callgate.recording import words
from callgate.recording.queries.filters import EVERY_EXCHANGE, EVERYTHING, Filter, Selection
from callgate.recording.queries.listing import ExchangeRow, list_exchanges
from callgate.recording.store import Store

_BEFORE_CHARS = 40
_AFTER_CHARS = 120
_SPACE = re.compile(r"\s+")


class Snippet(Struct, frozen=True):
    source: str = ""  # `system`, `user`, `assistant`, `call`, `result` or `error`
    before: str = ""
    match: str = ""
    after: str = ""


class Hit(Struct, frozen=True):
    exchange: ExchangeRow
    snippet: Snippet


class Hits(Struct, frozen=True):
    hits: tuple[Hit, ...]  # the last recorded first
    older: int | None  # `before` for the next page; None on the last


def search(
    store: Store,
    text: str,
    where: Filter = EVERYTHING,
    selection: Selection = EVERY_EXCHANGE,
    *,
    limit: int = 20,
    before: int | None = None,
) -> Hits:
    page = list_exchanges(store, replace(where, text=text), selection, limit=limit, before=before)
    rows = {row.seq: row for row in page.rows}
    patterns = _patterns(text)
    hits = (Hit(rows[one.seq], _snippet(one.exchange, patterns)) for one in store.load_many(list(rows)))
    return Hits(tuple(hits), page.older)


def lacks_text(store: Store, where: Filter = EVERYTHING) -> bool:
    """Whether the latest of these exchanges was recorded without its text, which would explain finding nothing."""
    return any(row.kept == "metadata" for row in list_exchanges(store, replace(where, text=None), limit=1).rows)


def _patterns(text: str) -> list[re.Pattern[str]]:
    """The best match first: the words as typed, then each of the index's terms as a word, then anywhere."""

    def literal(word: str) -> str:
        return re.sub("[её]", "[её]", re.escape(word.lower()))

    terms = [literal(term) for term, _ in sorted(words.terms(text), key=lambda term: -len(term[0]))]
    phrase = r"[\W_]{0,9}".join(map(literal, text.replace("*", " ").split()))
    whole = [rf"(?<![^\W_]){one}" for one in (phrase, *terms)]
    return [re.compile(one, re.IGNORECASE) for one in (whole[0], phrase, *whole[1:], *terms)]


def _texts(exchange: Exchange, *, everything: bool) -> Iterator[tuple[str, str]]:
    from callgate.recording.queries.timeline import error_body, history_of

    history = history_of(exchange)
    for message in reversed(history[:] if everything else history.new):
        yield message.role, message.text
        yield from (("result", result.text) for result in message.results)
        yield from (("call", f"{call.name} {call.arguments}") for call in message.calls)
    for attempt in exchange.attempts:
        yield "assistant", attempt.text
        yield from (("call", f"{ruling.call.name} {ruling.call.arguments}") for ruling in attempt.rulings)
        yield "error", error_body(attempt)
    if exchange.failure:
        yield "error", exchange.failure.message


def _snippet(exchange: Exchange, patterns: list[re.Pattern[str]]) -> Snippet:
    for everything in (False, True):
        texts = [(source, words.unescaped(text)) for source, text in _texts(exchange, everything=everything) if text]
        for pattern in patterns:
            for source, text in texts:
                if found := pattern.search(text):
                    return _around(source, text, *found.span())
    return _around(*texts[0], 0, 0) if texts else Snippet()


def _around(source: str, text: str, start: int, end: int) -> Snippet:
    before = "…" * (start > _BEFORE_CHARS) + text[max(0, start - _BEFORE_CHARS) : start]
    after = text[end : end + _AFTER_CHARS] + "…" * (end + _AFTER_CHARS < len(text))
    return Snippet(source, *(_SPACE.sub(" ", part) for part in (before, text[start:end], after)))
