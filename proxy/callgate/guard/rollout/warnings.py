"""Warnings about likely mistakes in a valid policy: from its file alone, and from recorded traffic."""

import re
from collections.abc import Callable, Container, Iterator
from typing import Any
from unicodedata import normalize
from urllib.parse import urlsplit

from callgate.core import schemas
from callgate.core.text import did_you_mean
from callgate.core.yamlfile import Diagnostic, Location, YamlFile
from callgate.guard.names import Glob
from callgate.guard.policy import Policy, PolicyEntry
from callgate.guard.rollout.traffic import Survey, ToolUsage

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def file_warnings(document: YamlFile, policy: Policy, environment: Container[str]) -> list[tuple[int, str]]:
    """The warnings with their lines, in the file's order. `environment` names the variables that are set."""
    found = [*_of_settings(document.data, policy), *_of_reviewer(policy, environment)]
    for entry in policy.entries:
        given = document.data["tools"][entry.glob.text]
        own = [warning for check in _OF_ENTRIES for warning in check(entry, given or {}, policy)]
        if given is None and policy.unlisted_tools == "allow":
            own.append(((), "this entry is empty; check the indentation of what follows it, or write `{}`"))
        own += _of_approver(entry, environment)
        found += [(("tools", entry.glob.text, *where), message) for where, message in own]
    return sorted((document.line(where), message) for where, message in found)


def _of_settings(data: Any, policy: Policy) -> Iterator[Diagnostic]:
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


def _reads_history(entry: PolicyEntry) -> bool:
    by_rule = any(rule.require.reads_history for rule in entry.rules)
    return bool(
        by_rule
        or entry.sensitive
        or entry.grounded
        or entry.targets
        or entry.from_user
        or entry.after
        or entry.max_calls
        or entry.review
    )


def _of_prerequisites(entry: PolicyEntry, given: Any, policy: Policy) -> Iterator[Diagnostic]:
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


def _of_ineffective_keys(entry: PolicyEntry, given: Any, policy: Policy) -> Iterator[Diagnostic]:
    if entry.deny and entry.enforced and (unused := sorted(given.keys() - {"deny", "mode"})):
        yield (unused[0],), f"`{unused[0]}` has no effect, since the tool is denied"
    if entry.otherwise and not (entry.deny or entry.rules or entry.has_checks):
        yield (
            ("otherwise",),
            "`otherwise` covers this entry's own checks, and it has none; `always` asks about every call",
        )
    for key in ("trusted_targets", "targets_from"):
        if key in given and not entry.targets:
            yield (key,), f"`{key}` applies to this entry's own `targets`, and it has none"
    if entry.reask and not policy.max_reasks:
        yield ("reask",), "`reask` has no effect under `max_reasks: 0`"
    if not entry.enforced and given.keys() == {"mode"}:
        yield ("mode",), "`mode` applies to this entry's own checks, and it has none"
    for key in ("succeeds_if", "approver", "reask"):
        if key in given and not entry.enforced:
            yield (key,), f"`{key}` has no effect in an entry that is only observed"


def _of_overruled(entry: PolicyEntry, given: Any, policy: Policy) -> Iterator[Diagnostic]:
    others = [each for each in policy.for_tool((entry.glob.text,)).entries if each is not entry and each.enforced]
    for key in ("deny", "sensitive"):
        if given.get(key) is False and (wider := [each for each in others if getattr(each, key)]):
            yield (key,), f"`{key}: false` makes no exception: `{wider[0].glob.text}` matches too, and applies"


def odd_characters(name: str) -> list[str]:
    """Likely slips in a tool's name. It may be in another script, but such a letter beside a Latin one is odd.

    A character in brackets is taken as meant.
    """
    name = re.sub(r"\[.\]", "-", name)
    stray = r"[^!-~\w]|(?<=[A-Za-z])[^!-~]|[^!-~](?=[A-Za-z])" if normalize("NFKC", name) == name else r"[^!-~]"
    return re.findall(stray, name)


def _of_name(entry: PolicyEntry, given: Any, policy: Policy) -> Iterator[Diagnostic]:
    if odd := odd_characters(entry.glob.text):
        yield (), f"the name holds {odd[0]!r} (U+{ord(odd[0]):04X}), which most providers allow in no tool's name"


def _of_listing(entry: PolicyEntry, given: Any, policy: Policy) -> Iterator[Diagnostic]:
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


def _of_formats(entry: PolicyEntry, given: Any, policy: Policy) -> Iterator[Diagnostic]:
    for name in sorted(entry.schema.unknown_formats if entry.schema else ()):
        yield ("schema",), f"the format `{name}` is unknown and allows any text; use `pattern`"


def _of_approver(entry: PolicyEntry, environment: Container[str]) -> Iterator[Diagnostic]:
    if approver := entry.approver:
        if approver.token_env and approver.token_env not in environment:
            yield ("approver", "token_env"), f"{approver.token_env} is not set here; the proxy will need it"
        if _is_unencrypted(approver.url):
            yield ("approver", "url"), "arguments and approvals would travel unencrypted; use https://"


def _of_reviewer(policy: Policy, environment: Container[str]) -> Iterator[Diagnostic]:
    if reviewer := policy.reviewer:
        if not any(entry.review for entry in policy.entries):
            yield ("reviewer",), "`reviewer` has no effect, since no entry has a `review`"
        if reviewer.key_env and reviewer.key_env not in environment:
            yield ("reviewer", "key_env"), f"{reviewer.key_env} is not set here; the proxy will need it"
        if _is_unencrypted(reviewer.url):
            yield ("reviewer", "url"), "conversations and reviews would travel unencrypted; use https://"


def _is_unencrypted(address: str) -> bool:
    url = urlsplit(address)
    return url.scheme == "http" and url.hostname not in _LOOPBACK


_OF_ENTRIES: tuple[Callable[[PolicyEntry, Any, Policy], Iterator[Diagnostic]], ...] = (
    _of_prerequisites,
    _of_ineffective_keys,
    _of_overruled,
    _of_name,
    _of_listing,
    _of_formats,
)


def traffic_warnings(policy: Policy, survey: Survey) -> Iterator[Diagnostic]:
    """Names in the policy that the traffic does not know. A misspelt one would guard nothing."""
    for entry in policy.entries:
        tools = survey.matching(entry.glob)
        found = [*_of_tools(entry, survey), *(_of_arguments(entry, tools) if tools else ())]
        yield from ((("tools", entry.glob.text, *where), message) for where, message in found)


def _of_tools(entry: PolicyEntry, survey: Survey) -> Iterator[Diagnostic]:
    read = [Glob(name) for rule in entry.rules for name in rule.require.tools_named]
    sources = (entry.targets.sources or ()) if entry.targets else ()
    named = [*entry.after, *sources, *read] if survey.matching(entry.glob) else [entry.glob]
    for text in dict.fromkeys(glob.text for glob in named if not survey.matching(glob)):
        hint = did_you_mean(text, survey.tools, cutoff=0.75)
        # A tool that is denied may well never have been offered.
        if hint or not entry.deny:
            yield (), f"no tool in this traffic matches `{text}`{hint}"


def _of_arguments(entry: PolicyEntry, tools: list[ToolUsage]) -> Iterator[Diagnostic]:
    declared = {name for seen in tools for text in seen.schemas for name in schemas.compiled(text).property_names}
    known = declared | {step for seen in tools for path in seen.values for step in path.split(".")}
    if not known and not any(seen.calls for seen in tools):
        return
    for where, path in _arguments_named(entry):
        if not all(step in known or step == "*" or step.isdecimal() for step in path.split(".")) and path not in known:
            yield where, f"no call in this traffic has the argument `{path}`, and no schema offers it"


def _arguments_named(entry: PolicyEntry) -> Iterator[tuple[Location, str]]:
    listed = {"grounded": entry.grounded, "from_user": entry.from_user}
    if entry.targets:
        listed |= {"targets": entry.targets.paths, "new_targets": entry.targets.new_paths}
    for key, paths in listed.items():
        yield from (((key, index), path) for index, path in enumerate(paths))
    for index, rule in enumerate(entry.rules):
        yield from ((("rules", index), name) for name in rule.require.reads_arguments if name)
    if entry.approver and entry.approver.when:
        yield from ((("approver", "when"), name) for name in entry.approver.when.reads_arguments if name)
    yield from ((("schema",), name) for name in sorted(entry.schema.property_names if entry.schema else ()))
