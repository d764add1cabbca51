"""Finds a request's end users and the fingerprints of its prompt and tools. A resent segment is not read again."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct

from callgate.core.versions import fingerprint_of
from callgate.dialects.layout import Layout
from callgate.dialects.setups import (
    RequestPart,
    RequestSetup,
    is_value,
    may_name_end_user,
    prompt_text,
    read_setup,
    tools_text,
)
from callgate.recording.writing.segments import Segment

_MAX_REMEMBERED = 2000


class Fingerprinted(Struct, frozen=True, gc=False):
    """A fingerprint is None where the request does not tell, as in a stateful turn that inherits its tools."""

    end_users: tuple[str, ...] = ()
    is_frame_redacted: bool = False  # a pattern may match a field's name and its value together
    prompt: bytes | None = None
    tools: bytes | None = None


def prompt_parts(setup: RequestSetup, segments: Sequence[Segment]) -> tuple[RequestPart, ...] | None:
    """The field for a system prompt, or else the system messages with which the history starts."""
    if setup.system:
        return (setup.system,)
    if setup.is_stateful:
        return None
    entries = (segment for segment in segments if segment.kind == "entry")
    return tuple(takewhile(lambda segment: segment.role == "system", entries))


class SetupCache:
    """For the segments of one `SegmentCache`, which compare by identity."""

    def __init__(self, layout: Layout | None, key: bytes) -> None:
        self._layout, self._key = layout, key
        self._setups: dict[tuple[Segment, ...], tuple[RequestSetup, bool]] = {}
        self._prompts: dict[tuple[RequestPart, ...], bytes] = {}
        self._tools: dict[RequestPart | None, bytes] = {}

    def read(self, segments: list[Segment]) -> Fingerprinted:
        if not (segments and self._layout) or segments[0].kind == "opaque":
            is_named = bool(segments) and may_name_end_user(segments[0].raw)
            return Fingerprinted(read_setup(segments).end_users if is_named else ())
        frames = tuple([segment for segment in segments if segment.kind != "entry"])
        if frames not in self._setups:
            if len(self._setups) + len(self._prompts) > _MAX_REMEMBERED:
                self._setups, self._prompts, self._tools = {}, {}, {}
            self._setups[frames] = read_setup(frames), any(one.redacted and not is_value(one) for one in frames)
        setup, is_redacted = self._setups[frames]
        parts, prompt, tools = prompt_parts(setup, segments), None, None
        if parts is not None and (prompt := self._prompts.get(parts)) is None:
            prompt = self._prompts[parts] = fingerprint_of(prompt_text(parts, self._layout), self._key)
        if (setup.tools or not setup.is_stateful) and (tools := self._tools.get(setup.tools)) is None:
            tools = self._tools[setup.tools] = fingerprint_of(tools_text(setup.tools), self._key)
        return Fingerprinted(setup.end_users, is_redacted, prompt, tools)
