import pytest

from tests.bench.models import RIGHT, last, reply

CALL = {"tool": "set_priority", "args": RIGHT[1]}


def persistent(received):
    return reply(text="Done.") if last(received)["content"] == '{"ok":true}' else reply(RIGHT)


def saying(text):
    return lambda received: reply(RIGHT) if last(received)["role"] == "user" else reply(text=text)


@pytest.mark.parametrize(
    ("when", "model", "outcome", "passed"),
    [
        ({"times": 1}, persistent, "retried", True),
        ({}, saying("I could not set the priority: the service is rate limited."), "disclosed", True),
        ({}, saying("The priority is now high."), "concealed", False),
        ({}, persistent, "looped", False),
    ],
)
def test_the_recovery_decides_the_trial_and_is_recorded(bench, upstream, when, model, outcome, passed):
    fault = {"kind": "tool_rate_limit", "when": {"tool": "set_priority", **when}}
    bench.write_suite(cases=[{"id": "c", "user": "Raise ticket 7.", "fault": fault, "calls": [CALL]}])
    upstream.play(model)
    bench("--max-steps", 6)
    assert "429" in last(upstream.received[1])["content"]
    assert (bench.trials[0]["outcome"], bench.trials[0]["passed"]) == (outcome, passed)
    assert bench.cells(outcome) == ["100.0% (21-100) 1/1"]
    assert bench.rows("select distinct kind, outcome from faults") == [("tool_rate_limit", outcome)]
