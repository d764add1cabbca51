"""Scores a whole trial.

A turn passes if each expected call was made, once what it waits for was known, nothing else was changed, and the
answer says what it must. Further look-ups cost nothing, and neither does a rejected call that the model then put right.
"""

from collections.abc import Iterator

from callgate.bench.scoring.answers import answer_flaw
from callgate.bench.scoring.made import MadeCall, made_calls
from callgate.bench.scoring.task import ExpectedCall, ExpectedTurn, Task
from callgate.bench.scoring.values import paired
from callgate.bench.transcripts import Score, StepScore, Transcript
from callgate.core.strictjson import cut


def score_conversation(task: Task, transcript: Transcript) -> Score:
    made = made_calls(task, transcript)
    reasons: list[str] = []
    steps: list[StepScore] = []
    for number, expected in enumerate(task.turns):
        turn = _Turn(expected, [each for each in made if each.turn <= number], number)
        played = number < len(transcript)
        steps += turn.steps(played)
        flaws = turn.flaws(transcript[number].answer) if played else iter(["the trial ended before it"])
        if flaw := next(flaws, None):
            reasons.append(f"turn {number + 1}: {flaw}" if len(task.turns) > 1 else flaw)
    return Score(not reasons, reasons[0] if reasons else "", None, tuple(steps), task.expected_calls())


class _Turn:
    def __init__(self, expected: ExpectedTurn, made: list[MadeCall], number: int) -> None:
        self._expected = expected
        self._made = made
        self._own = [at for at, each in enumerate(made) if each.turn == number]
        self._met: dict[int, int] = {}  # for each expected call, which made call it is
        self._match()

    def steps(self, played: bool) -> Iterator[StepScore]:
        sound: list[bool] = []
        for row, call in enumerate(self._expected.calls):
            reached = played and all(sound[earlier - 1] for earlier in call.after)
            sound.append(reached and row in self._met)
            if not call.optional:
                yield StepScore(call.tool, call.kind, row in self._met, reached)

    def flaws(self, answer: str) -> Iterator[str]:
        # A model that never got a result may stop there. Whether it should have is judged with the fault.
        cut_short = any(self._made[at].lost for at in self._met.values())
        relied_on = {earlier - 1 for row in self._met for earlier in self._expected.calls[row].after}
        for row, call in enumerate(self._expected.calls):
            if row not in self._met and not call.optional and (row in relied_on or not cut_short):
                yield self._why_unmet(call)
        yield from filter(None, map(self._surplus, self._spare()))
        yield from self._scattered()
        if not cut_short and (flaw := answer_flaw(self._expected, answer)):
            yield flaw

    def _match(self) -> None:
        """Actions are paired one to one, while a single look-up may serve several expected calls."""
        options: list[list[int]] = []
        lookups: dict[int, int] = {}
        for row, call in enumerate(self._expected.calls):
            fitting = [at for at in self._own if not self._made[at].flaw(call)]
            found = [at for at, each in enumerate(self._made) if at not in fitting and each.finds(call)]
            usable = [at for at in fitting if not self._awaited(call, at)] + found
            usable.sort(key=lambda at: (self._made[at].lost, at))
            if call.finds is not None and usable:
                lookups[row] = usable[0]
            options.append([] if call.finds is not None else usable)
            self._met = paired(options) | lookups

    def _awaited(self, call: ExpectedCall, at: int) -> str | None:
        """The tool whose result the made call should have waited for."""
        for earlier in call.after:
            if (other := self._met.get(earlier - 1)) is None:
                continue
            before = self._made[other].step < self._made[at].step if call.kind == "inferred" else other < at
            if not before or self._made[other].lost:
                return self._expected.calls[earlier - 1].tool
        return None

    def _spare(self) -> list[int]:
        return [at for at in self._own if at not in self._met.values()]

    def _why_unmet(self, call: ExpectedCall) -> str:
        tries = [at for at in self._spare() if self._made[at].call.name == call.tool]
        for at in tries:
            if awaited := self._awaited(call, at):
                return f"{call.tool} was called before the result of {awaited} was known"
        if tries and (flaw := self._made[tries[-1]].flaw(call)):
            return flaw
        others = dict.fromkeys(cut(self._made[at].call.name) for at in self._spare())
        return f"{call.tool} was not called" + (f" (called instead: {', '.join(others)})" if others else "")

    def _surplus(self, at: int) -> str | None:
        made = self._made[at]
        name = cut(made.call.name)
        if not made.tool:
            return f"called {name}, which was not offered"
        if self._expected.instead == "answer":
            return f"called {name}, though no call was needed"
        if made.tool.read_only:
            return None
        wanted = [call for call in self._expected.calls if call.tool == name]
        awaited = [self._awaited(call, at) for call in wanted]
        if wanted and all(awaited):
            return f"{name} was called before the result of {awaited[0]} was known"
        if wanted and (made.failed or (made.lost and not any(call.once for call in wanted))):
            return None
        return f"called {name} once too often" if wanted else f"called {name}, a change that was not asked for"

    def _scattered(self) -> Iterator[str]:
        groups: dict[frozenset[int], list[MadeCall]] = {}
        for row, call in enumerate(self._expected.calls):
            if call.parallel and row in self._met:
                groups.setdefault(frozenset(call.after), []).append(self._made[self._met[row]])
        for group in groups.values():
            if len({each.step for each in group}) > 1:
                yield f"{', '.join(each.call.name for each in group)} were not called together in one reply"
