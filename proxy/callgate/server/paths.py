"""A request's path, normalised, and the run that it names."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote, unquote_to_bytes

MAX_LABEL_CHARS = 200
_SAFE = "/:@!$&'()*+,;=~"
_ESCAPED_SLASH = re.compile("%2f", re.IGNORECASE)


@lru_cache(256)
def split_path(raw_path: str) -> tuple[str | None, str]:
    """The run's name, if the path starts with `/runs/NAME`, and the rest."""
    segments: list[str] = []
    for segment in _segments(raw_path):
        if segment == "..":
            del segments[-1:]
        elif segment not in ("", "."):
            segments.append(segment)
    if len(segments) > 1 and segments[0].lower() == "runs":
        return unquote(segments[1])[:MAX_LABEL_CHARS], "/" + "/".join(segments[2:])
    return None, "/" + "/".join(segments)


def _segments(raw_path: str) -> list[str]:
    """An escaped slash stays one, as in a model's name, unless it hides a dot segment or an empty one."""
    segments = []
    for raw in raw_path.split("/"):
        pieces = [quote(unquote_to_bytes(piece.encode(errors="replace")), _SAFE) for piece in _ESCAPED_SLASH.split(raw)]
        segments += pieces if {"", ".", ".."} & set(pieces) else ["%2F".join(pieces)]
    return segments
