"""Replies shaped like OpenAI's. Each follows from the request's reference, so a client can check what it got."""

import json
import random
from functools import cache

import msgspec

from benchmarks.rig.prose import prose
from benchmarks.rig.requests import TOOL, compact

_BLANK = "ref-############"
_VARIANTS = 32
_TEXT_EVENTS, _ARGUMENT_EVENTS = 196, 19  # with the role, the call's name, the finish, the usage and [DONE]: 220
_HEAD = {
    "id": f"chatcmpl-CkR7mQ2xLw9Ab{_BLANK}",
    "created": 1798000000,
    "model": "scripted-2026-08-07",
    "service_tier": "default",
    "system_fingerprint": "fp_3c9a41d07e",
}
_USAGE = {
    "prompt_tokens": 812,
    "completion_tokens": 231,
    "total_tokens": 1043,
    "prompt_tokens_details": {"cached_tokens": 0, "audio_tokens": 0},
    "completion_tokens_details": {"reasoning_tokens": 0, "audio_tokens": 0},
}


class WrongReplyError(Exception):
    pass


def plain(ref: str, notes: int = 1) -> bytes:
    return _plain(_variant(ref), notes).replace(_BLANK.encode(), ref.encode())


def events(ref: str, scale: int = 1) -> list[bytes]:
    return _events(_variant(ref), scale).replace(_BLANK.encode(), ref.encode()).split(b"\0")


def check(body: bytes, ref: str, stream: bool, scale: int = 1) -> dict:
    """The reply's one call. Raises unless its text and call are those that the model sent for `ref`."""
    try:
        text, calls = _read_stream(body) if stream else _read_plain(body)
        (call,) = calls
        found = (text, call["function"]["name"], json.loads(call["function"]["arguments"]))
    except (ValueError, LookupError, TypeError) as error:
        raise WrongReplyError(f"unreadable ({error}): {body[-300:]!r}") from None
    variant = _variant(ref)
    arguments = _arguments(variant, 1 if stream else scale).replace(_BLANK, ref)
    if found != ("".join(_tokens(variant, scale)) if stream else "", TOOL, json.loads(arguments)):
        raise WrongReplyError(f"not what the model sent: {body[-300:]!r}")
    return call


def _variant(ref: str) -> int:
    return int(ref[-2:], 16) % _VARIANTS


@cache
def _arguments(variant: int, notes: int) -> str:
    rng = random.Random(variant)
    arguments = {"ticket": _BLANK, "priority": "high", "hours": variant}
    return compact({**arguments, "notes": [prose(rng, 60) for _ in range(notes)]}).decode()


@cache
def _tokens(variant: int, scale: int) -> list[str]:
    count = _TEXT_EVENTS + 220 * (scale - 1)
    return [f" {word}" for word in prose(random.Random(variant), 10 * count).split(" ")[:count]]


def _call(arguments: str) -> dict:
    return {"id": f"call_Zp4Tq8Vn{_BLANK}", "type": "function", "function": {"name": TOOL, "arguments": arguments}}


@cache
def _plain(variant: int, notes: int) -> bytes:
    message = {"role": "assistant", "content": None, "tool_calls": [_call(_arguments(variant, notes))], "refusal": None}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "tool_calls"}
    return json.dumps({**_HEAD, "object": "chat.completion", "choices": [choice], "usage": _USAGE}, indent=2).encode()


@cache
def _events(variant: int, scale: int) -> bytes:
    rng = random.Random(variant)

    def event(delta: dict | None, finish_reason: str | None = None) -> bytes:
        choices = [{"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}]
        rest = {"choices": [], "usage": _USAGE} if delta is None else {"choices": choices, "usage": None}
        padding = rng.randbytes(8).hex()[: rng.randrange(16)]
        return b"data: %s\n\n" % compact({**_HEAD, "object": "chat.completion.chunk", **rest, "obfuscation": padding})

    before, after = _arguments(variant, 1).split(_BLANK)
    count = _ARGUMENT_EVENTS - 2
    pieces = [before, _BLANK, *(after[len(after) * n // count : len(after) * (n + 1) // count] for n in range(count))]
    stream = [
        event({"role": "assistant", "content": "", "refusal": None}),
        *(event({"content": token}) for token in _tokens(variant, scale)),
        event({"tool_calls": [{"index": 0, **_call("")}]}),
        *(event({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}) for piece in pieces),
        event({}, "tool_calls"),
        event(None),
        b"data: [DONE]\n\n",
    ]
    return b"\0".join(stream)


def _read_plain(body: bytes) -> tuple[str, list[dict]]:
    message = msgspec.json.decode(body)["choices"][0]["message"]
    return message.get("content") or "", message["tool_calls"]


def _read_stream(body: bytes) -> tuple[str, list[dict]]:
    *lines, last = [line[5:] for line in body.split(b"\n") if line.startswith(b"data:")]
    if last.strip() != b"[DONE]":
        raise ValueError("the stream has no end")
    text, calls = [], {}
    for chunk in msgspec.json.decode(b"[%s]" % b",".join(lines)):
        for choice in chunk["choices"]:
            text.append(choice["delta"].get("content") or "")
            for piece in choice["delta"].get("tool_calls") or ():
                call = calls.setdefault(piece["index"], {**piece, "function": {"name": "", "arguments": ""}})
                for key in ("name", "arguments"):
                    call["function"][key] += piece["function"].get(key) or ""
    return "".join(text), list(calls.values())
