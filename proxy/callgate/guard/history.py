"""A request's history as a policy sees it: each earlier call's fate, and the texts that can ground a value."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.core.cache import lazy
from callgate.core.calls import Call, Result
from callgate.core.exchanges import NewResult
from callgate.core.history import ToolUse
from callgate.core.requests import Request
from callgate.core.schemas import Budget
from callgate.guard.names import Glob, names_of
from callgate.guard.occurrence import Texts
from callgate.guard.policy import Policy

Fate: TypeAlias = Literal["succeeded", "failed", "unanswered"]


class EarlierCall(Struct, frozen=True, gc=False):
    names: tuple[str, ...]  # by which a policy may match it
    use: ToolUse
    fate: Fate
    text: str  # of its result, if it has one


def new_results(policy: Policy, request: Request) -> tuple[NewResult, ...]:
    """The results that this request is the first to carry, in order."""
    results = []
    for use in request.history.new_results():
        assert use.result
        failed = policy.failed_as(names_of(use.call, request.tool_for(use.call)), use.result)
        results.append(NewResult(use.call.full_name, use.call.id, failed))
    return tuple(results)


class PolicyHistory:
    """Answers what checks ask of a history. Each answer is worked out when first wanted, once for a whole reply."""

    def __init__(self, policy: Policy, request: Request) -> None:
        self.known = request.history_known
        self._policy = policy
        self._request = request
        self._history = request.history
        self._tools: dict[object, tuple[tuple[str, ...], Callable[[Result], bool]]] = {}
        self._matching: dict[tuple[str, bool], list[EarlierCall]] = {}

    def names(self, call: Call) -> tuple[str, ...]:
        return names_of(call, self._request.tool_for(call))

    @lazy
    def calls(self) -> list[EarlierCall]:
        """Those that were the client's to run, newest first."""
        return self._with_fates(self._history.uses)

    @lazy
    def hosted_calls(self) -> list[EarlierCall]:
        return self._with_fates(self._history.hosted_uses)

    @lazy
    def successes(self) -> list[EarlierCall]:
        return [each for each in self.calls if each.fate == "succeeded"]

    def matching(self, glob: Glob, *, hosted_too: bool = False) -> list[EarlierCall]:
        """The calls to the tools that match a glob, newest first."""
        key = glob.text, hosted_too
        if key not in self._matching:
            calls = self.calls
            if hosted_too and self.hosted_calls:
                calls = sorted(calls + self.hosted_calls, key=lambda each: -each.use.call_at)
            own = set(filter(glob.matches, {each.names for each in calls}))
            self._matching[key] = [each for each in calls if each.names in own]
        return self._matching[key]

    def count(self, glob: Glob) -> int:
        return sum(count for names, count in self._counts.items() if names != ("",) and glob.matches(names))

    @property
    def unseen_calls(self) -> int:
        """Results whose calls the history lacks, as when a client sends a call back by reference. Any tool's may be."""
        return self._counts["",]

    @lazy
    def user_messages(self) -> list[str]:
        """Newest first."""
        return self._said("user")

    def tools(self, *, failed_too: bool = False) -> set[str]:
        """The names of the tools that are offered, or have been called with success."""
        offered = {name for tool in self._request.tools.values() for name in (tool.name, tool.full_name)}
        called = self.calls + self.hosted_calls if failed_too else self.successes
        return offered.union(*{each.names for each in called}) - {""}

    def user_gave(self, value: str | float, budget: Budget) -> bool:
        return self.prompts.has(value, budget)

    def grounds(self, value: str | float, budget: Budget) -> bool:
        if self.user_gave(value, budget):
            return True
        for at in self.results.places(value, budget):
            use = self.use_at(at)
            succeeded = not use.superseded and self.with_fate(use).fate == "succeeded"
            # A tool that repeats what it was asked ("no results for X") says nothing for X.
            if succeeded and not Texts([use.call.arguments]).has(value, budget):
                return True
        return self.beside_results.has(value, budget)

    def use_at(self, at: int) -> ToolUse:
        """The call and the result for one of `results`."""
        return self._history.use_of(-1 - at)

    def failing_streak(self) -> Iterator[Call]:
        """The calls that have failed since the last success and the user's last message, newest first."""
        for use in self._history.results_back(until="user"):
            if use.result and not (use.superseded or use.result.running):
                if not self._policy.failed_as(self.names(use.call), use.result):
                    return
                yield use.call

    @lazy
    def halting_failures(self) -> list[Call]:
        """Failures since the user last spoke, of tools that some entry calls sensitive or that the history lacks."""
        user_at = self._history.user_at
        recent = (self.with_fate(use) for use in self._history.uses if use.result_at[0] > user_at)
        failures = {each.names: each.use.call for each in recent if each.fate == "failed"}
        return [
            call
            for names, call in failures.items()
            if not call.name or any(entry.sensitive for entry in self._policy.for_tool(names).entries)
        ]

    def with_fate(self, use: ToolUse) -> EarlierCall:
        return self._with_fates([use])[0]

    def _with_fates(self, uses: list[ToolUse]) -> list[EarlierCall]:
        found, tools = [], self._tools
        for use in uses:
            call, result = use.call, use.result
            key = (call.namespace, call.name) if call.namespace else call.name
            if key not in tools:
                names = self.names(call)
                tools[key] = names, self._policy.failure_test(names)
            names, has_failed = tools[key]
            if result is None or result.running:
                found.append(EarlierCall(names, use, "unanswered", result.text if result else ""))
            else:
                found.append(EarlierCall(names, use, "failed" if has_failed(result) else "succeeded", result.text))
        return found

    def _said(self, *roles: str) -> list[str]:
        return [message.text for message in reversed(self._history.messages) if message.role in roles]

    @lazy
    def _counts(self) -> Counter[tuple[str, ...]]:
        return Counter([each.names for each in self.calls])

    @lazy
    def prompts(self) -> Texts:
        return Texts(self._said("system", "user"))

    @lazy
    def results(self) -> Texts:
        """Only a result that holds a value is paired with its call and tested for failure."""
        return Texts([result.text for result in reversed(self._history.bare_results)])

    @lazy
    def beside_results(self) -> Texts:
        """Such text may be the user's or the agent's own, so it grounds a value but is not from the user."""
        return Texts(list(filter(None, self._said("tool"))))
