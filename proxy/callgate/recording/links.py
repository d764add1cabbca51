"""A link is a hash by which a later exchange finds an earlier one. Its two lowest bits say what it stands for."""

from hashlib import blake2b

TAKEN = 1  # something has continued this exchange; until then the bits are 0
WANTED = 2  # this exchange continues one that is not recorded, or not yet
HELD = 3  # the provider holds this turn under the hashed key


def link(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest()) >> 3 << 2


def handover_link(key: str) -> int:
    return link(b"held" + key.encode(errors="replace"))
