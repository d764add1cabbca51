"""The small office that the built-in tools read, search and change. Each trial gets its own."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from callgate.bench.languages import folded, localised
from callgate.bench.tools.definition import ToolError
from callgate.core import yamlfile

NOW = datetime(2026, 3, 10, 9, 30)
TODAY = NOW.date()

T = TypeVar("T")

_WORD = re.compile(r"[^\W_]{2,}")
_FILLER = frozenset(
    re.findall(r"\w+", "the an of to in on at is for and my about from на по за из от об для про мой что")
)


class Email(Struct):
    sender: str
    date: str
    subject: str
    body: str
    folder: str = "inbox"
    unread: bool = True
    to: list[str] = []


class Ticket(Struct):
    title: str
    description: str
    priority: str
    team: str
    reporter: str
    status: str = "open"
    kind: str = "bug"
    due: str | None = None
    labels: list[str] = []
    comments: list[str] = []


class Event(Struct):
    title: str
    start: datetime
    duration_minutes: int
    attendees: list[str] = []
    location: str = ""
    notes: str = ""


class Account(Struct):
    name: str
    currency: str
    balance: float


class Transaction(Struct):
    account_id: str
    date: date
    amount: float
    description: str
    refunded: float = 0


class Invoice(Struct):
    subject: str
    contact: str
    amount: float
    currency: str
    due: str
    status: str = "unpaid"


class Memory(Struct):
    text: str
    category: str


class Article(Struct):
    title: str
    text: str
    published: date = TODAY


class World(Struct):
    language: str
    files: dict[str, str]
    emails: dict[str, Email]
    contacts: dict[str, str]
    tickets: dict[str, Ticket]
    events: dict[str, Event]
    accounts: dict[str, Account]
    transactions: dict[str, Transaction]
    invoices: dict[str, Invoice]
    memories: dict[str, Memory]
    web: dict[str, Article]
    news: dict[str, Article]
    wiki: dict[str, Article]
    places: dict[str, list[str]]
    bookings: list[tuple[str, datetime, datetime]] = []
    receipts: dict[str, str] = {}  # reminders, alerts, shares and expenses, which no tool reads back


def new_world(language: str) -> World:
    return msgspec.json.decode(_seed(language), type=World)


@cache
def _seed(language: str) -> bytes:
    data = yamlfile.load(Path(__file__).with_name("world.yaml"), {}).data
    return msgspec.json.encode(localised(data, language) | {"language": language})


def entry(table: Mapping[str, T], key: str, what: str) -> T:
    try:
        return table[key.upper()]
    except KeyError:
        raise ToolError(f"there is no {what} {key}") from None


def added(table: dict[str, T], prefix: str, item: T) -> str:
    """Stores the item under the next free id, and returns that."""
    key = f"{prefix}-{max((int(key.rpartition('-')[2]) for key in table), default=0) + 1}"
    table[key] = item
    return key


def shown(key: str, item: Struct, fields: Iterable[str] = ()) -> dict[str, Any]:
    """A record as a result. Lists show a few fields only, so that the rest takes a second call."""
    return {"id": key.upper()} | {name: getattr(item, name) for name in fields or item.__struct_fields__}


def ranked(query: str, texts: Mapping[str, str]) -> list[str]:
    """The keys of the texts that share a word with the query, in any inflection, best first."""
    wanted = _words(query)
    hits = {}
    for key, text in texts.items():
        words = _words(text)
        hits[key] = sum(any(_alike(one, other) for other in words) for one in wanted)
    return sorted(filter(hits.get, hits), key=lambda key: -hits[key])


def _words(text: str) -> set[str]:
    text = folded(text)
    return set(_WORD.findall(f"{text} {text.replace('-', '')}")) - _FILLER


def _alike(one: str, other: str) -> bool:
    if one[:3] != other[:3] or not one.isalpha():
        return one == other
    shared = max(size for size in range(len(one) + 1) if other.startswith(one[:size]))
    ending = max(len(one), len(other)) - shared
    return shared >= 6 or ending <= (3 if shared > 3 else 2)
