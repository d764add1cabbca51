"""What checks ask of the history. Each answer is worked out when first wanted, and once for the whole reply."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from callgate.core.calls import Call
from callgate.core.requests import Request
from callgate.core.schemas import Budget
from callgate.guard.expressions import for_cel, parsed_result
from callgate.guard.history import steps_back
from callgate.guard.names import Glob, names_of
from callgate.guard.occurrence import Source
from callgate.guard.policy import Policy

_CHARS_PER_STEP = 200


class Past:
    def __init__(self, policy: Policy, request: Request) -> None:
        self._policy = policy
        self._request = request
        self.known = request.history_known

    def names(self, call: Call) -> tuple[str, ...]:
        return names_of(call, self._request.tool_for(call))

    def calls_matching(self, glob: Glob) -> int:
        return sum(count for names, count in self._counts.items() if glob.matches(names))

    def has_succeeded(self, glob: Glob) -> bool:
        return any(glob.matches(names) for names in self._succeeded)

    def results_of(self, tool: str, budget: Budget) -> list[Any]:
        """The successful results of the tools that match a glob, newest first, ready for CEL."""
        if tool not in self._parsed:
            glob = Glob(tool)
            own = {names for names in self._succeeded if glob.matches(names)}
            texts = [text for names, _, text in self._successes if names in own]
            self._parsed[tool] = [parsed_result(text) for text in texts], sum(map(len, texts))
        results, size_chars = self._parsed[tool]
        # CEL copies them for every evaluation.
        budget.spend(size_chars // _CHARS_PER_STEP)
        return results

    def arguments_of(self, glob: Glob) -> list[str]:
        """Of the calls that succeeded, newest first."""
        own = {names for names in self._succeeded if glob.matches(names)}
        return [arguments for names, arguments, _ in self._successes if names in own]

    @cached_property
    def unseen_calls(self) -> int:
        """Results whose calls the history lacks, as when a client sends a call back by reference. Any tool's may be."""
        return sum(not step.call.name for step in steps_back(self._request.history))

    @cached_property
    def user_messages(self) -> list[str]:
        """Newest first, ready for CEL."""
        return [for_cel(each.text) for each in self._request.history if each.role == "user"][::-1]

    def tools(self) -> set[str]:
        offered = {name for tool in self._request.tools.values() for name in (tool.name, tool.full_name)}
        return offered | {name for names in self._succeeded for name in names if name}

    def user_gave(self, value: str | float, budget: Budget) -> bool:
        return self._prompts.has(value, budget)

    def grounds(self, value: str | float, budget: Budget) -> bool:
        # A tool that repeats what it was asked ("no results for X") says nothing for X.
        return self.user_gave(value, budget) or any(
            result.has(value, budget) and not arguments.has(value, budget) for arguments, result in self._evidence
        )

    def recent(self) -> Iterator[tuple[Call, bool]]:
        """The calls that were answered since the user last spoke, newest first, and whether each failed."""
        for step in steps_back(self._request.history, until_user=True):
            if step.result is not None:
                yield step.call, self._policy.failed_as(self.names(step.call), step.result)

    @cached_property
    def halting_failures(self) -> list[Call]:
        """Recent failures of tools that some entry calls sensitive, and of a call that the history lacks."""
        tool_policy = self._policy.for_tool
        failures = {self.names(call): call for call, failed in self.recent() if failed}
        return [
            call
            for names, call in failures.items()
            if not call.name or any(entry.sensitive for entry in tool_policy(names).entries)
        ]

    @cached_property
    def _parsed(self) -> dict[str, tuple[list[Any], int]]:
        return {}

    @cached_property
    def _counts(self) -> Counter[tuple[str, ...]]:
        return Counter(self.names(call) for message in self._request.history for call in message.calls)

    @cached_property
    def _successes(self) -> list[tuple[tuple[str, ...], str, str]]:
        """Names, arguments and result."""
        steps = ((self.names(step.call), step.call, step.result) for step in steps_back(self._request.history))
        return [
            (names, call.arguments, result.text)
            for names, call, result in steps
            if result is not None and not self._policy.failed_as(names, result)
        ]

    @cached_property
    def _succeeded(self) -> set[tuple[str, ...]]:
        return {names for names, _, _ in self._successes}

    @cached_property
    def _prompts(self) -> Source:
        return Source("\0".join(each.text for each in self._request.history if each.role in ("system", "user")))

    @cached_property
    def _evidence(self) -> list[tuple[Source, Source]]:
        # Text sent along with results may be the user's or the agent's own, so it grounds but is not from the user.
        asides = "\0".join(each.text for each in self._request.history if each.role == "tool" and each.text)
        return [(Source(arguments), Source(text)) for _, arguments, text in [*self._successes, ((), "", asides)]]
