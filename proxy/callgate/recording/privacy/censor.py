"""Rewrites text and JSON so that no credential and no match of a `redact` pattern is left in it."""

import codecs
import hmac
import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote, unquote_plus

from callgate.core.strictjson import dumps, well_formed
from callgate.core.text import without_bom
from callgate.recording.privacy.credentials import REMOVED, from_body, spellings
from callgate.recording.privacy.searching import finder_of, quick_look_for

_MARK = re.compile(r"(\[redacted:[0-9a-f]{16}\]|\[removed\])")
_SCALAR = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[^"\s{}\[\],:]++(?: ++[^"\s{}\[\],:]++)*+', re.DOTALL)
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[nrtbf/"\\])+')
_RARE_ESCAPE = re.compile(r'\\[^nrtbf"\\]')
_JSON_START = re.compile(r'\s*(?:[{"]|\[\s*[{\["\d-])')
_PERCENT_ESCAPE = re.compile("%[0-9A-Fa-f]{2}")
# Anchors, lookarounds and possessive repeats: with these, a value may match by itself and not within its document.
_NEEDS_CONTEXT = re.compile(r"(?<!\[)\^|\$|\\[AZzB]|\(\?[=!<>(]|[*+?}]\+")
_READ_STRING = json.JSONDecoder(strict=False).decode
_FORM = re.compile(r"[\w.%-]{1,100}=\S*\Z")
# Arguments are JSON in a string, a result may quote them, and a log line that.
_MAX_NESTING = 6
# Each is searched for in everything, and a client could send thousands.
_MAX_SECRETS = 64
# A shorter start of a value tells nothing, and no finding or re-ask quotes a longer one.
_MIN_STUMP_CHARS = 3
_MAX_STUMP_CHARS = 2000
# Keys, roles and header values come again in every exchange.
_SHORT_CHARS = 80
_MAX_CLEAN = 5000


class _Patterns:
    """A policy's compiled patterns, and short texts that are known to hold no match."""

    def __init__(self, sources: tuple[str, ...]) -> None:
        self.pairs = [(finder_of(source), re.compile(source)) for source in sources]
        self.clean: set[str] = set()
        self.may_match = quick_look_for(sources)
        self._needs_context = any(map(_NEEDS_CONTEXT.search, sources))

    def rule_out(self, text: str) -> bool:
        """Whether a few searches of the whole text show that no value in it matches, however deeply it is quoted."""
        if self._needs_context:
            return False
        for _ in range(_MAX_NESTING):
            if self._finds(text) or ("%" in text and _PERCENT_ESCAPE.search(text)):
                return False
            if "+" in text and "=" in text and self._finds(text.replace("+", " ")):
                return False
            text, quoted = unescaped(text), text
            if text == quoted:
                return True
        return False

    def _finds(self, text: str) -> bool:
        return any(find(text) for find, _ in self.pairs)

    def note_clean(self, text: str) -> None:
        if len(self.clean) >= _MAX_CLEAN:
            self.clean.clear()
        self.clean.add(text)


_compiled = lru_cache(maxsize=32)(_Patterns)


class Censor:
    """Takes credentials and `redact` matches out of one exchange's texts. `matches` counts only the latter."""

    def __init__(self, patterns: Sequence[str], key: bytes, credentials: Iterable[str] = ()) -> None:
        self.patterns = _compiled(tuple(patterns))
        self.matches = 0
        self.in_fields = False  # the request had credentials in its body, whose fields a reply may repeat
        self._key = key
        self._secrets: tuple[bytes, ...] = ()
        self._matched: dict[str, set[str]] = {}  # by how they start
        self._done: dict[str, str] = {}  # an exchange holds most of its texts several times
        self.learn(credentials)

    def learn(self, credentials: Iterable[str]) -> None:
        for credential in credentials:
            if len(self._secrets) < _MAX_SECRETS:
                self._secrets += spellings(credential)[:_MAX_SECRETS]

    def may_change(self, data: bytes) -> bool:
        """A quick look at UTF-8 in any framing. If it is false, no text that is whole in there needs censoring."""
        for secret in self._secrets:
            if data.rfind(secret) >= 0:  # it starts at once, where `in` first builds tables for the needle
                return True
        return bool(self.patterns.pairs and (self._matched or self.patterns.may_match(data)))

    def without_secrets(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, REMOVED.encode())
        return data

    def document(self, data: bytes) -> bytes:
        """JSON, or a part of it that is cut between tokens. All that does not match keeps its bytes."""
        data = self.without_secrets(from_body(data, []) if self.in_fields else data)
        if not self.patterns.pairs:
            return data
        text = data.decode(errors="surrogateescape")
        if self._is_untouched(text):
            return data
        # A pattern such as `"pin":\s*"\d+"` spans tokens. The JSON may not survive that, but the value must not.
        text = self._replace(self._json(text, 0), only_with='"')
        return text.encode(errors="surrogateescape")

    def text(self, text: str) -> str:
        """Prose or JSON, whole or cut off."""
        for secret in self._secrets:
            text = text.replace(secret.decode(), REMOVED)
        return self._text(text, 0) if self.patterns.pairs else text

    def quotation(self, text: str) -> str:
        """A finding's words, in which a credential too may have been cut short."""
        for secret in self._secrets:
            self._remember(secret.decode())
        return self._without_stumps(self.text(text))

    def _remember(self, value: str) -> None:
        for spelling in (value, dumps(value)[1:-1]):
            self._matched.setdefault(spelling[:_MIN_STUMP_CHARS], set()).add(spelling[:_MAX_STUMP_CHARS])

    def _without_stumps(self, text: str) -> str:
        """Findings, blocks and re-asks quote a value cut short, which no pattern matches. The whole came earlier."""
        if not self._matched or "…" not in text:
            return text
        *cut, last = text.split("…")
        return "…".join([*map(self._without_stump, cut), last])

    def _without_stump(self, text: str) -> str:
        for start in range(max(0, len(text) - _MAX_STUMP_CHARS), len(text) - _MIN_STUMP_CHARS + 1):
            values = self._matched.get(text[start : start + _MIN_STUMP_CHARS])
            if values and any(value.startswith(text[start:]) for value in values):
                return text[:start] + REMOVED
        return text

    def _text(self, text: str, depth: int) -> str:
        if text in self.patterns.clean:
            return text
        if (changed := self._done.get(text)) is not None:
            self.matches += changed != text
            return changed
        changed = text if depth == 0 and self._is_untouched(text) else self._rewritten(text, depth)
        if depth < _MAX_NESTING and not _may_hold_stump(text):
            if changed == text and len(text) <= _SHORT_CHARS:
                self.patterns.note_clean(text)
            else:
                self._done[text] = changed
        return changed

    def _is_untouched(self, text: str) -> bool:
        return not (self._matched and _may_hold_stump(text)) and self.patterns.rule_out(text)

    def _rewritten(self, text: str, depth: int) -> str:
        if depth < _MAX_NESTING and _JSON_START.match(without_bom(text)):
            text = self._json(text, depth + 1)
        text = self._without_stumps(self._replace(text))
        if depth < _MAX_NESTING and "\\" in text:
            text = self._as_read(text, unescaped(text))
        if depth < _MAX_NESTING and ("%" in text or "+" in text):
            # Only in a query string or a form is `+` a space.
            text = self._as_read(text, unquote_plus(text) if _FORM.match(text) else unquote(text))
        return text

    def _as_read(self, text: str, plain: str) -> str:
        """`text` keeps its escapes unless they hide a match."""
        changed = plain if plain == text else self._text(plain, _MAX_NESTING)
        return text if changed == plain else changed

    def _json(self, text: str, depth: int) -> str:
        changes, clean = {}, self.patterns.clean
        for token in dict.fromkeys(_SCALAR.findall(text)):
            closed = len(token) > 1 and token[-1] == '"'
            value = unescaped(token[1 : -1 if closed else None]) if token[0] == '"' else token
            if value not in clean and (changed := self._text(value, depth)) != value:
                changes[token] = dumps(changed) if closed or token[0] != '"' else dumps(changed)[:-1]
        return _SCALAR.sub(lambda found: changes.get(found[0], found[0]), text) if changes else text

    def _replace(self, text: str, only_with: str = "") -> str:
        for find, pattern in self.patterns.pairs:
            if find(text):
                parts = _MARK.split(text)
                parts[::2] = [pattern.sub(lambda found: self._mark(found[0], only_with), part) for part in parts[::2]]
                text = "".join(parts)
        return text

    def _mark(self, value: str, only_with: str) -> str:
        if not value or only_with not in value:
            return value
        self.matches += 1
        self._remember(value)
        return mark_for(value, self._key)


def mark_for(value: str, key: bytes) -> str:
    """What is stored in place of a match."""
    digest = hmac.digest(key, value.encode(errors="surrogatepass"), "sha256")
    return f"[redacted:{digest[:8].hex()}]"


def _may_hold_stump(text: str) -> bool:
    """What becomes of such a text depends on the matches met before it."""
    return "…" in text or "u2026" in text or "%E2%80%A6" in text


def unescaped(text: str) -> str:
    """The inside of a JSON string as it reads. What is no valid escape stays."""
    if "\\" not in text:
        return text
    with suppress(UnicodeError):
        if not (_RARE_ESCAPE.search(text) or text.endswith("\\")):  # Python's escapes are then JSON's, and faster read
            return codecs.escape_decode(text.encode())[0].decode()
    try:
        inside = text.replace("\\\\", "\\u005c").replace('\\"', '"').replace('"', '\\"')
        return well_formed(_READ_STRING(f'"{inside}"'))
    except ValueError:
        return _ESCAPES.sub(lambda found: well_formed(_READ_STRING(f'"{found[0]}"')), text)


def configured_key() -> bytes:
    """The key for redaction marks that the environment gives, or nothing."""
    return os.environ.get("CALLGATE_REDACT_KEY", "").encode(errors="replace")
