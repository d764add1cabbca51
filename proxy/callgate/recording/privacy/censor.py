"""Rewrites text and JSON so that no credential and no match of a `redact` pattern is left in it."""

import hmac
import json
import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote, unquote_plus

from callgate.core.strictjson import dumps, well_formed
from callgate.recording.privacy.credentials import REMOVED, from_body, spellings

_MARK = re.compile(r"(\[redacted:[0-9a-f]{16}\]|\[removed\])")
_SCALAR = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[^"\s{}\[\],:]++(?: ++[^"\s{}\[\],:]++)*+', re.DOTALL)
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[nrtbf/"\\])+')
_JSON_START = re.compile(r'\ufeff?\s*(?:[{"]|\[\s*[{\["\d-])')
_FORM = re.compile(r"[\w.%-]{1,100}=\S*\Z")
# Arguments are JSON in a string, a result may quote them, and a log line that.
_MAX_NESTING = 6
# Each is searched for in everything, and a client could send thousands.
_MAX_SECRETS = 64
# A shorter start of a value tells nothing, and no finding or re-ask quotes a longer one.
_MIN_STUMP_CHARS = 3
_MAX_STUMP_CHARS = 2000


class Censor:
    """For one exchange. `matches` counts the patterns' matches, and not the credentials."""

    def __init__(self, patterns: Sequence[str], key: bytes) -> None:
        self.patterns = list(map(re.compile, patterns))
        self.matches = 0
        self.in_fields = False  # the request had credentials in its body, whose fields a reply may repeat
        self._key = key
        self._secrets: tuple[bytes, ...] = ()
        self._matched: dict[str, set[str]] = {}  # by how they start

    def learn(self, credentials: Iterable[str]) -> None:
        for credential in credentials:
            if len(self._secrets) < _MAX_SECRETS:
                self._secrets += spellings(credential)[:_MAX_SECRETS]

    def may_change(self, data: bytes) -> bool:
        # `rfind` starts at once, where `in` first builds tables for the needle.
        return bool(self.patterns) or max(map(data.rfind, self._secrets), default=-1) >= 0

    def without_secrets(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, REMOVED.encode())
        return data

    def document(self, data: bytes) -> bytes:
        """JSON, or a part of it that is cut between tokens. All that does not match keeps its bytes."""
        data = self.without_secrets(from_body(data, []) if self.in_fields else data)
        if not self.patterns:
            return data
        return self._json(data.decode(errors="surrogateescape"), 0).encode(errors="surrogateescape")

    def text(self, text: str) -> str:
        """Prose or JSON, whole or cut off."""
        for secret in self._secrets:
            text = text.replace(secret.decode(), REMOVED)
        return self._text(text, 0) if self.patterns else text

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
        if depth < _MAX_NESTING and _JSON_START.match(text):
            text = self._json(text, depth + 1)
        text = self._without_stumps(self._replace(text))
        if depth < _MAX_NESTING and "\\" in text:
            text = self._as_read(text, _unescaped(text))
        if depth < _MAX_NESTING and ("%" in text or "+" in text):
            # Only in a query string or a form is `+` a space.
            text = self._as_read(text, unquote_plus(text) if _FORM.match(text) else unquote(text))
        return text

    def _as_read(self, text: str, plain: str) -> str:
        """`text` keeps its escapes unless they hide a match."""
        changed = plain if plain == text else self._text(plain, _MAX_NESTING)
        return text if changed == plain else changed

    def _json(self, text: str, depth: int) -> str:
        def scalar(found: re.Match[str]) -> str:
            token = found[0]
            closed = len(token) > 1 and token[-1] == '"'
            value = _unescaped(token[1 : -1 if closed else None]) if token[0] == '"' else token
            changed = self._text(value, depth)
            if changed == value:
                return token
            return dumps(changed) if closed or token[0] != '"' else dumps(changed)[:-1]

        # A pattern such as `"pin":\s*"\d+"` spans tokens. The JSON may not survive that, but the value must not.
        return self._replace(_SCALAR.sub(scalar, text), only_with='"')

    def _replace(self, text: str, only_with: str = "") -> str:
        def mark(found: re.Match[str]) -> str:
            if not found[0] or only_with not in found[0]:
                return found[0]
            self.matches += 1
            self._remember(found[0])
            digest = hmac.digest(self._key, found[0].encode(errors="surrogatepass"), "sha256")
            return f"[redacted:{digest[:8].hex()}]"

        for pattern in self.patterns:
            if pattern.search(text):
                parts = _MARK.split(text)
                parts[::2] = [pattern.sub(mark, part) for part in parts[::2]]
                text = "".join(parts)
        return text


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    try:
        return well_formed(json.loads(f'"{text}"', strict=False))
    except ValueError:
        return _ESCAPES.sub(lambda found: well_formed(json.loads(f'"{found[0]}"')), text)
