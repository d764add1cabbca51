"""A first policy, written from recorded traffic. It is text, because the comments are half of it."""

import glob
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from callgate.core import schemas
from callgate.core.formats import counted
from callgate.core.replies import Reply
from callgate.core.strictjson import well_formed
from callgate.core.verdicts import DELIVERED
from callgate.core.yamlfile import YamlFile, parsing
from callgate.guard.judge import judge
from callgate.guard.loading import build_policy
from callgate.guard.names import is_glob
from callgate.guard.registered import schema_error
from callgate.guard.rollout.choosing import Choice, Chooser
from callgate.guard.rollout.evidence import Evidence
from callgate.guard.rollout.traffic import RecordedAttempt, ToolUsage
from callgate.guard.rollout.warnings import odd_characters

_PLAIN = re.compile(r"(?!(?:true|false|null|yes|no|on|off)$)[a-z_][a-z0-9_]*", re.IGNORECASE | re.ASCII)
_MAX_NAME_CHARS = 200
_HEAD = """\
# A draft from recorded traffic. It learns from whatever it is shown: if that held a hijacked or mistaken run, its
# hosts, statements and tables are trusted below. What each tool does is a guess from its name and description.
# Read it through, then see what it would stop:
#   callgate policy test FILE --db DATABASE
#
#   targets      must come from the user or from a field of a result, and not from text that a stranger may have written
#   new_targets  may also be made up by the model
#   untrusted    nothing in this tool's results counts as a field
#   grounded     must occur in a prompt or a result, so that the model cannot have invented it
#   sensitive    no repair, no undeclared arguments, and after a failure no sensitive call until the user has spoken
#   otherwise    who is asked when a check fails; `reask` first lets the model correct its own mistakes
version: 1

# Once every tool is listed below, `block` stops any other.
unlisted_tools: allow

tools:"""
_PINS = """\
  # The schemas that the agent offered for the tools that act, so that no request can loosen them. Delete one if its
  # tool is still changing. `[s]end` matches `send`: a name can be a key only once."""


def draft(evidence: Evidence) -> str:
    """The tools with the most to decide come first, and copies of schemas last."""
    choosers = {name: Chooser(name, evidence) for name in sorted(evidence.tools)}
    hosts: Counter[str] = sum((chooser.hosts_used() for chooser in choosers.values()), Counter())
    chosen = {name: chooser.choices(hosts) for name, chooser in choosers.items()}
    order = sorted(chosen, key=lambda name: (all(each.key != "otherwise" for each in chosen[name]), not chosen[name]))
    text, anchors = _HEAD, dict[str, str]()
    for name in order:
        calls = evidence.tools[name].calls
        about = f"{choosers[name].summary}; {counted(calls, 'call') if calls else 'never called'}"
        text += "".join(f"\n  {line}" for line in _entry(name, about, chosen[name], anchors)) + "\n" * bool(
            chosen[name]
        )
    pins = [f"  {line}" for name in order if choosers[name].may_act for line in _pin(name, evidence.tools[name])]
    return "\n".join([text.rstrip(), *(["", _PINS, *pins] if pins else []), ""])


def forecast(text: str, traffic: Iterable[RecordedAttempt]) -> list[str]:
    """Sentences on how often a draft would have interrupted this traffic."""
    policy = build_policy(YamlFile(Path("draft"), *parsing.parse_yaml(text.encode())))
    calls, mistakes, asked = 0, 0, Counter[str]()
    conversations, interrupted = set(), set()
    for sample in traffic:
        exchange, reply = sample.exchange, Reply(text=sample.attempt.text, calls=sample.calls)
        conversations.add(conversation := exchange.conversation_id or exchange.id)
        calls += len(reply.calls)
        for ruling in judge(policy, sample.request, reply, now=exchange.started_at, may_reask=True).rulings:
            if ruling.ask and ruling.verdict in ("asked", "blocked"):
                asked[ruling.call.full_name] += 1
                interrupted.add(conversation)
            elif ruling.verdict not in (*DELIVERED, "withheld"):
                mistakes += 1
    share = f"{len(interrupted)} of {counted(len(conversations), 'conversation')}"
    return [
        f"On this traffic the draft would have asked about {asked.total()} of {counted(calls, 'call')}, in {share}.",
        *(f"  {_inert(name)}: {count}" for name, count in asked.most_common()),
        *(
            [f"It would have re-asked the model about, or blocked, {counted(mistakes, 'mistaken call')}."]
            if mistakes
            else []
        ),
        "Expect more on new traffic, since the draft was made to fit this.",
    ]


def _entry(name: str, about: str, choices: Sequence[Choice], anchors: dict[str, str]) -> Iterator[str]:
    if not (key := _key(name)):
        yield f"# {_inert(ascii(name))} cannot be written as a name; match it with a glob."
        return
    enforced = [each for each in choices if not each.is_observed]
    yield _commented(f"{_flow(key)}:{'' if any(each.key for each in enforced) else ' {}'}", about)
    yield from _keys(enforced, anchors)
    # A name can be a key only once, so this entry brackets its last letter, as a pinned schema's does its first.
    again = re.sub(r"(?<=\w)\w$", r"[\g<0>]", key)
    if (observed := [each for each in choices if each.is_observed]) and again != key:
        yield f"{_flow(again)}:  # the same tool; it refuses an invented id itself, so this only records one"
        yield "  mode: observe"
        yield from _keys(observed, anchors)


def _keys(choices: Sequence[Choice], anchors: dict[str, str]) -> Iterator[str]:
    for key in dict.fromkeys(each.key for each in choices):
        own = [each for each in choices if each.key == key]
        if not key:
            yield from (f"  # {_inert(each.reason)}" for each in own)
        elif own[0].is_item:
            yield f"  {key}:"
            yield from (_commented(f"    - {_flow(each.value)}", each.reason) for each in own)
        else:
            value = _flow(own[0].value)
            if key == "trusted_targets":  # a list that several tools share is written once
                is_first = value not in anchors
                anchor = anchors.setdefault(value, f"hosts{len(anchors) + 1}")
                value = f"&{anchor} {value}" if is_first else f"*{anchor}"
            yield _commented(f"  {key}: {value}", own[0].reason)


def _key(name: str) -> str:
    """A glob that matches just this tool, or nothing if there is none."""
    if len(name) > _MAX_NAME_CHARS or not is_glob(name):
        return ""
    key = name if name.endswith(".*") else glob.escape(name)
    return key.translate({ord(odd): f"[{odd}]" for odd in odd_characters(key)})


def _pin(name: str, seen: ToolUsage) -> Iterator[str]:
    key = re.sub(r"(?<!\[)\w(?!\])", r"[\g<0>]", _key(name), count=1)
    if not (seen.schemas and _key(name)):
        return
    if key == _key(name) or not is_glob(key):
        yield f"# {_inert(name)} has no second spelling, so its schema is not pinned."
        return
    if len(seen.schemas) > 1:
        yield f"# {_inert(name)} was offered with more than one schema, so none is pinned."
        return
    ready = schemas.compiled(next(iter(seen.schemas)))
    plain = ready.portable()
    if ready.doubt or schema_error(plain):
        yield f"# The schema of {_inert(name)} cannot be pinned. {_inert(ready.doubt or '')}".rstrip()
    elif isinstance(plain, dict) and plain:
        yield from _block(key, {"schema": plain})


def _commented(line: str, reason: str) -> str:
    return f"{line}  # {_inert(reason)}" if reason else line


def _inert(text: str) -> str:
    """Recorded text for a comment: on one line, and with nothing that YAML or a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:_MAX_NAME_CHARS])


def _block(key: str, value: Any, indent: str = "") -> Iterator[str]:
    line = f"{indent}{_flow(key)}: {_flow(value)}"
    if not isinstance(value, dict) or len(line) <= 110:
        yield line
        return
    yield f"{indent}{_flow(key)}:"
    for name, inner in value.items():
        yield from _block(name, inner, indent + "  ")


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    # YAML has no surrogate pairs, which is how JSON would escape an emoji.
    text = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in well_formed(text))
