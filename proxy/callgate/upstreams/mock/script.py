"""The mock with a script: a YAML list of replies.

Its place in the script is read from each request's history, so conversations never disturb each other and a retry
gets the same reply. A re-ask moves on by one reply, although the agent's history will not show it; so the place is
written into each call's id.
"""

import re
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec import structs

from callgate.core import yamlfile
from callgate.core.calls import Call
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.written import as_text
from callgate.dialects.documents import new_id

_CALL_ID = re.compile(r"call_mock(\d{1,6})_")


class Script:
    def __init__(self, path: Path) -> None:
        document = yamlfile.load(path, yamlfile.published_schema("upstreams", "mock"))
        self._replies = [_reply(entry) for entry in document.data["replies"]]

    def answer(self, request: Request) -> Reply:
        """The reply at the request's place in the script, or past its end the last one again."""
        place = min(self._place(request), len(self._replies) - 1)
        reply = self._replies[place]
        calls = tuple(structs.replace(call, id=new_id(f"call_mock{place}_", 8)) for call in reply.calls)
        return structs.replace(reply, calls=calls)

    def _place(self, request: Request) -> int:
        place = 0
        for role, entries in groupby(request.history, key=lambda message: message.role):
            if role == "assistant":
                turn = list(entries)
                marks = [int(mark[1]) for entry in turn for call in entry.calls if (mark := _CALL_ID.match(call.id))]
                place = 1 + (max(marks) if marks else self._place_of("".join(entry.text for entry in turn), place))
        return place

    def _place_of(self, said: str, earliest: int) -> int:
        """The script's next reply in prose, if that is what was said."""
        for place, reply in enumerate(self._replies[earliest:], earliest):
            if not reply.calls:
                return place if said.endswith(reply.text) else earliest
        return earliest


def _reply(entry: Mapping[str, Any]) -> Reply:
    calls = tuple(Call("", call["tool"], as_text(call.get("arguments", {}))) for call in entry.get("calls", ()))
    return Reply(text=entry.get("text", ""), reasoning=entry.get("reasoning", ""), calls=calls)
