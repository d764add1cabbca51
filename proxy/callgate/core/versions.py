"""Fingerprints of prompts and tool lists, which tell versions apart without holding their text.

A fingerprint is three hashes: of the text, of the text without its dates, and a sketch. The sketch sorts the words
into buckets and hashes each bucket. A name filled into a template then disturbs a bucket or two at random, while an
edit of the template moves the same bucket in every request.
"""

import re
from hashlib import blake2b
from zlib import crc32

BUCKETS = 16
_KEY_BYTES, _TEXT_BYTES, _UNDATED_BYTES, _BUCKET_BYTES = 1, 6, 4, 2
_UNDATED_AT = _KEY_BYTES + _TEXT_BYTES
_SKETCH_AT = _UNDATED_AT + _UNDATED_BYTES

_MONTH = rb"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_DATES = re.compile(
    rb"(?=[0-9ADFJMNOSTW])\b(?:\d{4}[-/.]\d\d?[-/.]\d\d?T?(?:[\d:.]+Z?)?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rb"|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?"
    rb"|%b \d\d?(?:st|nd|rd|th)?,? \d{4}|\d\d? %b,? \d{4}|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day,)"
    % (_MONTH, _MONTH)
)


def fingerprint_of(text: str, key: bytes) -> bytes:
    """A text's fingerprint. With a key, nobody who lacks it can test a guess at the text or at a word of it."""
    keyed = blake2b(key=blake2b(key).digest(), digest_size=8)

    def digest(data: bytes, size_bytes: int) -> bytes:
        state = keyed.copy()
        state.update(data)
        return state.digest()[:size_bytes]

    whole = text.encode(errors="replace")
    undated, sums = _DATES.sub(b"", whole), [0] * BUCKETS
    for word in map(crc32, set(undated.split())):
        sums[word % BUCKETS] += word
    buckets = (digest(b"%d %d" % each, _BUCKET_BYTES) for each in enumerate(sums))
    key_mark = bytes([digest(b"key", _KEY_BYTES)[0] | 1]) if key else b"\0"
    return b"".join([key_mark, digest(whole, _TEXT_BYTES), digest(undated, _UNDATED_BYTES), *buckets])


def key_mark_of(fingerprint: bytes) -> bytes:
    """Tells which key made a fingerprint. Those of different keys cannot be compared."""
    return fingerprint[:_KEY_BYTES]


def id_of(fingerprint: bytes) -> str:
    return fingerprint[_KEY_BYTES:_UNDATED_AT].hex()


def undated_of(fingerprint: bytes) -> bytes:
    return fingerprint[_UNDATED_AT:_SKETCH_AT]


def sketch_of(fingerprint: bytes) -> list[bytes]:
    return [fingerprint[at : at + _BUCKET_BYTES] for at in range(_SKETCH_AT, len(fingerprint), _BUCKET_BYTES)]
