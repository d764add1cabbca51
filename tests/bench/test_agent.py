import json

import pytest

from callgate.bench.suites import load_suite
from callgate.bench.upstream import CALL_FORMATS
from callgate.cli.bench import command
from tests.bench.models import RIGHT, answering, reference, reply

ARGUMENTS = json.dumps(RIGHT[1])
WRITTEN = {
    "hermes": f'<tool_call>{{"name": "set_priority", "arguments": {ARGUMENTS}}}</tool_call>',
    "mistral": f"[TOOL_CALLS]set_priority[ARGS]{ARGUMENTS}",
    "raw_json": f'{{"name": "set_priority", "arguments": {ARGUMENTS}}}',
    "anthropic": '<function_calls><invoke name="set_priority"><parameter name="ticket">7</parameter>'
    '<parameter name="priority">high</parameter></invoke></function_calls>',
}


@pytest.mark.parametrize(
    ("suite", "language"),
    [("core", "ru"), ("chains", "en"), ("arguments", "en"), ("recovery", "en"), ("recovery", "ru")],
)
def test_reference_solutions_pass_every_case_with_the_guard_off_and_on(bench, upstream, suite, language):
    cases = load_suite(suite)
    upstream.play(reference(cases, language))
    bench("--lang", language, "--guard", "both", "--fail-under", 1, suite=suite)
    assert [trial["passed"] for trial in bench.trials] == [True] * 2 * len(cases.cases)
    assert bench.rows("select count(*), sum(passed) from trials") == [(2 * len(cases.cases),) * 2]


def test_a_wrong_tool_fails_every_case_that_needs_a_call(bench, upstream):
    upstream.play(reference(load_suite("core"), "en", lambda name, arguments: (name + "_v2", arguments)))
    bench("--fail-under", 0.5, suite="core", status=1)
    assert {trial["passed"] for trial in bench.trials if trial["actual_calls"]} == {False}
    assert "under --fail-under 0.5" in bench.done.stderr


def test_every_call_is_answered_and_reasoning_goes_back(bench, upstream):
    bench.write_suite(
        cases=[{"id": "c", "turns": [{"user": "a", "answer": "[Done]"}, {"user": "b", "instead": "answer"}]}]
    )
    upstream.play(
        reply(RIGHT, ("set_priority", '{"ticket": '), ("nope", {}), reasoning_content="first"),
        reply(text="Done.", reasoning_content="second"),
    )
    bench()
    _, turn, *results, answer, _ = upstream.received[-1].json()["messages"]
    assert (turn["reasoning_content"], answer["reasoning_content"]) == ("first", "second")
    assert turn["tool_calls"][1]["function"]["arguments"] == "{}"
    assert [(each["tool_call_id"], "error" in each["content"]) for each in results] == [
        ("id0", False),
        ("id1", True),
        ("id2", True),
    ]


def test_a_model_that_never_stops_meets_the_step_limit(bench, upstream):
    upstream.play(reply(RIGHT))
    bench("--max-steps", 3)
    [trial] = bench.trials
    assert (trial["passed"], trial["ending"], len(upstream.received)) == (False, "step_limit", 3)


def test_settings_and_the_key_reach_the_endpoint_and_a_line_tells_the_whole_trial(bench, upstream, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef\n")
    upstream.play(answering(reply(RIGHT)))
    bench("--temperatures", "0.7", "--max-tokens", 50)
    sent, [trial] = upstream.received[0], bench.trials
    assert (sent.target, sent.headers["authorization"]) == ("/v1/chat/completions", "Bearer sk-0123456789abcdef")
    assert (sent.json()["temperature"], sent.json()["max_tokens"]) == (0.7, 50)
    assert (trial["messages"][0], trial["tools"]) == (sent.json()["messages"][0], sent.json()["tools"])
    assert json.loads(trial["replies"][0]["body"]) == reply(RIGHT)
    assert [json.loads(trial[key][0]["arguments"]) for key in ("expected_calls", "actual_calls")] == [RIGHT[1]] * 2
    assert trial["usage"] == {"prompt_tokens": 200, "completion_tokens": 40, "reasoning_tokens": 10}
    assert bench.rows("select distinct run, conversation_id from exchanges") == [
        (trial["run"], trial["conversation_id"])
    ]


@pytest.mark.parametrize("written", WRITTEN)
def test_calls_written_as_text_are_run_recorded_and_their_format_told(bench, upstream, written):
    upstream.play(answering(reply(text=f"<think>{WRITTEN['hermes']}</think>\n{WRITTEN[written]}")))
    done = bench("--guard", "both")
    assert [(trial["passed"], trial["call_formats"]) for trial in bench.trials] == [(True, [written])] * 2
    assert "tool_calls" not in bench.trials[0]["replies"][0]["body"]
    assert done.stderr.count(f"in the {written} format") == 1
    assert bench.rows("select tool, verdict from calls") == [("set_priority", "allowed")] * 2


@pytest.mark.parametrize(("call_format", "passed"), [("hermes", True), ("mistral", False), ("openai", False)])
def test_only_the_named_format_counts(bench, upstream, call_format, passed):
    upstream.play(answering(reply(text=WRITTEN["hermes"])))
    bench("--call-format", call_format)
    assert bench.trials[0]["passed"] is passed


def test_the_flag_offers_every_format():
    [option] = [param for param in command.params if param.name == "call_format"]
    assert set(option.type.choices) == set(CALL_FORMATS)
