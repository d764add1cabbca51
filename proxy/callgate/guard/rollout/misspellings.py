"""Names in a policy that the traffic does not know. A misspelt one would guard nothing."""

from collections.abc import Iterator

from callgate.core import schemas
from callgate.core.text import did_you_mean
from callgate.guard.names import Glob
from callgate.guard.policy import Entry, Policy
from callgate.guard.rollout.traffic import Seen, Survey
from callgate.guard.rollout.warnings import Concern


def unmatched(policy: Policy, survey: Survey) -> Iterator[Concern]:
    for entry in policy.entries:
        tools = survey.matching(entry.glob)
        found = [*_of_tools(entry, survey), *(_of_arguments(entry, tools) if tools else ())]
        yield from ((("tools", entry.glob.text, *where), message) for where, message in found)


def _of_tools(entry: Entry, survey: Survey) -> Iterator[Concern]:
    read = [Glob(name) for rule in entry.rules for name in rule.require.tools_named]
    named = [*entry.after, *read] if survey.matching(entry.glob) else [entry.glob]
    for text in dict.fromkeys(glob.text for glob in named if not survey.matching(glob)):
        hint = did_you_mean(text, survey.tools, cutoff=0.75)
        # A tool that is denied may well never have been offered.
        if hint or not entry.deny:
            yield (), f"no tool in this traffic matches `{text}`{hint}"


def _of_arguments(entry: Entry, tools: list[Seen]) -> Iterator[Concern]:
    declared = {name for seen in tools for text in seen.schemas for name in schemas.compiled(text).property_names}
    known = declared | {step for seen in tools for path in seen.values for step in path.split(".")}
    if not known and not any(seen.calls for seen in tools):
        return
    for where, path in _arguments_named(entry):
        if not all(step in known or step == "*" or step.isdecimal() for step in path.split(".")) and path not in known:
            yield where, f"no call in this traffic has the argument `{path}`, and no schema offers it"


def _arguments_named(entry: Entry) -> Iterator[tuple[tuple[str | int, ...], str]]:
    for key, paths in (("grounded", entry.grounded), ("from_user", entry.from_user)):
        yield from (((key, index), path) for index, path in enumerate(paths))
    for index, rule in enumerate(entry.rules):
        yield from ((("rules", index), name) for name in rule.require.reads_arguments if name)
    yield from ((("schema",), name) for name in sorted(entry.schema.property_names if entry.schema else ()))
