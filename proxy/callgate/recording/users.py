"""End users' ids: stored as they are, or as a keyed hash where the policy would keep them back, and found again."""

import hmac
import re
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256

from callgate.recording.columns import name
from callgate.recording.engines.interface import Engine
from callgate.recording.loading import Loader
from callgate.recording.privacy.censor import configured_key, mark_for

HASHED = "hmac:"

_MARK = re.compile(r"\[redacted:[0-9a-f]{16}\]")
# Fingerprints came after the column, so every exchange that is older than it lies before the first of them.
_OLDER = (
    "select seq from exchanges where seq > ? and end_user is null and kept != 'metadata'"
    f" and seq < coalesce((select min(seq) from fingerprint_rows), {2**62}) order by seq"
)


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


class Finder:
    """Finds end users' exchanges. A recording's first format had no column for them, so there it reads the requests."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._older: dict[str, list[int]] = defaultdict(list)  # each `seq`, by the id in its stored request
        self._read_to = 0

    def naming(self, end_users: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        """A condition on `exchanges e`, with its parameters: the request named one of these."""
        keys = self._keys()
        forms = (*map(in_clear, end_users), *(hashed(one, key) for key in keys for one in end_users))
        among = f"in ({', '.join('?' * len(forms))})"
        queries = [f"select seq from {table} where end_user {among}" for table in ("exchanges", "user_alias_rows")]
        older = [
            str(seq)
            for stored, seqs in self._read_older().items()
            if any(_stands_for(stored, one, keys) for one in end_users)
            for seq in seqs
        ]
        if older:
            queries.append(f"select seq from exchanges where seq in ({', '.join(older)})")
        return f"e.seq in ({' union all '.join(queries)})", forms * 2

    def count_unsearchable(self) -> int:
        """Exchanges whose end user was hashed with a key that is not at hand."""
        prefixes = [f"{prefix_of(key)}%" for key in self._keys()]
        sql = "select count(*) from exchanges where end_user like ?" + " and end_user not like ?" * len(prefixes)
        older = 0 if prefixes else sum(len(seqs) for stored, seqs in self._read_older().items() if _MARK.search(stored))
        return older + int(self._engine.rows(sql, [f"{HASHED}____:%", *prefixes])[0][0])

    def _keys(self) -> list[bytes]:
        return list(filter(None, [configured_key(), self._engine.old_secret()]))

    def _read_older(self) -> dict[str, list[int]]:
        if seqs := [seq for (seq,) in self._engine.stream(_OLDER, [self._read_to])]:
            # Imported here because the dialects would slow the start of every `log` command.
            from callgate.dialects.setups import InlinePart, read_setup

            for recorded in Loader(self._engine).load(seqs):
                for stored in read_setup([InlinePart(recorded.exchange.request.body, "opaque")]).end_users:
                    self._older[stored].append(recorded.seq)
            self._read_to = seqs[-1]
        return self._older


def in_their_conversations(naming: str) -> str:
    """Widens a condition from `Finder.naming` to every exchange of those conversations."""
    return f"e.conversation_id in (select e.conversation_id from exchanges e where {naming})"


def _stands_for(stored: str, given: str, keys: Sequence[bytes]) -> bool:
    """Whether an id in a stored request is this one, where `redact` may have left marks for parts of it."""
    if not (mark := _MARK.search(stored)):
        return stored == given
    return given.startswith(stored[: mark.start()]) and any(
        mark_for(given[mark.start() : end], key) == mark[0] and _stands_for(stored[mark.end() :], given[end:], keys)
        for end in range(len(given), mark.start(), -1)
        for key in keys
    )
