"""How an end user's id is stored: as it is, or as a keyed hash where the policy would keep it back."""

import hmac
from hashlib import sha256

from callgate.recording.columns import name

HASHED = "hmac:"


def in_clear(end_user: str) -> str:
    """An id that a column cannot hold whole ends in its digest, so that two people never become one."""
    if (stored := name(end_user)) == end_user:
        return stored
    return f"{stored[:200]}…{sha256(end_user.encode(errors='surrogatepass')).hexdigest()[:32]}"


def hashed(end_user: str, key: bytes) -> str:
    return prefix_of(key) + hmac.digest(key, end_user.encode(errors="surrogatepass"), "sha256")[:12].hex()


def prefix_of(key: bytes) -> str:
    """How this key's hashes start, which shows a reader whether it has the right key."""
    return f"{HASHED}{hmac.digest(key, b'', 'sha256')[:2].hex()}:"
