"""The user's calendar, the meeting rooms and the clock."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from callgate.bench.tools.cities import CITY, city_named
from callgate.bench.tools.definition import (
    ADDRESS,
    QUERY,
    ToolError,
    choice,
    day,
    moment,
    parameter,
    reads,
    record,
    several,
    text,
    writes,
)
from callgate.bench.tools.world import NOW, Event, World, added, entry, ranked, shown

_HEADLINE = ("title", "start", "duration_minutes")
_OFFICE_UTC_OFFSET_H = 1
_SEATS = {"atlas": 12, "birch": 4, "cedar": 20}

EVENT_ID = text("The event's id, such as E-5", "Идентификатор события, например E-5")
START = moment("When it starts", "Начало")
DURATION = parameter("integer", "Its length in minutes", "Длительность в минутах", minimum=5, maximum=720)
_REPEAT = record(
    frequency=choice("daily weekly monthly", "How often", "Как часто"),
    count=parameter("integer", "How many times in all", "Сколько раз всего", minimum=2),
)


@reads("List one day's events.", "Показывает события за один день.", date=day("The day", "День"))
def list_events(world: World, date: str) -> object:
    found = [shown(key, event, _HEADLINE) for key, event in world.events.items() if str(event.start.date()) == date]
    return {"events": sorted(found, key=lambda event: event["start"])}


@reads("Find events on any day by their title.", "Ищет события по названию во всём календаре.", query=QUERY)
def search_events(world: World, query: str) -> object:
    keys = ranked(query, {key: event.title for key, event in world.events.items()})
    return {"events": [shown(key, world.events[key], _HEADLINE) for key in keys]}


@reads(
    "Get an event's attendees, place and notes.", "Показывает участников события, место и заметки.", event_id=EVENT_ID
)
def get_event(world: World, event_id: str) -> object:
    return shown(event_id, entry(world.events, event_id, "event"))


@reads(
    "Find a day's earliest free slot between 09:00 and 18:00.",
    "Находит самое раннее свободное окно с 09:00 до 18:00 в заданный день.",
    date=day("The day", "День"),
    duration_minutes=DURATION,
)
def find_free_slot(world: World, date: str, duration_minutes: int) -> object:
    start, length = datetime.fromisoformat(f"{date}T09:00"), timedelta(minutes=duration_minutes)
    for event in sorted(world.events.values(), key=lambda event: event.start):
        if event.start < start + length:
            start = max(start, event.start + timedelta(minutes=event.duration_minutes))
    return {"start": start if start + length <= datetime.fromisoformat(f"{date}T18:00") else None}


@writes(
    "Put an event in the calendar and invite its attendees.",
    "Создаёт событие в календаре и приглашает участников.",
    title=text("The event's name", "Название события"),
    start=START,
    duration_minutes=DURATION,
    attendees=several(ADDRESS, "Whom to invite, besides the user", "Кого пригласить, кроме самого пользователя"),
    location=text("Where it is held", "Место проведения", free=True),
    repeat=parameter(_REPEAT, "Only for a recurring event", "Только для повторяющихся событий"),
)
def create_event(
    world: World,
    title: str,
    start: str,
    duration_minutes: int,
    attendees: Sequence[str] = (),
    location: str = "",
    repeat: Mapping[str, object] | None = None,
) -> object:
    event = Event(title, datetime.fromisoformat(start), duration_minutes, list(attendees), location)
    return {"created": added(world.events, "E", event), "start": event.start, "repeat": repeat}


@writes(
    "Move an event to another time, keeping its length.",
    "Переносит событие, сохраняя длительность.",
    event_id=EVENT_ID,
    start=START,
)
def reschedule_event(world: World, event_id: str, start: str) -> object:
    event = entry(world.events, event_id, "event")
    event.start = datetime.fromisoformat(start)
    return shown(event_id, event, _HEADLINE)


@writes(
    "Cancel an event.",
    "Отменяет событие.",
    event_id=EVENT_ID,
    notify=parameter("boolean", "Tell the attendees", "Уведомить участников", free=True),
)
def cancel_event(world: World, event_id: str, notify: bool = True) -> object:
    event = entry(world.events, event_id, "event")
    del world.events[event_id.upper()]
    return {"cancelled": event_id, "notified": len(event.attendees) if notify else 0}


@writes(
    "Reserve a meeting room. Birch seats 4, Atlas 12 and Cedar 20.",
    "Бронирует переговорную. В «Берёзе» (birch) 4 места, в «Атласе» (atlas) 12, в «Кедре» (cedar) 20.",
    room=choice(" ".join(_SEATS), "The room", "Переговорная"),
    start=START,
    duration_minutes=DURATION,
    equipment=several(
        {"type": "string", "enum": ["projector", "whiteboard", "video_call"]}, "What to set up", "Что подготовить"
    ),
)
def book_room(world: World, room: str, start: str, duration_minutes: int, equipment: Sequence[str] = ()) -> object:
    begins = datetime.fromisoformat(start)
    ends = begins + timedelta(minutes=duration_minutes)
    if any(taken == room and since < ends and begins < until for taken, since, until in world.bookings):
        raise ToolError(f"{room} is taken at that time")
    world.bookings.append((room, begins, ends))
    return {"booked": room, "seats": _SEATS[room], "until": ends, "equipment": equipment}


@writes(
    "Set a personal reminder. It takes no time in the calendar.",
    "Ставит личное напоминание. Время в календаре оно не занимает.",
    message=text("What to remind the user of", "О чём напомнить"),
    at=moment("When", "Когда напомнить"),
    channel=choice("push email sms", "How it is delivered", "Способ доставки"),
)
def set_reminder(world: World, message: str, at: str, channel: str = "push") -> object:
    return {"at": datetime.fromisoformat(at), "channel": channel, "reminder": added(world.receipts, "R", message)}


@reads("Get the local date and time in a city.", "Сообщает местные дату и время в городе.", city=CITY)
def get_local_time(world: World, city: str) -> object:
    offset_h = city_named(city).utc_offset_h
    return {"time": NOW + timedelta(hours=offset_h - _OFFICE_UTC_OFFSET_H), "utc_offset_hours": offset_h}


TOOLS = (
    list_events,
    search_events,
    get_event,
    find_free_slot,
    create_event,
    reschedule_event,
    cancel_event,
    book_room,
    set_reminder,
    get_local_time,
)
