"""Finds credentials in headers, query strings and request bodies, and puts a mark in their place."""

import re
from functools import lru_cache
from operator import itemgetter
from urllib.parse import quote, unquote_plus

from callgate.core.http import Headers, HttpRequest

REMOVED = "[removed]"

# `x-ratelimit-remaining-tokens` is no credential.
_SECRET_NAME = re.compile(
    r"auth(?!or(?!i[sz]ation))|cookie|(?<!cache[-_])(?<!idempotency-)key(?![a-z])|token(?![a-z])|secret|passw|signature|credential|jwt|bearer"
    r"|assertion|websocket-protocol|portkey-config|(?<![a-z])(?:sig|pwd|pass|code)$",
    re.IGNORECASE,
)
_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
# Narrower than `_SECRET_NAME`, since `page_token` and `prompt_cache_key` are no credentials.
_FIELD_ENDINGS = b"""
    authorization authorization_token api_key apikey api-key subscription_key subscription-key access_key access_key_id
    secret_key secretkey private_key access_token accesstoken refresh_token _ad_token id_token identity_token api_token
    auth_token authtoken bearer_token session_token hf_token _secret clientsecret password connection_string credentials
""".split()
# In a tool's schema these names have objects for values, and inside a string their quotes are escaped.
_FIELD = re.compile(
    rb'("[\w-]++(?="\s*+:\s*+")(?i:%b)"\s*:\s*)(%b)'
    % (b"|".join(b"(?<=%b)" % ending for ending in _FIELD_ENDINGS), _STRING)
)
_FORM_PART = re.compile(
    rb'(\ncontent-disposition:[^\r\n]*?\bname="?([\w.-]++)"?\r?\n(?:[^\r\n]++\r?\n){0,8}+\r?\n)([^\r\n]++)',
    re.IGNORECASE,
)
# The routes that make keys, for a voice session or a project, give them as a `value`.
_ISSUED = re.compile(rb'"value"\s*:\s*"((?:ek_|sk-)[\w-]++)"')
_PAIR = re.compile(rb"(%b\s*:\s*)(%b)" % (_STRING, _STRING))
_FLAT_OBJECT = re.compile(
    rb'("(?:headers|extra_headers|authentication)"\s*:\s*)(\{(?:\s*+%b\s*+:\s*+(?:%b|[\w.+-]++)\s*+,?)++\s*+\})'
    % (_STRING, _STRING)
)
_SCHEMA = re.compile(rb'"type"\s*:\s*"(?i:object|string|array|dict|boolean|integer|number)"|"\$ref"\s*:')
_NOTES = {b'"description"', b'"title"'}
_URL_PASSWORD = re.compile(
    rb'("(?:url|server_url|base_url|api_base|azure_endpoint)"\s*:\s*"\w+:(?:\\?/){2})([^"/?#\\]+)(?=@)'
)
_FORM = re.compile(rb"[\w.%-]{1,100}=[!-~]*\Z")
_URL_FIELD = re.compile(rb'("(?:url|server_url|base_url|api_base|azure_endpoint)"\s*:\s*"[^"?]*\?)([^"\\]*)')
_NAME = itemgetter(0)
_QUOTED_MARK = f'"{REMOVED}"'.encode()


def _is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


@lru_cache(maxsize=256)
def _secret_places(names: tuple[str, ...]) -> list[int]:
    return [place for place, name in enumerate(names) if _is_secret(name)]


def from_headers(headers: Headers, found: list[str]) -> Headers:
    """The headers without credentials. Like the other `from_` functions, it adds what it took out to `found`."""
    places = _secret_places(tuple(map(_NAME, headers)))
    if not places:
        return headers
    kept = list(headers)
    for place in places:
        name, value = kept[place]
        found.append(value)
        kept[place] = (name, REMOVED)
    return kept


def from_query(query: str, found: list[str]) -> str:
    if not query:
        return query
    pairs = query.split("&")
    for place, pair in enumerate(pairs):
        name, _, value = pair.partition("=")
        if value and _is_secret(unquote_plus(name)):
            found += (value, unquote_plus(value))
            pairs[place] = f"{name}={REMOVED}"
    return "&".join(pairs)


def from_body(data: bytes, found: list[str]) -> bytes:
    """Any part of a body, JSON or not, without its credentials. No other byte changes."""

    def value(field: re.Match[bytes]) -> bytes:
        if field[1].startswith(b'"type"') or field[2] == b'""':
            return field[0]
        found.append(field[2][1:-1].decode(errors="replace"))
        return field[1] + _QUOTED_MARK

    def member(pair: re.Match[bytes]) -> bytes:
        """Any of a server's headers may be its key, but `application/json` is not to be hunted elsewhere."""
        if _is_secret(pair[1].decode(errors="replace")) or re.search(rb"\d", pair[2]):
            return value(pair)
        return pair[0] if pair[1].startswith(b'"type"') else pair[1] + _QUOTED_MARK

    def members(field: re.Match[bytes]) -> bytes:
        is_schema = _SCHEMA.search(field[2]) or all(
            name.rstrip(b": \t\r\n") in _NOTES for name, _ in _PAIR.findall(field[2])
        )
        return field[0] if is_schema else field[1] + _PAIR.sub(member, field[2])

    def url(field: re.Match[bytes]) -> bytes:
        return field[1] + from_query(field[2].decode("latin-1"), found).encode("latin-1")

    def password(field: re.Match[bytes]) -> bytes:
        found.append(field[2].rpartition(b":")[2].decode(errors="replace"))
        return field[1] + REMOVED.encode()

    def form_part(part: re.Match[bytes]) -> bytes:
        if not _is_secret(part[2].decode()):
            return part[0]
        found.append(part[3].decode(errors="replace"))
        return part[1] + REMOVED.encode()

    if data.lstrip(b"\r\n").startswith(b"--"):
        data = _FORM_PART.sub(form_part, data)
    if _FORM.match(data):
        return from_query(data.decode(), found).encode()
    data = _FIELD.sub(value, _FLAT_OBJECT.sub(members, data))
    return _URL_FIELD.sub(url, _URL_PASSWORD.sub(password, data)) if b":/" in data or b":\\/" in data else data


def in_request(request: HttpRequest) -> list[str]:
    """The credentials in a request's headers, query and body."""
    found: list[str] = []
    from_headers(request.headers, found)
    from_query(request.query, found)
    from_body(request.body, found)
    return found


def in_reply(data: bytes) -> list[str]:
    """The credentials that a route which is only forwarded hands out."""
    found = [key.decode() for key in _ISSUED.findall(data)]
    from_body(data, found)
    return found


def in_url(url: str) -> list[str]:
    """The credentials in a URL's query."""
    found: list[str] = []
    from_query(url.strip().partition("?")[2].partition("#")[0], found)
    return found


@lru_cache(maxsize=256)
def spellings(credential: str) -> tuple[bytes, ...]:
    """The forms in which a credential may turn up elsewhere.

    Local servers take any key, so people send `x`, `ollama` or `not-needed`, and those words must stay in prompts.
    """
    parts = re.split(r"[\s;,]+", credential)
    parts += [value for part in parts if (value := part.partition("=")[2]).strip("=")]
    keys = [part for part in parts if len(part) >= 12 or (len(part) >= 8 and re.search(r"\d", part))]
    forms = {form for key in keys for form in (key, key.replace("/", "\\/"), quote(key, safe="", errors="replace"))}
    return tuple(sorted((form.encode(errors="replace") for form in forms), key=len, reverse=True))
