"""The patterns of `trusted_targets`, and the kinds of value that `target_kinds` takes for targets."""

import re
from collections.abc import Container
from fnmatch import translate

from callgate.guard.occurrence import fold
from callgate.guard.targets.values import Target, parts_of, target_of

_SCHEME = re.compile(r"^(?:https?://)?(?:www\.(?=.*\.))?|(?::\d+)?(?:/\*?)?$", re.IGNORECASE)
# Without a scheme or `www.`, `first.last` and `main.py` look like hosts too.
_SURE_URL = re.compile(
    r"\w+://|www\.|[^/?#:]+\.(?:com|org|net|edu|gov|info|biz|dev|app|xyz|site|online|example|test|\d+"
    r"|(?!md|py|sh|rs|rb|cs|go|so|pl|cc|kt|tf)[a-z]{2})(?:[/?#:]|$)|[^/]+\.[a-z]+/",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d(?:[ -]?\d){7,18}")
_DATE = re.compile(r"(?:19|20)\d\d-?[01]\d-?[0-3]\d(?: ?\d{2,6})?|\d\d-\d\d-(?:19|20)\d\d|(?:19|20)\d\d-(?:19|20)\d\d")
_NOT_AN_ACCOUNT = re.compile(r"time|date|since|until|before|after|start|end$|oldest|latest|cursor|amount|(?<![a-z])ts$")
_AN_ACCOUNT = re.compile(r"account|acct|iban|card")


class Trusted:
    """One pattern, with `*` and `?`. One for addresses or hosts matches no other text that happens to end alike."""

    def __init__(self, text: str) -> None:
        """Raises `ValueError` for a URL with a path, which would trust more than it says."""
        text = text.strip()
        sample = target_of(text.replace("*", "any").replace("?", "a"))
        self._kinds = {"address": ("address",), "host": ("host", "address")}.get(sample.kind)
        if sample.kind == "host":
            text = _SCHEME.sub("", text)
            if "/" in text:
                raise ValueError(f"a URL is compared by its host alone; write `{text.partition('/')[0]}`")
        is_exact = not re.search(r"[*?]", text)
        pattern = sample.key if is_exact else text.lower() if self._kinds else " ".join(fold(text).split())
        self._pattern = re.compile(translate(pattern.replace("[", "[[]")))
        self._is_all = text == "*"

    def matches(self, target: Target) -> bool:
        if (self._kinds and target.kind not in self._kinds) or target.goes_up:
            return self._is_all
        with_www = target.kind == "host" and re.match(r"(?:\w+://)?www\.", str(target.written), re.IGNORECASE)
        return bool(self._pattern.match(target.key) or (with_www and self._pattern.match(f"www.{target.key}")))


def is_of_kind(value: str | float, kinds: Container[str], argument: str = "") -> bool:
    """Whether a value is an `address`, an `account` or a `url`, or a list of them. Text that only holds one is not."""
    argument = argument.lower()
    if "account" in kinds and _DIGITS.fullmatch(digits := str(value).strip()):
        is_likely = isinstance(value, str) and not (_DATE.fullmatch(digits) or _NOT_AN_ACCOUNT.search(argument))
        return is_likely or bool(_AN_ACCOUNT.search(argument))
    if not isinstance(value, str):
        return False
    parts = parts_of(value)
    if any(part.kind == "text" and " " in part.key for part in parts):
        return False
    return any(_kind(part) in kinds for part in parts)


def _kind(target: Target) -> str:
    text = str(target.written)
    if target.kind == "host":
        return "url" if _SURE_URL.match(text) else ""
    if target.kind == "text":  # a URL or an address so odd that it was not taken apart
        return "url" if re.match("https?:", target.key) else "address" if re.match(r"[^@/]+@.*\.\w\w", text) else ""
    is_package = target.kind == "address" and not re.search(r"@.*\.[^\W\d][\w-]+$", target.key)  # react@18.2.0
    return "" if is_package else target.kind
