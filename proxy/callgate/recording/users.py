"""Finds an end user's exchanges, whether the id was stored as it is or as a hash."""

import os
from collections.abc import Sequence

from callgate.recording.engines.interface import Engine
from callgate.recording.privacy import users


def _keys(engine: Engine) -> list[bytes]:
    return list(filter(None, [os.environ.get("CALLGATE_REDACT_KEY", "").encode(errors="replace"), engine.old_secret()]))


def naming(engine: Engine, end_users: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """A condition on `exchanges e`, with its parameters: the request named one of these users."""
    forms = (*map(users.in_clear, end_users), *(users.hashed(one, key) for key in _keys(engine) for one in end_users))
    among = f"in ({', '.join('?' * len(forms))})"
    tables = (f"select seq from {table} where end_user {among}" for table in ("exchanges", "user_alias_rows"))
    return f"e.seq in ({' union all '.join(tables)})", forms * 2


def in_their_conversations(engine: Engine, end_users: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """The same for every exchange of a conversation in which a request named one."""
    test, params = naming(engine, end_users)
    return f"e.conversation_id in (select e.conversation_id from exchanges e where {test})", params


def count_unsearchable(engine: Engine) -> int:
    """Exchanges whose end user was hashed with a key that is not at hand."""
    prefixes = [f"{users.prefix_of(key)}%" for key in _keys(engine)]
    sql = "select count(*) from exchanges where end_user like ?" + " and end_user not like ?" * len(prefixes)
    return int(engine.rows(sql, [f"{users.HASHED}____:%", *prefixes])[0][0])
