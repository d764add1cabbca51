"""How targets compare: an address whole, a URL by its host, an account number without its blanks, and no case.

A value is taken apart before it is normalised, and one that two programs might take apart differently is plain text,
which equals only itself.
"""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.guard.occurrence import LETTER, fold

Kind: TypeAlias = Literal["address", "host", "account", "text"]

_NAME = rf"{LETTER}++(?:(?:\.|-++){LETTER}++)*+"
_HOST = r"[\w\u0300-\u036f\u0900-\u0dff-]++(?:\.[\w\u0300-\u036f\u0900-\u0dff-]++)*+"
_IPV6 = r"\[[0-9a-f:.]++\]"
_ADDRESS = rf"""[^\s@<>()\[\],;:"\\/?]++@{_HOST}"""
_IS_ADDRESS = re.compile(rf"(?:mailto:)?({_ADDRESS})", re.IGNORECASE)
_MAILBOX = re.compile(rf"""(?:"([^"\n]*+)"\s*+|([^@<>"\n]*+))<\s*+(?:mailto:)?({_ADDRESS})\s*+>""", re.IGNORECASE)
_LISTED = re.compile(r"""(?:"[^"\n]{0,200}+"|[^,;\n])++""")
_URL = re.compile(
    rf"(?:((?:https?|s?ftps?|wss?|ssh|git)://|//(?=[^/]*\.))(?:[\w.~%:+=-]*+@)?)?({_HOST}|{_IPV6})\.?(?::\d*+)?([/?#].*)?",
    re.IGNORECASE | re.DOTALL,
)
_DOMAIN = re.compile(r"localhost|.*\.(?:[^\W\d_]{2,}|xn--[\w-]+)|\d+\.\d+\.\d+\.\d+")
# No domain ends so. Those that some do, such as `md` and `zip`, are hosts, which makes a difference only with a path.
_FILE = re.compile(
    r".*\.(?:txt|pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|[ct]sv|jsonl?|ya?ml|toml|xml|html?|css|[jt]sx?|png|jpe?g|gif|svg|log"
    r"|ini|cfg|conf|env|sql|db|tar|gz|bak|tmp|exe|eml|ics|wav|lock)"
)
_IBAN = re.compile(r"[a-z]{2}\d\d(?:\d[a-z\d]{7,29}|[a-z]{4}\d[a-z\d]{5,25}|[a-z]\d{10}[a-z\d]{12})")
_IN_FOURS = re.compile(r"\w{4}(?: \w{4}){1,7}(?: \w{1,4})?")
_GOES_UP = re.compile(r"(?:^|[/\\])\.\.(?:[/\\]|$)")
_TRAILING_ZEROS = re.compile(r"-?(?:0|[1-9]\d*)\.\d*0")
_PLAIN = re.compile(r"[A-Za-z0-9_-]++|[0-9]++\.[0-9]++")  # most scalars: words, ids and amounts
_SIGNED = re.compile(r"[#@][\w-]++")  # a model adds the sign to a channel, a user or an order
_MAX_NAME_WORDS = 8
# Only a whole result or a text that an agent saved is longer, and no address or host is.
_MAX_PARSED_CHARS = 8000

_LINK = re.compile(
    rf"""(?:https?://(?:[^\s/?#\\<>",;]{{0,200}}@)?|(?<!{LETTER})(?<!{LETTER}[-.])(?<!@)(?=www\.{LETTER}))"""
    rf"({_NAME}|{_IPV6}|{_HOST})",
    re.IGNORECASE,
)
_REST_OF_LINK = re.compile(r"""[!#-&*+\--;=?-Z^_a-z~]*+""")
_RUN = re.compile(rf"({LETTER}(?:{LETTER}|[.+%'-])*+)(?:@({_NAME}))?")
_NAMES = re.compile(_NAME)


class Target(Struct, frozen=True):
    """One thing that a value names."""

    kind: Kind
    key: str  # equal for the same thing
    written: str | float

    @property
    def spellings(self) -> tuple[str, ...]:
        if self.kind != "account":
            return (self.key, self.key[1:]) if _SIGNED.fullmatch(self.key) else (self.key,)
        return self.key, " ".join(self.key[at : at + 4] for at in range(0, len(self.key), 4))

    @property
    def field_keys(self) -> tuple[str, ...]:
        """A number equals a field with more zeros after its point. A text such as `1.1` does not equal `1.10`."""
        if not isinstance(self.written, str) or self.key.isdecimal():
            return self.key, f"\0{self.key}"
        return self.spellings if self.kind == "text" else (self.key,)

    @property
    def goes_up(self) -> bool:
        return self.kind == "text" and bool(_GOES_UP.search(self.key))


def target_of(value: str | float) -> Target:
    """A value as one thing."""
    if not isinstance(value, str):
        digits = f"{Decimal(str(value)):f}"
        return Target("text", digits.rstrip("0").removesuffix(".") if "." in digits else digits, value)
    text = value.strip()
    if len(text) <= _MAX_PARSED_CHARS:
        if "@" in text and (address := _IS_ADDRESS.fullmatch(text)):
            return Target("address", _lower(address[1]), text)
        if ("." in text or ":" in text) and (host := _host(text)):
            return Target("host", host, text)
    key = " ".join(fold(text).split())
    if key[2:4].isdigit() and _IBAN.fullmatch(compact := key.replace(" ", "") if _IN_FOURS.fullmatch(key) else key):
        return Target("account", compact, text)
    return Target("text", key, text)


def as_text(value: str | float) -> Target:
    """A value that names several things as the one text that it is, which a user or a field may have given whole."""
    return Target("text", " ".join(fold(str(value)).split()), value)


def parts_of(value: str | float) -> list[Target]:
    """What a value names: itself, the address of `Name <address>`, or each of several addresses or URLs."""
    if not isinstance(value, str) or len(value) > _MAX_PARSED_CHARS or not ("@" in value or _has_link(value)):
        return [target_of(value)]
    whole = target_of(value)
    if whole.kind == "address" or (whole.kind == "host" and not re.search(r"[,;](?:https?://|www\.)", value, re.I)):
        return [whole]
    parts = [part for piece in _LISTED.findall(value) if piece.strip() for part in _parts_of_piece(piece.strip())]
    return parts if any(part.kind in ("address", "host") for part in parts) else [whole]


def _parts_of_piece(piece: str) -> list[Target]:
    if mailbox := _MAILBOX.fullmatch(piece):
        # A mailer that splits at commas before it looks at quotes would write to an address in the name too.
        return [target_of(each) for each in dict.fromkeys([mailbox[3], *_IS_ADDRESS.findall(mailbox[1] or "")])]
    words = [target_of(word) for word in piece.split()]
    if all(word.kind in ("address", "host") for word in words):
        return words
    if words[0].kind == "host" and _LINK.match(piece) and "/" in piece.split()[0].partition("//")[2]:
        # Blanks in a path or a query.
        return [word for word in words if word is words[0] or word.kind == "address" or _LINK.match(str(word.written))]
    return [target_of(piece)]


def keys_of_field(scalar: str) -> Iterator[str]:
    """The keys of the targets that equal a scalar. None holds a line break."""
    if scalar.isascii() and scalar.isalnum():
        yield scalar.lower()
        return
    yield scalar.lower() if _PLAIN.fullmatch(scalar) else target_of(scalar).key
    if scalar.endswith(">") and (mailbox := _MAILBOX.fullmatch(scalar.strip())) and _is_name(mailbox[2] or ""):
        yield _lower(mailbox[3])
    elif scalar.endswith("0") and _TRAILING_ZEROS.fullmatch(scalar):
        yield f"\0{scalar.rstrip('0').removesuffix('.')}"


def links_in(text: str) -> Iterator[Target]:
    """Each link that starts with `http://`, `https://` or `www.`, also one inside another."""
    for link in _LINK.finditer(text) if _has_link(text) else ():
        rest = _REST_OF_LINK.match(text, link.end(), link.end() + 200)
        yield Target("host", _bare(link[1]), link[0] + (rest[0].rstrip(".:!?*") if rest else ""))


def dotted_words(text: str) -> str:
    """The words of a text that could hold an address or a host, each once, in lower case and on a line of its own."""
    words = set(_lower(text).replace('"', " ").replace("\0", " ").split())
    return "".join(sorted(f"{word}\n" for word in words if "." in word or "@" in word))


def mentions(word: str) -> set[str]:
    """The keys of the whole addresses and hosts in one of those. Neither an address nor a link's path holds a host."""
    found = {f"{local}@{domain}" for local, domain in _RUN.findall(word) if domain}
    outside, at = [], 0
    for link in _LINK.finditer(word):
        found.add(_bare(link[1]))
        if link.start() >= at:
            outside.append(word[at : link.start()])
            at = _REST_OF_LINK.match(word, link.end()).end()  # type: ignore[union-attr]
    for run, domain in _RUN.findall(" ".join([*outside, word[at:]])):
        if not domain:
            found.update(_bare(name) for name in _NAMES.findall(run) if "." in name)
    return found


def is_mentionable(target: Target) -> bool:
    """Whether `mentions` would find it. A one-word host or one in Chinese is looked for as text."""
    if target.kind == "host":
        return "." in target.key and bool(_NAMES.fullmatch(target.key))
    return target.kind == "address" and bool(_RUN.fullmatch(target.key))


def _has_link(text: str) -> bool:
    return ("://" in text or "www." in text.lower()) and bool(_LINK.search(text))


def _host(text: str) -> str | None:
    if not (url := _URL.fullmatch(text)) or len(text.split(None, 1)) > 1:
        return None
    name = _lower(url[2])
    if url[1] or (_DOMAIN.fullmatch(name) and not _FILE.fullmatch(name) and not _GOES_UP.search(url[3] or "")):
        return _bare(name)
    return None


def _bare(host: str) -> str:
    host = _lower(host)
    return host[4:] if host.startswith("www.") and "." in host[4:] else host


def _lower(text: str) -> str:
    """Folding would go too far: `ß` and `ss` make different hosts."""
    return (text if text.isascii() else unicodedata.normalize("NFC", text)).lower()


def _is_name(text: str) -> bool:
    """Whether what stands before `<address>` in a field is a name, and not a sentence that ends in an address."""
    words = text.split()
    small = [word for word in words if word[0].islower()]
    if len(words) > _MAX_NAME_WORDS or re.search("[:!?]", text):
        return False
    if len(words) <= 2:
        return not words or words[-1].lower() not in ("to", "at", "use")
    return len(small) <= 2 and not words[-1][0].islower() and "to" not in small
