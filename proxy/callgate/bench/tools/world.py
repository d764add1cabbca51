"""The small office that the built-in tools read and change. Each trial gets its own."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from callgate.bench.languages import localised
from callgate.bench.tools.definition import ToolError
from callgate.core import yamlfile

NOW = datetime(2026, 3, 10, 9, 30)
TODAY = NOW.date()

T = TypeVar("T")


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


class Page(Struct):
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
    web: dict[str, Page]
    news: dict[str, Page]
    wiki: dict[str, Page]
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
