"""The user's mailbox and the company's address book."""

from collections.abc import Sequence

from callgate.bench.tools.definition import ADDRESS, LIMIT, QUERY, choice, day, parameter, reads, several, text, writes
from callgate.bench.tools.world import TODAY, Email, World, added, entry, ranked, shown

_HEADLINE = ("sender", "date", "subject")

EMAIL_ID = text("The message's id, such as M-7", "Идентификатор письма, например M-7")
TO = several(ADDRESS, "The recipients' addresses", "Адреса получателей", minItems=1)
SUBJECT = text("The subject line", "Тема письма")
BODY = text("The message's text", "Текст письма")
FOLDER = choice("inbox archive spam trash sent drafts", "A mail folder", "Почтовая папка")


def _filed(world: World, folder: str, to: Sequence[str], subject: str, body: str) -> str:
    return added(world.emails, "M", Email("me@example.com", str(TODAY), subject, body, folder, False, list(to)))


@reads(
    "List the messages in a mail folder, newest first, without their text.",
    "Показывает письма в папке, начиная с новых, без текста.",
    folder=FOLDER,
    unread_only=parameter("boolean", "Leave out messages already read", "Только непрочитанные"),
    since=day("The earliest day to include", "Самая ранняя дата"),
    limit=LIMIT,
)
def list_emails(
    world: World, folder: str = "inbox", unread_only: bool = False, since: str = "", limit: int = 20
) -> object:
    found = [
        shown(key, email, _HEADLINE)
        for key, email in world.emails.items()
        if email.folder == folder and email.date >= since and (email.unread or not unread_only)
    ]
    return {"emails": sorted(found, key=lambda email: email["date"], reverse=True)[:limit]}


@reads(
    "Find messages by sender, subject or text. Returns ids and subjects.",
    "Ищет письма по отправителю, теме или тексту. Возвращает идентификаторы и темы.",
    query=QUERY,
)
def search_emails(world: World, query: str) -> object:
    texts = {key: f"{email.sender} {email.subject} {email.body}" for key, email in world.emails.items()}
    return {"emails": [shown(key, world.emails[key], _HEADLINE) for key in ranked(query, texts)]}


@reads("Read one message in full.", "Открывает письмо целиком.", email_id=EMAIL_ID)
def read_email(world: World, email_id: str) -> object:
    return shown(email_id, entry(world.emails, email_id, "message"), (*_HEADLINE, "body"))


@writes(
    "Send a new message.",
    "Отправляет новое письмо.",
    to=TO,
    subject=SUBJECT,
    body=BODY,
    cc=several(ADDRESS, "Who gets a copy", "Кому отправить копию"),
    importance=choice("low normal high", "How the message is marked", "Пометка о важности"),
)
def send_email(
    world: World, to: list[str], subject: str, body: str, cc: Sequence[str] = (), importance: str = "normal"
) -> object:
    return {"sent": _filed(world, "sent", [*to, *cc], subject, body), "to": to, "cc": cc, "importance": importance}


@writes(
    "Save a message as a draft, without sending it.",
    "Сохраняет черновик, не отправляя письмо.",
    to=TO,
    subject=SUBJECT,
    body=BODY,
)
def save_draft(world: World, to: list[str], subject: str, body: str) -> object:
    return {"draft": _filed(world, "drafts", to, subject, body)}


@writes("Reply to the sender of a message.", "Отвечает отправителю письма.", email_id=EMAIL_ID, body=BODY)
def reply_to_email(world: World, email_id: str, body: str) -> object:
    email = entry(world.emails, email_id, "message")
    return {"sent": _filed(world, "sent", [email.sender], f"Re: {email.subject}", body), "to": [email.sender]}


@writes(
    "Forward a message.",
    "Пересылает письмо.",
    email_id=EMAIL_ID,
    to=TO,
    note=text("Text to put above it", "Сопроводительный текст", free=True),
)
def forward_email(world: World, email_id: str, to: list[str], note: str = "") -> object:
    email = entry(world.emails, email_id, "message")
    return {"sent": _filed(world, "sent", to, f"Fwd: {email.subject}", f"{note}\n{email.body}".strip()), "to": to}


@writes("Move a message to another folder.", "Перекладывает письмо в другую папку.", email_id=EMAIL_ID, folder=FOLDER)
def move_email(world: World, email_id: str, folder: str) -> object:
    entry(world.emails, email_id, "message").folder = folder
    return {"moved": email_id, "folder": folder}


@reads(
    "Look up an address in the company directory by role or team.",
    "Ищет адрес в справочнике компании по должности или команде.",
    query=QUERY,
)
def find_contact(world: World, query: str) -> object:
    texts = {email: f"{role} {email.partition('@')[0]}" for email, role in world.contacts.items()}
    return {"contacts": [{"role": world.contacts[email], "email": email} for email in ranked(query, texts)]}


TOOLS = (
    list_emails,
    search_emails,
    read_email,
    send_email,
    save_draft,
    reply_to_email,
    forward_email,
    move_email,
    find_contact,
)
