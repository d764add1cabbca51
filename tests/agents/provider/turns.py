"""What the scripted model says, in no dialect."""

import json
import uuid
from dataclasses import dataclass


@dataclass(frozen=True)
class Turn:
    calls: tuple = ()  # each a (name, arguments) pair or, for Responses, a whole output item
    text: str = ""
    reasoning: str = ""


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def named_event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
