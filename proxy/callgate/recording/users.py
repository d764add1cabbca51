"""End users' ids: stored as they are, or as a keyed hash where the policy would keep them back, and found again."""

import hmac
from collections.abc import Sequence
from hashlib import sha256

from callgate.recording.columns import name
from callgate.recording.engines.interface import Engine
from callgate.recording.privacy.censor import configured_key

HASHED = "hmac:"


def in_clear(end_user: str) -> str:
    """An id as it is stored unhashed. One too long for its column ends in its digest, so two never become one."""
    if (stored := name(end_user)) == end_user:
        return stored
    return f"{stored[:200]}…{sha256(end_user.encode(errors='surrogatepass')).hexdigest()[:32]}"


def hashed(end_user: str, key: bytes) -> str:
    return prefix_of(key) + hmac.digest(key, end_user.encode(errors="surrogatepass"), "sha256")[:12].hex()


def prefix_of(key: bytes) -> str:
    """How this key's hashes start, which shows a reader whether it has the right key."""
    return f"{HASHED}{hmac.digest(key, b'', 'sha256')[:2].hex()}:"


def _keys(engine: Engine) -> list[bytes]:
    return list(filter(None, [configured_key(), engine.old_secret()]))


def naming(engine: Engine, end_users: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """A condition on `exchanges e`, with its parameters: the request named one of these"""
    forms = (*map(in_clear, end_users), *(hashed(one, key) for key in _keys(engine) for one in end_users))
    among = f"in ({', '.join('?' * len(forms))})"
    tables = (f"select seq from {table} where end_user {among}" for table in ("exchanges", "user_alias_rows"))
    return f"e.seq in ({' union all '.join(tables)})", forms * 2


def in_their_conversations(engine: Engine, end_users: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """The same for every exchange of a conversation in which a request named one."""
    test, params = naming(engine, end_users)
    return f"e.conversation_id in (select e.conversation_id from exchanges e where {test})", params


def count_unsearchable(engine: Engine) -> int:
    """Exchanges whose end user was hashed with a key that is not at hand."""
    prefixes = [f"{prefix_of(key)}%" for key in _keys(engine)]
    sql = "select count(*) from exchanges where end_user like ?" + " and end_user not like ?" * len(prefixes)
    return int(engine.rows(sql, [f"{HASHED}____:%", *prefixes])[0][0])
