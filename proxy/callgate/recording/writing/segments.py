"""A request is stored as segments, such as one message or the list of tools, and each distinct segment only once."""

from collections.abc import Iterable
from hashlib import sha256

from msgspec import Struct

from callgate.core.linking import mark_of
from callgate.dialects.layout import NOT_A_MESSAGE, Layout, PartKind
from callgate.recording import packing
from callgate.recording.engines.interface import Engine, Row, rows_among
from callgate.recording.privacy import credentials
from callgate.recording.privacy.bodies import censor_body, may_be_stream
from callgate.recording.privacy.censor import Censor

_DIGEST_BYTES = 20
_NOT_MESSAGES = ("frame", "opaque")
# A request names at most this many segments or groups at each level, so its list grows as the logarithm of its history.
_GROUP_SIZE = 16


class Segment(Struct, eq=False, gc=False):
    """What is stored of one part of a request, what is searched, and what it tells of its conversation."""

    raw: bytes
    kind: PartKind
    role: str  # `system` for whatever is no message
    mark: bytes  # see `mark_of`
    has_calls: bool
    text: str = ""  # to be searched
    digest: bytes = b""  # of `kept`
    kept: bytes = b""
    redacted: bool = False
    credentials: tuple[str, ...] = ()  # that were taken out of it
    id: int = 0  # until it is stored
    has_text: bool = True  # False once `text` has been let go to save memory


def read_segment(raw: bytes, kind: PartKind, digest: bytes, layout: Layout | None, censor: Censor | None) -> Segment:
    """Does all the work on one part of a request. With no censor, nothing of it is going to be stored."""
    message = layout.read(raw, kind) if layout else NOT_A_MESSAGE
    parts = [message.text]
    for result in message.results:
        parts.append(result.text)
    for call in message.calls:
        parts += (call.name, call.arguments)
    segment = Segment(raw, kind, message.role, mark_of(message), bool(message.calls))
    if censor:
        kept = _without_credentials(segment)
        if censor.may_change(kept) or (kind == "opaque" and may_be_stream(kept)):
            matches, before = censor.matches, kept
            kept = censor_body(kept, censor) if kind == "opaque" else censor.document(kept)
            if kept != before:
                parts = [censor.text(part) for part in parts]
            segment.redacted = censor.matches > matches
        segment.text = "\n".join(parts)
        segment.digest = (digest if kept is raw else sha256(kept).digest())[:_DIGEST_BYTES]
        segment.kept = kept
    return segment


def _without_credentials(segment: Segment) -> bytes:
    """A history is the user's and the model's words, except for an entry that defines an MCP server."""
    if segment.kind not in _NOT_MESSAGES and b'"server_label"' not in segment.raw:
        return segment.raw
    found: list[str] = []
    kept = credentials.from_body(segment.raw, found)
    segment.credentials = tuple(found)
    return kept


class SegmentWriter:
    """Stores the segments that the database lacks, within a batch's transaction."""

    def __init__(self, engine: Engine, groups: dict[tuple[int, ...], int], last_id: int) -> None:
        self.last_id = last_id
        self._engine = engine
        self._groups = groups
        self._rows: list[Row] = []

    def store(self, segments: Iterable[Segment]) -> set[Segment]:
        """Gives ids to segments that have none, and returns those that are new to the recording."""
        unknown = dict.fromkeys(segments)
        sql = "select digest, id from pieces where digest in ({})"
        ids: dict[bytes, int] = dict(rows_among(self._engine, sql, {segment.digest for segment in unknown}))
        new = set()
        for segment in unknown:
            if segment.digest not in ids:
                ids[segment.digest] = self._add(segment.digest, packing.pack_segment(segment.kept))
                new.add(segment)
            segment.id = ids[segment.digest]
        return new

    def name(self, segments: list[Segment]) -> list[int]:
        ids = [segment.id for segment in segments]
        while len(ids) > _GROUP_SIZE:
            # The last few are the request's closing frame, which moves with every turn.
            whole = (len(ids) - 1) // _GROUP_SIZE * _GROUP_SIZE
            ids[:whole] = [self._group(tuple(ids[at : at + _GROUP_SIZE])) for at in range(0, whole, _GROUP_SIZE)]
        return ids

    def finish(self) -> None:
        self._engine.insert("pieces", self._rows)

    def _group(self, ids: tuple[int, ...]) -> int:
        """Groups are shared through memory alone: storing one twice costs less than indexing them all."""
        groups = self._groups
        if ids not in groups:
            groups[ids] = self._add(None, packing.encode(ids))
        return -groups[ids]

    def _add(self, digest: bytes | None, data: bytes) -> int:
        self.last_id += 1
        self._rows.append((self.last_id, digest, data))
        return self.last_id
