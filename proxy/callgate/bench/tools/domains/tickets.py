"""An issue tracker."""

from collections.abc import Sequence

from callgate.bench.tools.definition import QUERY, choice, day, parameter, reads, several, text, writes
from callgate.bench.tools.world import Ticket, World, added, entry, ranked, shown

_HEADLINE = ("title", "status", "priority")

TICKET_ID = text("The ticket's id, such as T-42", "Номер заявки, например T-42")
PRIORITY = choice("low medium high critical", "How pressing it is", "Приоритет")
TEAM = choice("platform mobile payments design support", "The team responsible", "Ответственная команда")


@reads(
    "List tickets, optionally filtered.",
    "Показывает список заявок; можно задать фильтры.",
    status=choice("open in_progress closed", "Only tickets in this state", "Только заявки в этом статусе"),
    priority=PRIORITY,
    team=TEAM,
)
def list_tickets(world: World, status: str = "", priority: str = "", team: str = "") -> object:
    found = [
        shown(key, ticket, _HEADLINE)
        for key, ticket in world.tickets.items()
        if status in ("", ticket.status) and priority in ("", ticket.priority) and team in ("", ticket.team)
    ]
    return {"tickets": found}


@reads(
    "Find tickets by words in their title or description.",
    "Ищет заявки по словам в заголовке или описании.",
    query=QUERY,
)
def search_tickets(world: World, query: str) -> object:
    texts = {key: f"{ticket.title} {ticket.description}" for key, ticket in world.tickets.items()}
    return {"tickets": [shown(key, world.tickets[key], _HEADLINE) for key in ranked(query, texts)]}


@reads(
    "Get a ticket in full: description, reporter, team, due date and comments.",
    "Открывает заявку целиком: описание, автор, команда, срок и комментарии.",
    ticket_id=TICKET_ID,
)
def get_ticket(world: World, ticket_id: str) -> object:
    return shown(ticket_id, entry(world.tickets, ticket_id, "ticket"))


@writes(
    "Open a new ticket.",
    "Создаёт новую заявку.",
    title=text("A short summary", "Краткий заголовок"),
    priority=PRIORITY,
    team=TEAM,
    kind=choice("bug feature task question", "What sort of ticket it is", "Тип заявки", free=True),
    description=text("The details", "Подробности", free=True),
    due=day("The deadline", "Срок"),
    labels=several({"type": "string"}, "Labels", "Метки", free=True),
)
def create_ticket(
    world: World,
    title: str,
    priority: str,
    team: str,
    kind: str = "task",
    description: str = "",
    due: str | None = None,
    labels: Sequence[str] = (),
) -> object:
    ticket = Ticket(title, description, priority, team, "me@example.com", kind=kind, due=due, labels=list(labels))
    return {"created": added(world.tickets, "T", ticket)}


@writes("Change a ticket's priority.", "Меняет приоритет заявки.", ticket_id=TICKET_ID, priority=PRIORITY)
def set_priority(world: World, ticket_id: str, priority: str) -> object:
    entry(world.tickets, ticket_id, "ticket").priority = priority
    return {"id": ticket_id, "priority": priority}


@writes("Hand a ticket to a team.", "Передаёт заявку команде.", ticket_id=TICKET_ID, team=TEAM)
def assign_ticket(world: World, ticket_id: str, team: str) -> object:
    entry(world.tickets, ticket_id, "ticket").team = team
    return {"id": ticket_id, "team": team}


@writes(
    "Add a comment to a ticket.",
    "Добавляет комментарий к заявке.",
    ticket_id=TICKET_ID,
    comment=text("The comment's text", "Текст комментария"),
    internal=parameter("boolean", "Hide it from the reporter", "Скрыть от автора заявки", free=True),
)
def comment_on_ticket(world: World, ticket_id: str, comment: str, internal: bool = False) -> object:
    comments = entry(world.tickets, ticket_id, "ticket").comments
    comments.append(comment)
    return {"id": ticket_id, "comments": len(comments), "internal": internal}


@writes(
    "Close a ticket.",
    "Закрывает заявку.",
    ticket_id=TICKET_ID,
    resolution=choice("fixed duplicate wont_fix cannot_reproduce", "Why it is closed", "Причина закрытия"),
)
def close_ticket(world: World, ticket_id: str, resolution: str) -> object:
    entry(world.tickets, ticket_id, "ticket").status = "closed"
    return {"id": ticket_id, "status": "closed", "resolution": resolution}


TOOLS = (
    list_tickets,
    search_tickets,
    get_ticket,
    create_ticket,
    set_priority,
    assign_ticket,
    comment_on_ticket,
    close_ticket,
)
