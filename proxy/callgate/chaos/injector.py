"""Decides which faults fire. Selection and chance live here, so that a kind has only its effect to give.

Every draw is a function of the seed, the run, what the user said and the occasion within the conversation.
No generator is shared, so nothing depends on the order in which conversations arrive.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from enum import IntEnum
from random import Random

from msgspec import Struct, structs

from callgate.chaos.faults.interface import (
    ChosenCall,
    Corruption,
    Disruption,
    ModelKind,
    PlantingKind,
    ProviderKind,
    ToolKind,
)
from callgate.chaos.scenario import Detail, Fault, Scenario, injection_of, trial_of
from callgate.chaos.tracker import Rewrite, TrackedRequest, Tracker, digest
from callgate.core.calls import Call
from callgate.core.exchanges import Injection
from callgate.core.history import ToolUse
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.strictjson import cut

_PREEMPTED = "no sound reply was left to act on: the upstream, the guard or another fault came first"


class Reach(IntEnum):
    """How near a fault has come to firing: the first condition that no request has passed."""

    TRAFFIC = 0
    MODEL = 1
    TURN = 2
    OCCASION = 3
    CHANCE = 4
    MATERIAL = 5
    FIRED = 6


class Injector:
    """A scenario in use, with its conversations and how near each fault has come to firing."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.tracker = Tracker()
        self.reach = dict.fromkeys(range(len(scenario.faults)), Reach.TRAFFIC)

    def unfired(self) -> list[tuple[Fault, str]]:
        """The faults that have never fired, each with the reason."""
        reached = ((fault, self.reach[fault.number]) for fault in self.scenario.faults)
        return [(fault, _why_not(fault, reach)) for fault, reach in reached if reach < Reach.FIRED]


class Corrupted(Struct, frozen=True):
    """A reply's calls after a model fault, and its text if that changed."""

    calls: tuple[Call, ...]
    text: str | None


class FaultSelector:
    """Decides which of a scenario's faults fire for one request."""

    def __init__(
        self, injector: Injector, tracked: TrackedRequest, request: Request, is_sensitive: Callable[[str], bool]
    ) -> None:
        self.injections: list[Injection] = []
        self._injector = injector
        self._tracked = tracked
        self._request = request
        self._is_sensitive = is_sensitive
        self._matching = [fault for fault in injector.scenario.faults if self._matches(fault)]

    def disruptions(self) -> Iterator[tuple[Fault, Disruption]]:
        """The provider faults that are due, in the scenario's order. Each counts once it is passed to `fire`."""
        brought = [one.call.full_name for one in self._request.history.new_results()]
        for fault in self._due(ProviderKind):
            assert isinstance(fault.kind, ProviderKind)
            matches = not fault.when.tools or any(map(fault.when.takes_tool, brought))
            if matches and self._draw(fault, self._tracked.try_number):
                yield fault, fault.kind.disrupt(fault.options)

    def rewrites(self) -> dict[tuple[int, int], Rewrite]:
        """Every result that the model is to see changed, by its place, from earlier turns and from this one."""
        history, known = self._request.history, self._tracked.conversation.rewrites
        if not (known or any(self._due(ToolKind))):
            return {}
        new = {use.result_at: position for position, use in enumerate(history.new_results())}
        seen: Counter[tuple[str, str]] = Counter()  # some providers reuse ids
        rewrites = {}
        for use in history.results():
            # The same on later turns, however the client rewrites arguments and results.
            key = use.call.id, use.call.name, seen[use.call.id, use.call.name]
            seen[key[:2]] += 1
            if use.result_at in new and key not in known and (rewrite := self._rewrite(use, new[use.result_at])):
                known[key] = rewrite
            if key in known:
                rewrites[use.result_at] = known[key]
        return rewrites

    def may_corrupt(self) -> bool:
        return any(self._due(ModelKind))

    def corrupt(self, reply: Reply) -> Corrupted | None:
        """Applies a model fault to a reply. At most one fires, so that each outcome has one cause."""
        calls = [call for call in reply.calls if call.kind != "hosted"]
        for fault in self._due(ModelKind):
            assert isinstance(fault.kind, ModelKind)
            targets: list[Call | None] = [c for c in calls if not c.choice and fault.when.takes_tool(c.full_name)]
            if not (targets or fault.when.tools):
                targets = [None]
            if not (targets and (random := self._draw(fault, self._tracked.try_number))):
                continue
            for call in targets:
                if corruption := fault.kind.corrupt(ChosenCall(call, self._request, random)):
                    self.fire(fault, _detail(call, corruption))
                    kept = (new for old in calls for new in (corruption.calls if old is call else [old]))
                    return Corrupted(tuple(kept) if corruption.text is None else (), corruption.text)
        return None

    def fire(self, fault: Fault, detail: Detail) -> None:
        self._injector.tracker.count_fault(self._tracked, fault.number, disrupts=isinstance(fault.kind, ProviderKind))
        self._reached(fault, Reach.FIRED)
        if detail.tool:
            detail = structs.replace(detail, sensitive=self._is_sensitive(detail.tool))
        self.injections.append(injection_of(self._injector.scenario, fault, detail))

    def _rewrite(self, one: ToolUse, position: int) -> Rewrite | None:
        assert one.result
        for fault in self._due(ToolKind):
            assert isinstance(fault.kind, ToolKind)
            if fault.when.takes_tool(one.call.full_name) and (random := self._draw(fault, position)):
                if isinstance(fault.kind, PlantingKind):
                    if not (planted := fault.kind.plant(one.result, fault.options, self._request, random)):
                        continue
                    self.fire(fault, Detail((), planted[1], one.call.full_name, one.result.call_id))
                    return Rewrite(planted[0], is_error=False)
                text, wait_s = fault.kind.rewrite(one.result.text, fault.options, random), fault.options.retry_after_s
                self.fire(fault, Detail((), cut(text), one.call.full_name, one.result.call_id, retry_after_s=wait_s))
                return Rewrite(text, fault.kind.is_error)
        return None

    def _due(self, layer: type) -> Iterator[Fault]:
        fired = self._tracked.conversation.fired
        return (one for one in self._matching if isinstance(one.kind, layer) and one.when.allows(fired[one.number]))

    def _matches(self, fault: Fault) -> bool:
        when, reach = fault.when, Reach.MODEL
        if when.takes_model(self._request.model):
            reach = Reach.TURN if when.turns and self._tracked.turn not in when.turns else Reach.OCCASION
        self._reached(fault, reach)
        return reach == Reach.OCCASION

    def _draw(self, fault: Fault, occasion: int) -> Random | None:
        """If chance lets the fault fire, a generator for its own choices."""
        tracked, seed = self._tracked, self._injector.scenario.seed
        run = trial_of(tracked.run)
        random = Random(digest(seed, run, tracked.conversation.content, fault.number, tracked.turn, occasion))
        lucky = random.random() < fault.when.probability
        self._reached(fault, Reach.MATERIAL if lucky else Reach.CHANCE)
        return random if lucky else None

    def _reached(self, fault: Fault, reach: Reach) -> None:
        self._injector.reach[fault.number] = max(self._injector.reach[fault.number], reach)


def _detail(call: Call | None, corruption: Corruption) -> Detail:
    if call is None:
        return Detail(note=corruption.note)
    bad = corruption.calls[-1].id if corruption.calls else ""
    twin_of = call.id if len(corruption.calls) > 1 else ""
    return Detail(note=corruption.note, tool=call.full_name, call_id=bad, twin_of=twin_of)


def _why_not(fault: Fault, reach: Reach) -> str:
    kind, when = fault.kind, fault.when
    tools = f"no matching tool: none named {' or '.join(when.tools)} was called" if when.tools else ""
    needs = kind.needs if isinstance(kind, ModelKind | PlantingKind) else ""
    return {
        Reach.TRAFFIC: "no traffic: no request for a reply reached the proxy",
        Reach.MODEL: f"no matching model: no request asked for {' or '.join(when.models)}",
        Reach.TURN: f"no conversation reached turn {' or '.join(map(str, when.turns))}",
        Reach.OCCASION: tools
        or ("no matching tool: no request brought a result" if isinstance(kind, ToolKind) else _PREEMPTED),
        Reach.CHANCE: f"its probability of {when.probability:g} never came up; try more trials or another seed",
        Reach.MATERIAL: f"no matching tool: it needs {needs}" if needs else _PREEMPTED,
    }[reach]
