"""Recorded traffic as values, and what it shows of each tool."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.calls import Call
from callgate.core.exchanges import Attempt, Exchange
from callgate.core.requests import Request
from callgate.core.schemas import Budget, TooCostlyError
from callgate.guard.checks.grounding import values_at
from callgate.guard.history import PolicyHistory
from callgate.guard.names import Glob
from callgate.guard.policy import Policy


class Sample(Struct, frozen=True):
    """One recorded attempt, with the request that it answered."""

    exchange: Exchange
    request: Request
    attempt: Attempt

    @property
    def calls(self) -> tuple[Call, ...]:
        """Those that the model made as calls, and not those extracted from its text."""
        return tuple(ruling.call for ruling in self.attempt.rulings if ruling.call.slot is not None)


@dataclass
class Seen:
    """One tool. Arguments go by their paths, such as `items.*.sku`."""

    schemas: set[bytes] = field(default_factory=set)
    calls: int = 0
    values: Counter[str] = field(default_factory=Counter)
    grounded: Counter[str] = field(default_factory=Counter)


class Survey:
    def __init__(self, policy: Policy, *, grounding: bool) -> None:
        self.tools: defaultdict[str, Seen] = defaultdict(Seen)
        self._policy = policy
        self._grounding = grounding

    def add(self, sample: Sample) -> None:
        for tool in sample.request.tools.values():
            seen = self.tools[tool.full_name]
            # Two are enough to know that there is no one schema.
            if tool.schema and len(seen.schemas) < 2:
                seen.schemas.add(tool.schema)
        history = PolicyHistory(self._policy, sample.request)
        for call in sample.calls:
            if offered := sample.request.tool_for(call):
                self._add_call(self.tools[offered.full_name], call, history)

    def matching(self, glob: Glob) -> list[Seen]:
        return [seen for name, seen in self.tools.items() if glob.matches((name, name.rpartition(".")[2]))]

    def _add_call(self, seen: Seen, call: Call, history: PolicyHistory) -> None:
        seen.calls += 1
        if self._grounding and not history.known:
            return
        budget = Budget()
        with suppress(strictjson.MalformedError, TooCostlyError):
            for where, value in values_at(strictjson.loads(call.arguments), ()):
                path = ".".join("*" if isinstance(step, int) else step for step in where)
                seen.grounded[path] += self._grounding and history.grounds(value, budget)
                seen.values[path] += 1
