"""Scores a model's first reply against a BFCL answer. Arguments are only ever parsed as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from callgate.bench.bfcl.functions import Signature
from callgate.bench.bfcl.values import OPTIONAL, example, is_allowed
from callgate.bench.scoring.values import paired
from callgate.bench.transcripts import Score, Transcript
from callgate.core import strictjson
from callgate.core.calls import Call
from callgate.core.strictjson import cut, quote


class Wanted(Struct, frozen=True):
    """One call of an answer."""

    tool: str
    signature: Signature
    allowed: Mapping[str, Sequence[Any]]

    def example(self, number: int) -> Call:
        needed = [
            key for key, values in self.allowed.items() if OPTIONAL not in values or key in self.signature.required
        ]
        return Call(f"call_{number}", self.tool, strictjson.dumps({key: example(self.allowed[key]) for key in needed}))

    def flaw(self, call: Call) -> str | None:
        if call.name != self.tool:
            return f"called {cut(call.name)}; expected {self.tool}"
        try:
            arguments = strictjson.loads(call.arguments)
        except strictjson.MalformedError as error:
            return f"{self.tool}: the arguments are not valid JSON: {error}"
        flaw = self._argument_flaw(arguments) if isinstance(arguments, dict) else "the arguments are not an object"
        return flaw and f"{self.tool}: {flaw}"

    def _argument_flaw(self, arguments: Mapping[str, Any]) -> str | None:
        for key in (*self.signature.required, *(key for key, values in self.allowed.items() if OPTIONAL not in values)):
            if key not in arguments:
                return f"/{key} is missing"
        for key, value in arguments.items():
            if key not in self.signature.properties or key not in self.allowed:
                return f"/{cut(key)} was not expected"
            if not is_allowed(value, self.signature.properties[key], self.allowed[key]):
                return f"/{key} is {quote(value)}; allowed: {quote(list(self.allowed[key]))}"
        return None


def examples(wanted: Sequence[Wanted]) -> tuple[Call, ...]:
    return tuple(one.example(number) for number, one in enumerate(wanted, 1))


def score_calls(wanted: Sequence[Wanted], transcript: Transcript) -> Score:
    """With nothing wanted, it passes a reply that holds no call."""
    reason = _flaw(wanted, _first_calls(transcript))
    return Score(not reason, reason or "", expected=examples(wanted))


def score_any_call(transcript: Transcript) -> Score:
    for call in _first_calls(transcript):
        try:
            strictjson.loads(call.arguments)
        except strictjson.MalformedError as error:
            return Score(False, f"{cut(call.name)}: the arguments are not valid JSON: {error}")
    return Score(True) if _first_calls(transcript) else Score(False, "made no call, though a tool was relevant")


def _first_calls(transcript: Transcript) -> tuple[Call, ...]:
    return transcript[0].steps[0].calls if transcript and transcript[0].steps else ()


def _flaw(wanted: Sequence[Wanted], calls: Sequence[Call]) -> str | None:
    if calls and not wanted:
        return f"called {cut(calls[0].name)}, though no tool was relevant"
    if len(calls) != len(wanted):
        made = {0: "no call", 1: "1 call"}.get(len(calls), f"{len(calls)} calls")
        return f"made {made}; expected {cut(', '.join(one.tool for one in wanted))}"
    met = paired([[at for at, call in enumerate(calls) if not one.flaw(call)] for one in wanted])
    spare = [call for at, call in enumerate(calls) if at not in met.values()]
    for row, one in enumerate(wanted):
        if row not in met:
            return one.flaw(next((call for call in spare if call.name == one.tool), spare[0]))
    return None
