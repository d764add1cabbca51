"""An agent's API key, wherever its SDK sends it: checked against a token, and swapped for the provider's key."""

import hashlib
import hmac
import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote, unquote

from msgspec import structs

from callgate.core.http import HttpRequest, HttpResponse, Upstream, WholeResponse, read_body
from callgate.recording.privacy.credentials import REMOVED, spellings

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key", "ocp-apim-subscription-key")
_KEY_PARAMETERS = ("key", "api-key", "api_key", "subscription-key")
# Some servers let these turn a harmless request into one of another method or path.
_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url")
_BEARER = re.compile(r"\s*bearer\s+", re.IGNORECASE)
# A word, or a key as providers quote it: `sk-proj-****wxyz`, `sk-abc...wxyz`.
_QUOTED = re.compile(rb"([\w-]*+)(?:(\*{2,}+|\.{3,}+|\xe2\x80\xa6)([\w-]*+))?")
_TELLING_CHARS = 12  # of a key's start; `sk-ant-api03` is the longest that every key of a provider has
_MAX_ERROR_BYTES = 1 << 20
_REMOVED = REMOVED.encode()


def _bare(value: str) -> str:
    return (value[found.end() :] if (found := _BEARER.match(value)) else value).strip()


def _parameters(query: str) -> Iterator[tuple[str, str]]:
    """Each one's name, and the pair as it was written."""
    return ((unquote(pair.partition("=")[0]).lower(), pair) for pair in query.split("&") if pair)


def _value_of(pair: str) -> str:
    return unquote(pair.partition("=")[2])


class Token:
    """The API key that an agent must send."""

    def __init__(self, value: str) -> None:
        self._digest = _digest(value)

    def matches(self, value: str) -> bool:
        """Whether a value is the token. Digests are compared, so the time tells nothing, not even its length."""
        return hmac.compare_digest(_digest(value), self._digest)

    def is_in(self, request: HttpRequest) -> bool:
        """Whether a request has the token anywhere. An SDK may fill another place from the environment."""
        sent = [_bare(value) for name, value in request.headers if name in _KEY_HEADERS]
        sent += [_value_of(pair) for name, pair in _parameters(request.query) if name in _KEY_PARAMETERS]
        return any(map(self.matches, sent))


def _digest(value: str) -> bytes:
    return hashlib.sha256(value.encode(errors="surrogatepass")).digest()


class KeyedUpstream:
    """An upstream whose secrets callgate holds: a `key` to send in the `token`'s place, or `others` in its URL.

    The key exists only below this point, and replies are cleared of it, so no record, log or client can come by it.
    """

    def __init__(self, upstream: Upstream, token: str, key: str, others: Sequence[str]) -> None:
        self._upstream = upstream
        self._token, self._key = Token(token), key
        self._token_spellings = [form.decode() for form in spellings(token)]
        self._secrets = [secret.encode() for secret in (key, *others) if secret]
        self._spellings = [form for secret in (key, *others) for form in spellings(secret)]

    async def send(self, request: HttpRequest) -> HttpResponse:
        response = await self._upstream.send(self._with_key(request) if self._key else request)
        if response.status < 300:
            return _ClearedResponse(response, self._spellings)
        headers = [(name, self._cleared(value.encode()).decode()) for name, value in response.headers]
        return WholeResponse(response.status, headers, self._cleared(await read_body(response, _MAX_ERROR_BYTES)))

    async def close(self) -> None:
        await self._upstream.close()

    def _with_key(self, request: HttpRequest) -> HttpRequest:
        """The request with the key where the token was, which is where its provider looks, and no other key."""
        headers, pairs = [], []
        for name, value in request.headers:
            if name in _KEY_HEADERS:
                if self._token.matches(_bare(value)):
                    headers.append((name, f"Bearer {self._key}" if name == "authorization" else self._key))
            elif name not in _OVERRIDES and not self._holds_token(value):
                headers.append((name, value))
        for name, pair in _parameters(request.query):
            if name in _KEY_PARAMETERS:
                if self._token.matches(_value_of(pair)):
                    pairs.append(f"{name}={quote(self._key, safe='')}")
            elif name != "_method" and not self._holds_token(pair):
                pairs.append(pair)
        return structs.replace(request, headers=headers, query="&".join(pairs))

    def _holds_token(self, text: str) -> bool:
        return any(map(text.__contains__, self._token_spellings))

    def _cleared(self, error: bytes) -> bytes:
        """An error without the secrets, which it may also quote in part."""
        return _QUOTED.sub(self._unless_secret, _without(self._spellings, error))

    def _unless_secret(self, found: re.Match[bytes]) -> bytes:
        start, mask, end = found.groups(b"")
        for secret in self._secrets:
            is_masked = mask and len(start + end) >= 4 and secret.startswith(start) and secret.endswith(end)
            if is_masked or start == secret or (len(start) > _TELLING_CHARS and start in secret):
                return _REMOVED
        return found[0]


def _without(secrets: Sequence[bytes], data: bytes) -> bytes:
    for secret in secrets:
        data = data.replace(secret, _REMOVED)
    return data


class _ClearedResponse:
    """A response without these secrets, however its pieces cut them."""

    def __init__(self, response: HttpResponse, secrets: Sequence[bytes]) -> None:
        self.status = response.status
        self.headers = response.headers
        if any(secret.decode() in value for secret in secrets for _, value in response.headers):
            self.headers = [(name, _without(secrets, value.encode()).decode()) for name, value in response.headers]
        self._response = response
        self._secrets = secrets
        self._held = b""

    @property
    def complete(self) -> bool:
        return self._response.complete

    async def read(self) -> bytes:
        while piece := await self._response.read():
            data = _without(self._secrets, self._held + piece)
            end = min((_start_of_stump(secret, data) for secret in self._secrets), default=len(data))
            self._held = data[end:]
            if end:
                return data[:end]
        rest, self._held = self._held, b""
        return rest

    def close(self) -> None:
        self._response.close()


def _start_of_stump(secret: bytes, data: bytes) -> int:
    """Where `data` ends in the start of the secret, or else its length. A whole event never does."""
    at = max(len(data) - len(secret), -1)
    while (at := data.find(secret[0], at + 1)) >= 0:
        if secret.startswith(data[at:]):
            return at
    return len(data)
