"""Reference solutions as editable plans, which are played again on fresh tools."""

import json

from callgate.bench.cases import CallBatch, PlayedTurn
from callgate.core.calls import Call
from tests.bench.solution import solve


def task_of(script):
    return script.score.args[0]


def plan_of(script):
    """Turns of steps of (tool, arguments)."""
    return [
        [[(call.name, json.loads(call.arguments)) for call in step.calls] for step in turn.steps]
        for turn in solve(script)
    ]


def play(script, plan, answers=None):
    toolbox = script.toolbox and script.toolbox()
    answers = [turn.answer for turn in solve(script)] if answers is None else answers
    transcript = []
    for steps, answer in zip(plan, answers, strict=False):
        played = []
        for step in filter(None, steps):
            calls = tuple(Call("id", name, json.dumps(arguments, ensure_ascii=False)) for name, arguments in step)
            played.append(CallBatch(calls, tuple(toolbox.run(c.name, c.arguments) for c in calls) if toolbox else ()))
        transcript.append(PlayedTurn(tuple(played), answer))
    return script.score(tuple(transcript))


def required_calls(script):
    """Each call that the case insists on, with its turn and as it stands in the plan."""
    for number, turn in enumerate(task_of(script).turns):
        for call in turn.calls:
            if not call.optional:
                yield number, call, (call.tool, json.loads(call.example().arguments))


def swapped(plan, turn, old, new):
    """The plan with `new` for every `old` of one turn, or without it."""
    steps = [[new if call == old else call for call in step if new or call != old] for step in plan[turn]]
    return [*plan[:turn], steps, *plan[turn + 1 :]]
