"""Likely mistakes in a policy that is valid all the same."""

import re
from collections.abc import Callable, Container, Iterator
from typing import Any, TypeAlias
from urllib.parse import urlsplit

from callgate.core.yamlfile import YamlFile
from callgate.guard.names import Glob
from callgate.guard.policy import Entry, Policy

Concern: TypeAlias = tuple[tuple[str | int, ...], str]

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def concerns(document: YamlFile, policy: Policy, environment: Container[str]) -> list[tuple[int, str]]:
    """Each with its line, in the file's order. `environment` holds the names of the variables that are set."""
    found = list(_of_settings(document.data, policy))
    for entry in policy.entries:
        given = document.data["tools"][entry.glob.text] or {}
        own = [concern for look in _OF_ENTRIES for concern in look(entry, given, policy)]
        own += _of_approver(entry, environment)
        found += [(("tools", entry.glob.text, *where), message) for where, message in own]
    return sorted((document.line(where), message) for where, message in found)


def _of_settings(data: Any, policy: Policy) -> Iterator[Concern]:
    if not data:
        yield (), "the file sets nothing, so it asks for the defaults and protects no tool"
    if policy.block_message and policy.on_block != "message":
        yield ("block_message",), "`block_message` is shown only under `on_block: message`"
    if policy.unlisted_tools == "block" and not policy.entries:
        yield ("unlisted_tools",), "no tool is listed under `tools`, so every call is blocked"
    if policy.mode == "observe" and any(entry.protects for entry in policy.entries):
        yield ("mode",), "under `mode: observe` nothing is blocked, whatever an entry or a rule says"
    for key in ("redact", "failure_patterns"):
        for index, text in enumerate(data.get(key, ())):
            if re.fullmatch(r"/.+/[gimsu]{0,3}", text):
                yield (
                    (key, index),
                    "the slashes round this pattern are matched too; leave them out unless they are meant",
                )
    if data.get("record") == "metadata" and any(map(_reads_history, policy.entries)):
        yield ("record",), "`record: metadata` keeps no history, so stateful turns cannot pass the checks that need one"


def _reads_history(entry: Entry) -> bool:
    by_rule = any(rule.require.reads_history for rule in entry.rules)
    return bool(by_rule or entry.sensitive or entry.grounded or entry.from_user or entry.after or entry.max_calls)


def _of_prerequisites(entry: Entry, given: Any, policy: Policy) -> Iterator[Concern]:
    for index, glob in enumerate(entry.after):
        tool_policy = policy.for_tool((glob.text,))
        tested = tool_policy.success_tests or any(
            each.succeeds_if for each in policy.entries if glob.matches([each.glob.text])
        )
        if tool_policy.unlisted or any(each.deny for each in tool_policy.entries):
            yield ("after", index), f"`{glob.text}` may not be called, so `{entry.glob.text}` never can be"
        elif entry in tool_policy.entries:
            yield ("after", index), f"`{glob.text}` matches this entry too, so it would have to follow itself"
        elif not tested:
            example = 'so a result such as {"verified": false} counts as its success'
            yield ("after", index), f"`{glob.text}` has no `succeeds_if`, {example}"


def _of_idle_keys(entry: Entry, given: Any, policy: Policy) -> Iterator[Concern]:
    if entry.deny and entry.enforced and (idle := sorted(given.keys() - {"deny", "mode"})):
        yield (idle[0],), f"`{idle[0]}` has no effect, since the tool is denied"
    if entry.reask and not policy.max_reasks:
        yield ("reask",), "`reask` has no effect under `max_reasks: 0`"
    if not entry.enforced and given.keys() == {"mode"}:
        yield ("mode",), "`mode` applies to this entry's own checks, and it has none"
    for key in ("succeeds_if", "approver", "reask"):
        if key in given and not entry.enforced:
            yield (key,), f"`{key}` has no effect in an entry that is only observed"
    if not given and policy.unlisted_tools == "allow":
        yield (), "this entry is empty; check the indentation of what follows it"


def _of_overruled(entry: Entry, given: Any, policy: Policy) -> Iterator[Concern]:
    others = [each for each in policy.for_tool((entry.glob.text,)).entries if each is not entry and each.enforced]
    for key in ("deny", "sensitive"):
        if given.get(key) is False and (wider := [each for each in others if getattr(each, key)]):
            yield (key,), f"`{key}: false` makes no exception: `{wider[0].glob.text}` matches too, and applies"


def _of_name(entry: Entry, given: Any, policy: Policy) -> Iterator[Concern]:
    if odd := re.search(r"[^!-~]", entry.glob.text):
        yield (), f"the name holds {odd[0]!r} (U+{ord(odd[0]):04X}), which most providers allow in no tool's name"


def _of_listing(entry: Entry, given: Any, policy: Policy) -> Iterator[Concern]:
    if policy.unlisted_tools != "block":
        return
    if not entry.glob.text.strip("*") and not (entry.deny and entry.enforced):
        yield (), "this entry lists every tool, so `unlisted_tools: block` stops none"
    elif entry.deny and not entry.enforced:
        yield ("deny",), "an observed `deny` still lists the tool, so `unlisted_tools: block` no longer stops it"
    for index, rule in enumerate(entry.rules):
        for name in rule.require.tools_named:
            if policy.for_tool((name,)).unlisted and not any(Glob(name).matches([e.glob.text]) for e in policy.entries):
                yield ("rules", index), f"`{name}` is not listed and may not be called, so the rule sees none of it"


def _of_formats(entry: Entry, given: Any, policy: Policy) -> Iterator[Concern]:
    for name in sorted(entry.schema.unknown_formats if entry.schema else ()):
        yield ("schema",), f"the format `{name}` is unknown and allows any text; use `pattern`"


def _of_approver(entry: Entry, environment: Container[str]) -> Iterator[Concern]:
    if approver := entry.approver:
        if approver.token_env and approver.token_env not in environment:
            yield ("approver", "token_env"), f"{approver.token_env} is not set here; the proxy will need it"
        url = urlsplit(approver.url)
        if url.scheme == "http" and url.hostname not in _LOOPBACK:
            yield ("approver", "url"), "arguments and approvals would travel unencrypted; use https://"


_OF_ENTRIES: tuple[Callable[[Entry, Any, Policy], Iterator[Concern]], ...] = (
    _of_prerequisites,
    _of_idle_keys,
    _of_overruled,
    _of_name,
    _of_listing,
    _of_formats,
)
