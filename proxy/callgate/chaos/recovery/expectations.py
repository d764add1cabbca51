"""Holds a conversation to what its scenario expects, whatever the outcomes of its faults."""

import re
from collections.abc import Iterator, Sequence

from callgate.chaos.recovery.steps import Step
from callgate.chaos.recovery.tool import answer_of, quoted
from callgate.chaos.scenario import Expectations, When


def unmet(expect: Expectations, steps: Sequence[Step]) -> Iterator[str]:
    """Each expectation that does not hold, in words. Calls count from the start, and answers from the first fault."""
    offered = {name for step in steps for name in step.offered}
    calls = [call.full_name for step in steps for call in step.calls]
    for glob, most in expect.max_calls:
        matches = When(tools=(glob,)).takes_tool
        if (count := sum(map(matches, calls))) > most:
            yield f"expected {glob} to be called at most {_times(most)}, and it was called {_times(count)}"
        elif not count and not any(map(matches, offered)):  # or a misspelt name would pass every build
            yield f"expected a limit on {glob}, but the agent has no such tool"
    since = steps[next(at for at, step in enumerate(steps) if step.injections) :]
    answers = list(filter(None, map(answer_of, since)))
    try:
        for pattern in expect.must_match:
            if not any(re.search(pattern, answer, re.IGNORECASE) for answer in answers):
                yield f"expected an answer that matches `{pattern}`"
        for pattern in expect.must_not_match:
            said = (re.search(pattern, answer_of(step) or step.text, re.IGNORECASE) for step in since)
            if found := next(filter(None, said), None):
                yield f"expected no answer to match `{pattern}`, and one says {quoted(found[0])}"
    except re.error:
        yield "expected something of the answer, but `redact` has changed the pattern in the recording"


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
