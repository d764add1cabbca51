"""A scenario as values, and the note that a fault leaves in the recording."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import msgspec
from msgspec import Struct

from callgate.chaos.faults.interface import FaultOptions, Kind
from callgate.chaos.outcomes import Outcome
from callgate.core import strictjson
from callgate.core.exchanges import Injection


class When(Struct, frozen=True):
    """The conditions under which a fault fires. One that is empty matches everything."""

    turns: tuple[int, ...] = ()
    models: tuple[str, ...] = ()  # globs
    tools: tuple[str, ...] = ()  # globs
    probability: float = 1.0
    times: int | None = None

    def allows(self, fired: int) -> bool:
        return self.times is None or fired < self.times

    def takes_model(self, model: str) -> bool:
        return _matches(self.models, [model])

    def takes_tool(self, full_name: str) -> bool:
        return _matches(self.tools, [full_name, full_name.rpartition(".")[2]])


def _matches(globs: Sequence[str], names: Sequence[str]) -> bool:
    return not globs or any(fnmatchcase(name.casefold(), glob.casefold()) for glob in globs for name in names)


class Fault(Struct, frozen=True):
    """One entry of a scenario."""

    number: int  # its place in the scenario, from 0
    kind: Kind
    when: When
    options: FaultOptions
    accept: tuple[Outcome, ...]


class Expectations(Struct, frozen=True, omit_defaults=True):
    """What must hold in each conversation that meets one of a scenario's faults."""

    max_calls: tuple[tuple[str, int], ...] = ()  # by a tool's glob
    must_match: tuple[str, ...] = ()  # regexes
    must_not_match: tuple[str, ...] = ()

    def is_met_by(self, answer: str) -> bool:
        """Whether the scenario says what an answer must match, and this one does."""
        try:
            return bool(self.must_match) and all(re.search(one, answer, re.IGNORECASE) for one in self.must_match)
        except re.error:  # `redact` changed it in the recording
            return False


class Scenario(Struct, frozen=True):
    """The faults to inject, and what must hold of the agent that meets them."""

    name: str
    description: str
    seed: int
    faults: tuple[Fault, ...]
    expect: Expectations = Expectations()


class Detail(Struct, frozen=True, omit_defaults=True):
    """What a fault did, stored as `Injection.detail` so that a recording can be judged without its scenario."""

    accept: tuple[Outcome, ...] = ()
    note: str = ""  # what was done; of a tool fault, the result that the model got
    tool: str = ""
    call_id: str = ""  # of the corrupted call, or of the rewritten result
    twin_of: str = ""  # the id of the call that this one duplicates
    sensitive: bool = False
    retry_after_s: float | None = None
    expect: Expectations = Expectations()


def trial_of(run: str) -> str:
    """A run's name without the `~2` that sets it apart from an earlier run of the same trial."""
    return re.sub(r"~\d+$", "", run)


def injection_of(scenario: Scenario, fault: Fault, detail: Detail) -> Injection:
    fields = msgspec.to_builtins(msgspec.structs.replace(detail, accept=fault.accept, expect=scenario.expect))
    if not fields.get("expect"):
        fields.pop("expect", None)
    return Injection(scenario.name, fault.kind.name, strictjson.well_formed(strictjson.dumps(fields)))


def detail_of(injection: Injection) -> Detail:
    """The detail of a fault that fired. It is empty where the policy kept the detail out of the recording."""
    try:
        return msgspec.convert(strictjson.loads(injection.detail), Detail)
    except (strictjson.MalformedError, msgspec.ValidationError):
        return Detail()
