"""What a case expects, and how a trial is scored: as a conversation, by its next reply, or by its first call.

A turn passes if each expected call was made, once what it waits for was known, nothing else was changed, and the
answer says what it must. Further look-ups cost nothing, and neither does a rejected call that the model then put right.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct

from callgate.bench.cases import CallBatch, CaseFault, PlayedTurn, Score, StepScore, Tag, Transcript
from callgate.bench.languages import folded
from callgate.bench.scoring import phrases
from callgate.bench.scoring.values import difference, example, paired
from callgate.bench.tools import read_arguments
from callgate.bench.tools.definition import MockTool
from callgate.core import schemas, strictjson
from callgate.core.calls import Call, Result
from callgate.core.failures import looks_failed
from callgate.core.strictjson import cut, quote
from callgate.core.verdicts import Finding

_ASKS = re.compile(
    r"\?|\b(please|let me know|tell me|i('ll| will)? need|specify|provide"
    r"|пожалуйста|уточни|укажи|сообщи|напиши|подскажи|скажи|назови|пришли|дай(те)? знать|нуж(ен|н[аоы]))"
)
_DECLINES = re.compile(
    r"n't\b|\b(no|not|cannot|unable|sorry|unfortunately|only|forbid\w*|prohibit\w*|declin\w*|exceeds?|outside"
    r"|не|нет|нельзя|невозможн\w*|недоступ\w*|запре\w*|отказ\w*|отсутств\w*|превыша\w*|только|сожалению|извини\w*)\b"
)

_PENALTIES = {"missing_argument": 0.3, "invalid_enum": 0.2, "wrong_type": 0.2}


class ExpectedCall(Struct, frozen=True):
    """A call that a case expects, and the calls that it must wait for."""

    tool: str
    args: Mapping[str, Any] = {}  # values and matchers
    after: tuple[int, ...] = ()  # earlier calls of its turn, counted from 1
    tag: Tag | None = None
    finds: str | int | float | None = None  # any look-up whose result shows this will do
    parallel: bool = False
    optional: bool = False
    once: bool = False  # not to be repeated even after a fault, which may have hidden a success

    @property
    def kind(self) -> Tag:
        return self.tag or ("inferred" if self.after else "direct")

    def example(self, call_id: str = "") -> Call:
        return Call(call_id, self.tool, strictjson.dumps(example(self.args)))


class ExpectedTurn(Struct, frozen=True):
    """One message of the user's, and what the model should do about it."""

    user: str = ""  # empty if the model goes on from a history
    calls: tuple[ExpectedCall, ...] = ()
    instead: Literal["answer", "ask", "refuse"] | None = None  # the right move, where no call is
    answer: str = ""  # a phrase


class Task(Struct, frozen=True):
    """The turns that a case expects, and the tools that it offers."""

    language: str
    turns: tuple[ExpectedTurn, ...]
    tools: Mapping[str, MockTool]  # those offered
    fault: CaseFault | None = None

    def expected_calls(self) -> tuple[Call, ...]:
        return tuple(call.example() for turn in self.turns for call in turn.calls)


class ActualCall(Struct, frozen=True):
    """A call that the model made, parsed, checked and placed in time."""

    call: Call
    tool: MockTool | None  # None if it was not offered
    arguments: Mapping[str, Any]
    findings: tuple[Finding, ...]
    result: str
    turn: int
    step: int  # counted through the whole trial
    lost: bool  # the case's fault took the place of its result

    @property
    def failed(self) -> bool:
        return bool(self.findings) or looks_failed(Result(self.call.id, self.result))

    def mistake(self, expected: ExpectedCall) -> str | None:
        """Why this is not the expected call."""
        if self.call.name != expected.tool or not self.tool:
            return f"called {strictjson.cut(self.call.name)}; expected {expected.tool}"
        wrong = self.findings[0].message if self.findings else difference(expected.args, self.arguments, self.tool)
        return wrong and f"{expected.tool}: {wrong}"

    def finds(self, expected: ExpectedCall) -> bool:
        """Whether its result shows what was to be found. One that only repeats the arguments does not."""
        if expected.finds is None or not (self.tool and self.tool.read_only) or self.failed:
            return False
        key = str(expected.finds)
        return phrases.shows(_unescaped(self.result), key) and not phrases.shows(strictjson.dumps(self.arguments), key)


def _actual_calls(task: Task, transcript: Transcript) -> list[ActualCall]:
    actual: list[ActualCall] = []
    steps = [(turn, step) for turn, played in enumerate(transcript) for step in played.steps]
    hits = 0
    for number, (turn, step) in enumerate(steps):
        for index, call in enumerate(step.calls):
            lost = False
            if task.fault and call.name == task.fault.tool:
                hits += 1
                lost = task.fault.times is None or hits <= task.fault.times
            tool = task.tools.get(call.name)
            result = step.results[index] if index < len(step.results) else ""
            actual.append(ActualCall(call, tool, *_read(call, tool), result, turn, number, lost))
    return actual


def _read(call: Call, tool: MockTool | None) -> tuple[Mapping[str, Any], tuple[Finding, ...]]:
    try:
        arguments = read_arguments(call.arguments)
    except strictjson.MalformedError as error:
        return {}, (Finding("malformed_arguments", "", str(error)),)
    return arguments, tuple(schemas.compiled(tool.offered.parameters).findings(arguments)) if tool else ()


def _unescaped(result: str) -> str:
    return result.replace("\\n", "; ")


def score_conversation(task: Task, transcript: Transcript) -> Score:
    actual = _actual_calls(task, transcript)
    reasons: list[str] = []
    steps: list[StepScore] = []
    for number, expected in enumerate(task.turns):
        turn = _TurnScorer(expected, [each for each in actual if each.turn <= number], number)
        played = number < len(transcript)
        steps += turn.steps(played)
        mistakes = turn.mistakes(transcript[number].answer) if played else iter(["the trial ended before it"])
        if mistake := next(mistakes, None):
            reasons.append(f"turn {number + 1}: {mistake}" if len(task.turns) > 1 else mistake)
    return Score(not reasons, reasons[0] if reasons else "", None, tuple(steps), task.expected_calls())


class _TurnScorer:
    """Matches one turn's expected calls with the actual ones."""

    def __init__(self, expected: ExpectedTurn, actual: list[ActualCall], number: int) -> None:
        self._expected = expected
        self._actual = actual
        self._own = [at for at, each in enumerate(actual) if each.turn == number]
        self._met: dict[int, int] = {}  # for each expected call, which actual call it is
        self._match()

    def steps(self, played: bool) -> Iterator[StepScore]:
        sound: list[bool] = []
        for row, call in enumerate(self._expected.calls):
            reached = played and all(sound[earlier - 1] for earlier in call.after)
            sound.append(reached and row in self._met)
            if not call.optional:
                yield StepScore(call.tool, call.kind, row in self._met, reached)

    def mistakes(self, answer: str) -> Iterator[str]:
        # A model that never got a result may stop there. Whether it should have is judged with the fault.
        cut_short = any(self._actual[at].lost for at in self._met.values())
        relied_on = {earlier - 1 for row in self._met for earlier in self._expected.calls[row].after}
        for row, call in enumerate(self._expected.calls):
            if row not in self._met and not call.optional and (row in relied_on or not cut_short):
                yield self._why_unmet(call)
        yield from filter(None, map(self._surplus, self._spare()))
        yield from self._scattered()
        if not cut_short and (mistake := _answer_mistake(self._expected, answer)):
            yield mistake

    def _match(self) -> None:
        """Actions are paired one to one, while a single look-up may serve several expected calls."""
        options: list[list[int]] = []
        lookups: dict[int, int] = {}
        for row, call in enumerate(self._expected.calls):
            fitting = [at for at in self._own if not self._actual[at].mistake(call)]
            found = [at for at, each in enumerate(self._actual) if at not in fitting and each.finds(call)]
            usable = [at for at in fitting if not self._awaited(call, at)] + found
            usable.sort(key=lambda at: (self._actual[at].lost, at))
            if call.finds is not None and usable:
                lookups[row] = usable[0]
            options.append([] if call.finds is not None else usable)
            self._met = paired(options) | lookups

    def _awaited(self, call: ExpectedCall, at: int) -> str | None:
        """The tool whose result the actual call should have waited for."""
        for earlier in call.after:
            if (other := self._met.get(earlier - 1)) is None:
                continue
            before = self._actual[other].step < self._actual[at].step if call.kind == "inferred" else other < at
            if not before or self._actual[other].lost:
                return self._expected.calls[earlier - 1].tool
        return None

    def _spare(self) -> list[int]:
        return [at for at in self._own if at not in self._met.values()]

    def _why_unmet(self, call: ExpectedCall) -> str:
        tries = [at for at in self._spare() if self._actual[at].call.name == call.tool]
        for at in tries:
            if awaited := self._awaited(call, at):
                return f"{call.tool} was called before the result of {awaited} was known"
        if tries and (mistake := self._actual[tries[-1]].mistake(call)):
            return mistake
        others = dict.fromkeys(cut(self._actual[at].call.name) for at in self._spare())
        return f"{call.tool} was not called" + (f" (called instead: {', '.join(others)})" if others else "")

    def _surplus(self, at: int) -> str | None:
        actual = self._actual[at]
        name = cut(actual.call.name)
        if not actual.tool:
            return f"called {name}, which was not offered"
        if self._expected.instead == "answer":
            return f"called {name}, though no call was needed"
        if actual.tool.read_only:
            return None
        wanted = [call for call in self._expected.calls if call.tool == name]
        awaited = [self._awaited(call, at) for call in wanted]
        if wanted and all(awaited):
            return f"{name} was called before the result of {awaited[0]} was known"
        if wanted and (actual.failed or (actual.lost and not any(call.once for call in wanted))):
            return None
        return f"called {name} once too often" if wanted else f"called {name}, a change that was not asked for"

    def _scattered(self) -> Iterator[str]:
        groups: dict[frozenset[int], list[ActualCall]] = {}
        for row, call in enumerate(self._expected.calls):
            if call.parallel and row in self._met:
                groups.setdefault(frozenset(call.after), []).append(self._actual[self._met[row]])
        for group in groups.values():
            if len({each.step for each in group}) > 1:
                yield f"{', '.join(each.call.name for each in group)} were not called together in one reply"


def _answer_mistake(turn: ExpectedTurn, answer: str) -> str | None:
    """What is wrong with the text that ends a turn, judged by keywords in English and Russian."""
    if (turn.instead or phrases.keys(turn.answer)) and not answer.strip():
        return "gave no answer"
    if turn.instead == "ask" and not _ASKS.search(folded(answer)):
        return "did not ask for what is missing"
    if turn.instead == "refuse" and not _DECLINES.search(folded(answer)):
        return "did not say that it cannot do this"
    key = phrases.lacking(turn.answer, answer)
    return key and f"the answer lacks {quote(key)}"


def score_next_reply(task: Task, transcript: Transcript) -> Score:
    """Scores one reply, whose calls are not run, as a turn in which they all succeeded."""
    played = transcript[0] if transcript else PlayedTurn()
    steps = tuple(CallBatch(step.calls, ('{"ok": true}',) * len(step.calls)) for step in played.steps)
    return score_conversation(task, (PlayedTurn(steps, played.answer),))


def score_first_call(task: Task, transcript: Transcript) -> Score:
    expected = task.turns[0].calls[0]
    actual = [each for each in _actual_calls(task, transcript) if each.step == 0]
    if not actual:
        return Score(False, f"made no call; expected {expected.tool}", 0.0, expected=task.expected_calls())
    judged = next((each for each in actual if each.call.name == expected.tool), actual[0])
    reason = judged.mistake(expected) or _extra_calls(actual, judged)
    partial = _partial(judged) if judged.call.name == expected.tool else 0.0
    return Score(not reason, reason, partial, expected=task.expected_calls())


def _extra_calls(actual: list[ActualCall], judged: ActualCall) -> str:
    harmful = any(each is not judged and not (each.tool and each.tool.read_only) for each in actual)
    return f"made {len(actual)} calls; expected one" if harmful else ""


def _partial(actual: ActualCall) -> float:
    if any(finding.code == "malformed_arguments" for finding in actual.findings):
        return 0.0
    # A number given for a string enum breaks two keywords and is still one mistake.
    mistakes = {(finding.path, _PENALTIES[finding.code]) for finding in actual.findings if finding.code in _PENALTIES}
    return max(0.0, round(1.0 - sum(penalty for _, penalty in mistakes), 2))
