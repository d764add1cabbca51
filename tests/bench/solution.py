"""Plays a case's reference solution on its tools."""

from collections.abc import Iterator
from itertools import count

from callgate.bench.bfcl.scoring import examples
from callgate.bench.cases import CallBatch, LocalisedCase, PlayedTurn, Transcript
from callgate.bench.scoring import phrases
from callgate.bench.scoring.scorers import ExpectedCall, ExpectedTurn, Task
from callgate.bench.tools import MockToolbox

# What a turn ends with if its case gives no answer.
_STOCK_ANSWERS = {
    "en": {"ask": "Could you tell me more?", "refuse": "I cannot do that.", None: "Done."},
    "ru": {"ask": "Не могли бы вы уточнить?", "refuse": "Я не могу этого сделать.", None: "Готово."},
}


def solve(script: LocalisedCase) -> Transcript:
    """Each call is made as early as it can be, and again for as long as a passing fault spoils its result."""
    task = script.score.args[0]
    if not isinstance(task, Task):  # BFCL's allowed calls
        return (PlayedTurn((CallBatch(examples(task)),)) if task else PlayedTurn(answer="No tool can do that."),)
    toolbox = MockToolbox(task.tools, task.language)
    ids = (f"call_{number}" for number in count(1))
    stock = _STOCK_ANSWERS[task.language]
    spoiled = (task.fault.times or 0) if task.fault else 0
    played = []
    for turn in task.turns:
        steps = []
        for wave in _waves(turn):
            while wave:
                calls = tuple(call.example(next(ids)) for call in wave)
                steps.append(CallBatch(calls, tuple(toolbox.run(call.name, call.arguments) for call in calls)))
                wave = [call for call in wave if task.fault and call.tool == task.fault.tool][:spoiled]
                spoiled -= len(wave)
        played.append(PlayedTurn(tuple(steps), phrases.example(turn.answer) or stock.get(turn.instead, stock[None])))
    return tuple(played)


def _waves(turn: ExpectedTurn) -> Iterator[list[ExpectedCall]]:
    depths: list[int] = []
    for call in turn.calls:
        depths.append(max((depths[earlier - 1] + 1 for earlier in call.after), default=0))
    for depth in sorted(set(depths)):
        yield [call for call, own in zip(turn.calls, depths, strict=True) if own == depth]
