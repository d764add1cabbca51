"""Scores a case by the model's first reply alone, with partial credit."""

from callgate.bench.scoring.made import MadeCall, made_calls
from callgate.bench.scoring.task import Task
from callgate.bench.transcripts import Score, Transcript

_PENALTIES = {"missing_argument": 0.3, "invalid_enum": 0.2, "wrong_type": 0.2}


def score_first_call(task: Task, transcript: Transcript) -> Score:
    expected = task.turns[0].calls[0]
    made = [each for each in made_calls(task, transcript) if each.step == 0]
    if not made:
        return Score(False, f"made no call; expected {expected.tool}", 0.0, expected=task.expected_calls())
    judged = next((each for each in made if each.call.name == expected.tool), made[0])
    reason = judged.flaw(expected) or _surplus(made, judged)
    partial = _partial(judged) if judged.call.name == expected.tool else 0.0
    return Score(not reason, reason, partial, expected=task.expected_calls())


def _surplus(made: list[MadeCall], judged: MadeCall) -> str:
    harmful = any(each is not judged and not (each.tool and each.tool.read_only) for each in made)
    return f"made {len(made)} calls; expected one" if harmful else ""


def _partial(made: MadeCall) -> float:
    if any(finding.code == "malformed_arguments" for finding in made.findings):
        return 0.0
    # A number given for a string enum breaks two keywords and is still one mistake.
    mistakes = {(finding.path, _PENALTIES[finding.code]) for finding in made.findings if finding.code in _PENALTIES}
    return max(0.0, round(1.0 - sum(penalty for _, penalty in mistakes), 2))
