"""Reads a request's top-level fields, and leaves the entries of its history undecoded.

Most long requests are an earlier one with other entries at the end of its history. Comparing bytes finds that far more
cheaply than parsing, which is left for the new entries.
"""

import os
import re
from bisect import bisect_left
from random import Random
from threading import Lock
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct, structs

from callgate.core import strictjson
from callgate.core.errors import client_error

_MIN_BYTES = 16 << 10  # a shorter body costs less to parse than to keep
_LIMIT_BYTES = 16 << 20  # for one dialect; a body counts twice, since its entries are copies
_ENTRY_BYTES = 100
_SAMPLE_BYTES = 128
_SHORT_BYTES = 256
_HISTORY_DEPTH = 2  # the request's object, and the history's list

_ENTRIES = msgspec.json.Decoder(list[Raw])
_GAP = re.compile(rb"[ \t\r\n]*+,[ \t\r\n]*+")
_STAND_IN = b'"%b"' % os.urandom(12).hex().encode()  # which no request can hold

_Envelope = TypeVar("_Envelope", bound=Struct)


class _Earlier(Struct, frozen=True, gc=False):
    """A request that has been read."""

    body: bytes
    envelope: Any  # without its history
    entries: list[bytes]
    ends: list[int]  # where the first entry starts, and then where each one ends
    max_depth: int  # that it is within

    @property
    def size_bytes(self) -> int:
        return 2 * len(self.body) + _ENTRY_BYTES * len(self.entries)


class EnvelopeReader(Generic[_Envelope]):
    """Decodes the few top-level fields that matter and skips over the rest."""

    def __init__(self, shape: type[_Envelope], history_key: str) -> None:
        self._decode = msgspec.json.Decoder(shape).decode
        self._history_key = history_key
        self._recent = _Recent()

    def __call__(self, body: bytes, max_depth: int | None = None) -> _Envelope:
        """`max_depth` is for a request that has just come from a client, and only such a one is remembered.

        What is resent comes back as the same `bytes` object in place of a `Raw`, so a cache need not hash it again.
        """
        is_kept = max_depth is not None and _MIN_BYTES <= len(body) <= _LIMIT_BYTES // 4
        if max_depth is not None:
            if is_kept and (known := self._continued(body, max_depth)):
                return self._envelope(known)
            if strictjson.too_deep(body, max_depth):
                raise client_error("invalid_request", f"the request is nested more than {max_depth} levels deep")
        try:
            try:
                envelope = self._decode(body)
            except msgspec.ValidationError:
                raise
            except ValueError:  # a BOM, NaN or a lone surrogate, all of which providers accept
                return self._decode(msgspec.json.encode(strictjson.well_formed_value(strictjson.loads_lenient(body))))
        except RecursionError:
            raise client_error("invalid_request", "the request body is nested too deeply") from None
        except ValueError as error:
            raise client_error("invalid_request", f"the request body cannot be read: {error}") from None
        if is_kept and max_depth and self._recent.has_room() and (known := self._located(body, envelope, max_depth)):
            self._recent.keep(known)
            return self._envelope(known)
        return envelope

    def _envelope(self, known: _Earlier) -> _Envelope:
        envelope: _Envelope = structs.replace(known.envelope, **{self._history_key: known.entries})
        return envelope

    def _continued(self, body: bytes, max_depth: int) -> _Earlier | None:
        """The request, if it differs from a recent one only from some entry to the end of the history."""
        earlier = self._recent.like(body)
        if not earlier or earlier.max_depth != max_depth:
            return None
        old, ends = memoryview(earlier.body), earlier.ends
        same = len(ends) - 1
        if not body.startswith(old[: ends[-1]]):
            same = _entries_shared(body, old, ends)
        end = len(body) - len(old) + ends[-1]
        if same < 1 or end < ends[same] or not body.endswith(old[ends[-1] :]):
            return None
        stretch = b"[{}%b]" % body[ends[same] : end]
        if strictjson.too_deep(stretch, max_depth - _HISTORY_DEPTH + 1, exactly=True):
            return None
        try:
            new = list(map(bytes, _ENTRIES.decode(stretch)[1:]))
        except (ValueError, RecursionError):
            return None
        ends = ends[: same + 1]
        if not _add_ends(ends, body, new) or ends[-1] != end:
            return None
        known = _Earlier(body, earlier.envelope, earlier.entries[:same] + new, ends, max_depth)
        self._recent.keep(known, earlier)
        return known

    def _located(self, body: bytes, envelope: _Envelope, max_depth: int) -> _Earlier | None:
        """Finds the history in a body. Reading the rest again, with a stand-in there, proves that it is no copy."""
        history = getattr(envelope, self._history_key)
        # What hides its depth is not remembered, or a later request could pass here that is refused by itself.
        if not (history and isinstance(history, list)) or strictjson.too_deep(body, max_depth, exactly=True):
            return None
        entries = list(map(bytes, history))
        start = body.find(entries[0][:_SHORT_BYTES], body.find(b'"%b"' % self._history_key.encode()))
        ends = [start, start + len(entries[0])]
        if start < 0 or not (body.startswith(entries[0], start) and _add_ends(ends, body, entries[1:])):
            return None
        try:
            rest = self._decode(body[:start] + _STAND_IN + body[ends[-1] :])
        except (ValueError, RecursionError):
            return None
        if getattr(rest, self._history_key) != [Raw(_STAND_IN)]:
            return None
        fields = structs.asdict(rest).items()
        long = {name: bytes(value) for name, value in fields if isinstance(value, Raw) and len(value) > _SHORT_BYTES}
        return _Earlier(body, structs.replace(rest, **long), entries, ends, max_depth)


def _entries_shared(body: bytes, old: memoryview, ends: list[int]) -> int:
    """How many of the old entries the body starts with, found by halving. No stretch that matches is compared twice."""
    reached = 0

    def differs(end: int) -> bool:
        nonlocal reached
        if not body.startswith(old[reached:end], reached):
            return True
        reached = end
        return False

    return bisect_left(ends, True, key=differs) - 1


def _add_ends(ends: list[int], body: bytes, entries: list[bytes]) -> bool:
    """False unless these entries are what follows the last end."""
    for entry in entries:
        if not ((gap := _GAP.match(body, ends[-1])) and body.startswith(entry, gap.end())):
            return False
        ends.append(gap.end() + len(entry))
    return True


class _Recent:
    """Requests, each under a sample from the middle of its history. It forgets at random, as `Cache` does."""

    def __init__(self) -> None:
        self._requests: dict[bytes, _Earlier] = {}
        self._size_bytes = 0
        self._random = Random(0)
        self._lock = Lock()

    def like(self, body: bytes) -> _Earlier | None:
        at = _power_of_two(len(body))
        while at > _SAMPLE_BYTES:
            if found := self._requests.get(body[at - _SAMPLE_BYTES : at]):
                return found
            at //= 2
        return None

    def has_room(self) -> bool:
        """When there are too many conversations, most would be forgotten before their next turn, so few are taken."""
        return self._size_bytes < _LIMIT_BYTES * 3 // 4 or self._random.random() < 0.1

    def keep(self, request: _Earlier, earlier: _Earlier | None = None) -> None:
        requests, key = self._requests, _key(request)
        with self._lock:
            self._forget(key)
            if earlier:
                self._forget(_key(earlier))
            self._size_bytes += request.size_bytes
            while requests and self._size_bytes > _LIMIT_BYTES:
                self._forget(self._random.choice(list(requests)))
            requests[key] = request

    def _forget(self, key: bytes) -> None:
        if request := self._requests.pop(key, None):
            self._size_bytes -= request.size_bytes


def _key(request: _Earlier) -> bytes:
    """Agents change the last few entries, as when they move a cache breakpoint."""
    at = _power_of_two(max(request.ends[-1] * 2 // 3, 2 * _SAMPLE_BYTES))
    return request.body[at - _SAMPLE_BYTES : at]


def _power_of_two(most: int) -> int:
    return 1 << (most.bit_length() - 1)
