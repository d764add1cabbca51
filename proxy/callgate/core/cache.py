"""Remembers work on messages by their content, because an agent resends its whole history with every request.

All that is remembered in a process shares one limit in bytes. Only pure functions belong here, and their values are
shared, so nobody may change one. A verdict must not depend on a hit: charge a work budget outside such a function.
"""

from collections.abc import Callable, Hashable
from random import Random
from sys import getsizeof
from threading import Lock
from typing import Any, Generic, TypeVar

from msgspec import Struct, structs

# A text counts again for each value made from it, so a full cache takes less. It holds some 4 MB of histories.
_LIMIT_BYTES = 28 * 2**20
_ENTRY_BYTES = 160  # its slot in a table, and its record here

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")


class Cache:
    """Keeps any number of tables within one limit.

    It forgets at random. Histories are read round and round, so if the least recently used entry went first, one
    history too many would turn every hit into a miss. A hit also stays a plain look-up.
    """

    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self.size_bytes = 0
        self._entries: list[tuple[dict[Any, Any], Hashable, int]] = []
        self._random = Random(0)
        self._lock = Lock()

    def keep(self, table: dict[_Key, _Value], key: _Key, value: _Value) -> _Value:
        size_bytes = _ENTRY_BYTES + size_of(key, value)
        with self._lock:
            if size_bytes <= self.limit_bytes // 4 and key not in table:
                self._shrink(self.limit_bytes - size_bytes)
                table[key] = value
                self._entries.append((table, key, size_bytes))
                self.size_bytes += size_bytes
        return value

    def clear(self) -> None:
        with self._lock:
            self._shrink(0)

    def _shrink(self, limit_bytes: int) -> None:
        entries = self._entries
        while self.size_bytes > limit_bytes:
            at = int(self._random.random() * len(entries))
            entries[at], entries[-1] = entries[-1], entries[at]
            table, key, size_bytes = entries.pop()
            del table[key]
            self.size_bytes -= size_bytes


CACHE = Cache(_LIMIT_BYTES)


class _Table(dict[_Key, _Value]):
    def __init__(self, compute: Callable[[_Key], _Value]) -> None:
        self._compute = compute

    def __missing__(self, key: _Key) -> _Value:
        return CACHE.keep(self, key, self._compute(key))


def remembered(compute: Callable[[_Key], _Value]) -> Callable[[_Key], _Value]:
    """Decorates a pure function of one text, result, call or message. `size_of` must be able to weigh its value."""
    return _Table(compute).__getitem__


class lazy(Generic[_Value]):  # noqa: N801 - it stands where `property` would
    """`functools.cached_property` without the lock that it takes in Python 3.11, which triples its cost."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, _: type | None = None) -> _Value:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


def size_of(*values: object) -> int:
    """The bytes that scalars, texts, built-in containers and structs take, with all that they hold."""
    size_bytes, pending = 0, list(values)
    for value in filter(None, pending):  # it grows meanwhile
        if type(value) is str:
            size_bytes += value.__sizeof__()
            continue
        size_bytes += getsizeof(value)
        if isinstance(value, (tuple, list, set, frozenset)):
            pending += value
        elif isinstance(value, Struct):
            pending += structs.astuple(value)
        elif isinstance(value, dict):
            pending += (*value, *value.values())
    return size_bytes
