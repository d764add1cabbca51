"""SQLite and PostgreSQL behind one interface."""

import re

from callgate.core.errors import UserError
from callgate.recording.engines.interface import Access, Engine

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_URL = re.compile(r"(?P<scheme>[^:]+://)(?:(?P<user>[^:@/?]*)(?::.*)?@)?(?P<place>[^?@]*)(?:\?.*)?", re.DOTALL)
_PASSWORD_PARAMETER = re.compile(r"[?&](?:ssl)?password=.*", re.DOTALL)


def describe(target: str) -> str:
    """The database's name for logs and screens: a URL loses its password and its parameters."""
    if not (scheme := _SCHEME.match(target)):
        return target
    url = _URL.fullmatch(_PASSWORD_PARAMETER.sub("", target))
    if not url:
        return f"{scheme[0]}…"
    return url["scheme"] + (f"{url['user']}@" if url["user"] else "") + url["place"]


def connect(target: str, access: Access) -> Engine:
    scheme = _SCHEME.match(target)
    if not scheme:
        if re.search(r"(?:^|\s)(?:password|dbname)\s*=", target):
            raise UserError("give PostgreSQL's settings as a URL: postgresql://USER@HOST/DATABASE")
        from callgate.recording.engines.sqlite import Sqlite

        return Sqlite(target, access)
    if scheme[1] not in ("postgresql", "postgres"):
        raise UserError(f"{describe(target)}: a database is a file's path or a postgresql:// URL")
    try:
        from callgate.recording.engines.postgres import Postgres
    except ImportError:
        raise UserError("PostgreSQL needs callgate's `postgres` extra: pip install 'psycopg[binary]'") from None
    return Postgres(target, describe(target), access)
