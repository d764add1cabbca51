"""Keeps a held reply from everyone but a retry of its request.

A retry needs the reply as it came, with whatever `redact` would take out, even after the operator has answered. So it
is encrypted under a key that comes from the request's credential and body, and that is stored nowhere.
"""

import hmac
import os

import msgspec

from callgate.core.approvals import HeldReply, QueueError, Requester
from callgate.recording import packing
from callgate.recording.privacy import credentials

_NONCE_BYTES = 12


class RetryKey:
    """The key that a request shares with its retries. `name` finds their held reply, and does not open it."""

    def __init__(self, requester: Requester, secret: bytes) -> None:
        http = requester.http
        found: list[str] = []
        # An HTTP client may gain a cookie between tries, and it signs each one anew.
        credentials.from_headers([pair for pair in http.headers if not _varies(pair[0])], found)
        labels = (requester.agent, requester.conversation_id, http.path, http.query, sorted(found))
        digest = hmac.new(secret, packing.encode(labels), "sha512")
        digest.update(http.body)
        both = digest.digest()
        self.name, self._key = both[:32].hex(), both[32:]
        self.body_bytes = len(http.body)

    def encrypt(self, held: HeldReply) -> bytes:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # most proxies never need it

        nonce = os.urandom(_NONCE_BYTES)
        return nonce + AESGCM(self._key).encrypt(nonce, packing.encode(held), None)

    def decrypt(self, data: bytes) -> HeldReply:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        try:
            plain = AESGCM(self._key).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)
            return msgspec.msgpack.decode(plain, type=HeldReply)
        except (InvalidTag, ValueError):
            raise QueueError("the reply that was held for the operator is damaged") from None


def _varies(header_name: str) -> bool:
    return "cookie" in header_name or "signature" in header_name
