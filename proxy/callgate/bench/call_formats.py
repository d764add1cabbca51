"""Turns calls that a model wrote as text into structured ones, as a server's own tool parser would.

It happens before the pipeline sees the reply, so the guard judges such calls and the recording lists them.
"""

import hashlib
from collections.abc import Mapping

from msgspec import structs

from callgate.core import strictjson
from callgate.core.calls import Tool
from callgate.core.markup import FAMILIES, Family, find_calls
from callgate.core.replies import Reply
from callgate.dialects.chat import CHAT

STRUCTURED = "openai"
CALL_FORMATS: Mapping[str, tuple[Family, ...]] = {
    "auto": FAMILIES,
    STRUCTURED: (),
    **{family: (family,) for family in FAMILIES},
}

_ID_CHARS = 9  # the one length that every provider accepts


def split_thinking(text: str) -> tuple[str, str]:
    """A server with no reasoning parser leaves the thinking in the text, where it is neither a call nor an answer."""
    thinking, end, said = text.rpartition("</think>")
    return (text, "") if not end and text.lstrip().startswith("<think>") else (thinking + end, said)


def with_written_calls(
    reply: Reply, tools: Mapping[str, Tool], call_format: str, seed: str
) -> tuple[Family, bytes] | None:
    """The format that was found and the new body. The same `seed` gives the calls the same ids."""
    thinking, said = split_thinking(reply.text)
    leak = None if reply.calls or reply.error else find_calls(said, tools, CALL_FORMATS[call_format])
    if not (leak and leak.calls):
        return None
    calls = [
        structs.replace(call, id=hashlib.sha256(f"{seed} {index}".encode()).hexdigest()[:_ID_CHARS])
        for index, call in enumerate(leak.calls)
    ]
    body = strictjson.loads_lenient(CHAT.write_reply(CHAT.revise(reply, calls, thinking + leak.text), False))
    # The recording would otherwise lose what the model really wrote.
    return leak.family, strictjson.encode({**body, "callgate_original_content": reply.text})
