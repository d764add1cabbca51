"""Splits requests into segments, and remembers them, so that an exchange costs what is new in it.

Most requests start and end like an earlier one. Comparing bytes finds that far more cheaply than parsing and
hashing, which are left for the stretch in between.
"""

from hashlib import sha256
from sys import getsizeof

from callgate.dialects.layout import Layout, PartKind
from callgate.recording.privacy.censor import Censor
from callgate.recording.writing.segments import Segment, read_segment

# Long enough to get past the boilerplate with which different messages start.
_SAMPLE_BYTES = 256
_SEGMENT_OVERHEAD_BYTES = 600
_SUCCESSOR_OVERHEAD_BYTES = 450


class SegmentCache:
    """Splits the requests of one dialect under one policy's privacy settings, which decide how a segment is kept."""

    def __init__(self, layout: Layout | None) -> None:
        self.size_bytes = 0
        self.bodies_bytes = 0  # the part of `size_bytes` that `shed` frees
        self._holding: list[Segment] = []  # the segments that have their bytes
        self._layout = layout
        self._by_content: dict[tuple[str, bytes], Segment] = {}
        self._latest: dict[Segment | None, Segment] = {}  # what followed a segment last time, which is the best guess
        self._successors: dict[tuple[Segment | None, bytes], Segment] = {}  # all that have, by their first bytes
        self._endings: dict[Segment, list[Segment]] = {}  # what came after the history that this entry was last seen in

    def split(self, body: bytes, censor: Censor | None) -> list[Segment]:
        if not (body and self._layout):
            return [self._segment(body, "opaque", censor)] if body else []
        segments, start = self._known_start(body)
        ending = self._endings.get(segments[-1], []) if segments else []
        end = _start_of(ending, body)
        cuts = self._layout.entries_between(body, start, end) if start <= end < len(body) else None
        if cuts is None:
            segments, start, ending = [], 0, []
            cuts = self._layout.cuts(body)
        known = len(segments)
        for end, kind in cuts:
            segment = self._segment(body[start:end], kind, censor)
            previous = segments[-1] if segments else None
            self._latest[previous] = segment
            if end - start >= _SAMPLE_BYTES:
                self._successors[previous, segment.raw[:_SAMPLE_BYTES]] = segment
            segments.append(segment)
            start = end
        self._grow(len(cuts) * _SUCCESSOR_OVERHEAD_BYTES)
        entries = [segment for segment in segments[known:] if segment.kind == "entry"]
        if entries:
            rest = ending or segments[len(segments) - segments[::-1].index(entries[-1]) :]
            self._endings.update(dict.fromkeys(entries, rest))
        segments += ending
        self._restore_input(segments, censor)
        return segments

    def shed(self) -> None:
        """Lets go of segments' bytes, which must all be stored. Hashing still finds them, without reading them."""
        for segment in self._holding:
            segment.raw, segment.kept, segment.text, segment.has_text = b"", b"", "", False
        self.size_bytes -= self.bodies_bytes
        self.bodies_bytes, self._holding, self._latest, self._successors, self._endings = 0, [], {}, {}, {}

    def _grow(self, size_bytes: int) -> None:
        self.size_bytes += size_bytes
        self.bodies_bytes += size_bytes

    def _restore_input(self, segments: list[Segment], censor: Censor | None) -> None:
        """What came since the model last spoke is indexed even if it was seen before."""
        for segment in reversed(segments):
            if segment.role == "assistant":
                return
            if not segment.has_text and segment.role != "system":
                segment.text = read_segment(segment.raw, segment.kind, b"", self._layout, censor).text
                segment.has_text = True

    def _known_start(self, body: bytes) -> tuple[list[Segment], int]:
        """The known segments with which the body starts, up to an entry, and where they end."""
        segments: list[Segment] = []
        start, previous = 0, None
        while segment := self._latest.get(previous):
            if not body.startswith(segment.raw, start):
                segment = self._successors.get((previous, body[start : start + _SAMPLE_BYTES]))
                if not (segment and body.startswith(segment.raw, start)):
                    break
            segments.append(segment)
            start, previous = start + len(segment.raw), segment
        while segments and segments[-1].kind != "entry":
            start -= len(segments.pop().raw)
        return segments, start

    def _segment(self, raw: bytes, kind: PartKind, censor: Censor | None) -> Segment:
        digest = sha256(raw).digest()
        segment = self._by_content.get((kind, digest))
        if segment is None:
            segment = self._by_content[kind, digest] = read_segment(raw, kind, digest, self._layout, censor)
            self.size_bytes += _SEGMENT_OVERHEAD_BYTES
        elif segment.raw:
            return segment
        segment.raw = raw
        self._holding.append(segment)
        self._grow(len(raw) + getsizeof(segment.text))
        return segment


def _start_of(ending: list[Segment], body: bytes) -> int:
    """Where these segments start if the body ends with them, else its length."""
    end = len(body)
    for segment in reversed(ending):
        if not body.endswith(segment.raw, 0, end):
            return len(body)
        end -= len(segment.raw)
    return end
