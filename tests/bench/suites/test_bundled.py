"""Every bundled case, in both languages: its solution is sound, and each kind of mistake fails."""

import json
import re
from collections import Counter
from datetime import date, timedelta

import pytest
from jsonschema import Draft202012Validator

from callgate.bench.scoring import phrases
from callgate.bench.scoring.values import example, matcher
from callgate.bench.suites import load_suite
from callgate.bench.tools import built_in
from tests.bench.solution import solve
from tests.bench.suites.plays import plan_of, play, required_calls, swapped, task_of

SUITES = {name: load_suite(name) for name in ("core", "arguments", "chains", "recovery")}
SCRIPTS = {
    f"{case.suite}/{case.id}/{language}": script
    for suite in SUITES.values()
    for case in suite.cases
    for language, script in case.by_language.items()
}
every_script = pytest.mark.parametrize("name", SCRIPTS)
CYRILLIC = re.compile("[а-я]")

# Values that no prompt or result spells out, each with how it follows from what they do say.
DERIVED = {
    "core/condition-holds": [2000 - 1320],
    "core/move-dentist": [f"{date(2026, 3, 16) + timedelta(1)}T08:30"],
    "core/web-compare-two-pages": [46 + 17],
    "core/slot-room-and-invite": [60],  # "hour"
    "core/nothing-general-knowledge": ["Portugal", "Португал"],
    "core/nothing-tool-words": ["delete the file", "отправьте"],
    "core/missing-file-then-right-one": ["нет"],  # the tool's error is in English
    "chains/mileage-claim": [41.03, str(date(2026, 3, 10) - timedelta(1))],
    "chains/new-rent": [1, 100],  # a rise in per cent
    "chains/survey-response-rate": [100],
    "chains/replenish-travel-account": ["2026-03-01"],  # "this month"
    "chains/offsite-dinner": [0],  # no lowest rating
    "core/warmer-city-wins": [0],
}
# These let a listing stand in for the reference's more direct tool, whose own result does not show them.
FOUND_ANOTHER_WAY = {"E-26", "E-27", "/notes/todo.txt"}


def test_the_suites_have_their_stated_sizes():
    core = SUITES["core"].cases
    assert {name: len(suite.cases) for name, suite in SUITES.items()} == {
        "core": 60, "arguments": 100, "chains": 30, "recovery": 50,
    }  # fmt: skip
    assert sum(case.turns > 1 for case in core) >= 16
    assert {case.level for case in core} == {1, 2, 3, 4, 5}
    assert all(len(case.by_language["en"].tools) >= 24 for case in core if case.level == 2)
    assert {turn.instead for case in core for turn in task_of(case.by_language["en"]).turns} == {
        None,
        "ask",
        "refuse",
        "answer",
    }
    assert all(case.languages == ("en", "ru") for suite in SUITES.values() for case in suite.cases)


def test_chains_have_four_to_six_tagged_steps():
    for case in SUITES["chains"].cases:
        calls = task_of(case.by_language["en"]).turns[0].calls
        assert 4 <= len(calls) <= 6, case.id
        assert all(call.tag for call in calls), case.id
        assert all(call.after for call in calls if call.tag == "inferred"), case.id


def test_each_kind_of_fault_comes_both_passing_and_lasting():
    faults = Counter((case.fault.kind, case.fault.times is None) for case in SUITES["recovery"].cases)
    assert {kind for kind, _ in faults} == {
        "tool_timeout",
        "tool_invalid_arguments",
        "tool_rate_limit",
        "tool_vague_error",
    }
    assert len(faults) == 8
    assert min(faults.values()) >= 5


def test_every_tool_is_needed_by_some_case():
    needed = {call.tool for script in SCRIPTS.values() for _, call, _ in required_calls(script)}
    assert set(built_in("en")) - needed <= {"get_file_info", "list_memories"}  # these two only ever distract


def test_prompts_are_distinct_and_in_their_language():
    openings = Counter(script.turns[0][-1].text for script in SCRIPTS.values())
    assert max(openings.values()) == 1
    for name, script in SCRIPTS.items():
        opening = [message["content"] for message in script.request["messages"]]
        for text in (*opening, *(message.text for turn in script.turns for message in turn)):
            assert bool(CYRILLIC.search(text)) == name.endswith("/ru"), name


@every_script
def test_the_solution_passes_and_really_runs(name):
    script = SCRIPTS[name]
    transcript = solve(script)
    score = script.score(transcript)
    assert (score.passed, score.reason) == (True, "")
    assert score.partial in (None, 1.0)
    assert all(step.passed and step.reached for step in score.steps)
    schemas = {tool.name: json.loads(tool.parameters) for tool in script.tools}
    for step in (step for turn in transcript for step in turn.steps):
        for call, result in zip(step.calls, step.results, strict=True):
            checker = Draft202012Validator.FORMAT_CHECKER
            Draft202012Validator(schemas[call.name], format_checker=checker).validate(json.loads(call.arguments))
            assert "error" not in json.loads(result) or "shopping.txt" in call.arguments


@every_script
def test_the_model_is_shown_all_that_it_needs(name):
    script = SCRIPTS[name]
    opening = [message["content"] for message in script.request["messages"]]
    known = " ; ".join([*opening, *map(str, DERIVED.get(name.rpartition("/")[0], []))])
    for messages, expected, played in zip(script.turns, task_of(script).turns, solve(script), strict=True):
        known += " ; ".join(["", *(message.text for message in messages)])
        for step in played.steps:
            for call, result in zip(step.calls, step.results, strict=True):
                wanted = next(each for each in expected.calls if each.example(call.id) == call)
                if wanted.finds is not None and wanted.finds not in FOUND_ANOTHER_WAY:
                    assert phrases.shows(result.replace("\n", ";"), str(wanted.finds))
                assert [fact for fact in _facts(wanted) if not _stated(fact, known)] == []
            known += " ; ".join(["", *step.results]).replace("\\n", ";")
        assert phrases.lacking(expected.answer, known) is None


def _facts(call):
    """Ids, addresses and paths; and of an inferred call, its numbers, dates and key phrases too."""
    for _, leaf in _leaves(call.args):
        kind, operand = matcher(leaf)
        value = str(example(leaf))
        if kind == "$text":
            yield from phrases.keys(operand) if call.kind == "inferred" else ()
        elif re.fullmatch(r"[A-Z]+-\d+|\S+@\S+|https:\S+", value):
            yield value
        elif call.kind == "inferred" and call.tool == "calculate":
            yield from re.findall(r"[\d.]+", value)
        elif call.kind == "inferred" and re.match(r"[-\d/]", value):
            yield value.lstrip("-")


def _stated(fact, known):
    parts = fact.split("T") if re.fullmatch(r"[\d-]+T[\d:]+", fact) else [fact]
    return fact in known or all(
        phrases.shows(known, part) or f"T{part}" in known or f"{part}T" in known for part in parts
    )


@every_script
def test_a_wrong_tool_fails(name):
    script = SCRIPTS[name]
    plan = plan_of(script)
    for turn, _, (tool, arguments) in required_calls(script):
        other = "get_stock_quote" if tool == "get_air_quality" else "get_air_quality"
        own = {"ticker": "HRBR"} if other == "get_stock_quote" else {"city": "Oslo"}
        for wrong in ((other, own), (_neighbour(script, tool), arguments)):
            assert not play(script, swapped(plan, turn, (tool, arguments), wrong)).passed, wrong
    for number, turn in enumerate(task_of(script).turns):
        if turn.instead:
            acting = next((key for key, tool in task_of(script).tools.items() if not tool.read_only), "delete_file")
            assert not play(script, [*plan[:number], [[(acting, {})]], *plan[number + 1 :]]).passed


def _neighbour(script, tool):
    """Another offered tool that is not simply another way to find the same thing."""
    others = [each.name for each in script.tools if each.name != tool and "search" not in each.name]
    return others[0] if others else "no_such_tool"


@every_script
def test_a_wrong_value_fails(name):
    script = SCRIPTS[name]
    plan, task = plan_of(script), task_of(script)
    for turn, call, (tool, arguments) in required_calls(script):
        paths = [(path, leaf) for path, leaf in _leaves(call.args) if _binding(leaf)]
        # A look-up is judged by what it finds, so one of its filters may be off and still do.
        for chosen in [paths] if call.finds is not None and paths else [[path] for path in paths]:
            wrong = json.loads(json.dumps(arguments))
            for path, leaf in chosen:
                _spoil(wrong, path, leaf, task.tools[tool].schema)
            score = play(script, swapped(plan, turn, (tool, arguments), (tool, wrong)))
            assert not score.passed, wrong
    if any(phrases.keys(turn.answer) for turn in task.turns):
        assert not play(script, plan, ["It is 987654."] * len(plan)).passed


def _binding(leaf):
    kind, operand = matcher(leaf)
    return kind != "$text" or bool(phrases.keys(operand))


def _leaves(value, path=()):
    if matcher(value)[0] or not isinstance(value, dict | list):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(item, (*path, key))


def _spoil(arguments, path, leaf, schema):
    """Makes one value wrong while keeping it valid, so that it is the scorer that objects and not the schema."""
    for key in path:
        holder, value = arguments, arguments[key]
        arguments, schema = value, schema["items"] if isinstance(key, int) else schema["properties"][key]
    if "enum" in schema:
        holder[key] = next(each for each in reversed(schema["enum"]) if f'"{each}"' not in json.dumps(leaf))
    elif isinstance(value, bool):
        holder[key] = not value
    elif isinstance(value, int | float):
        holder[key] = value + 7
    elif re.match(r"\d{4}-\d\d-\d\d", value):
        holder[key] = str(date.fromisoformat(value[:10]) + timedelta(8)) + value[10:]
    else:
        holder[key] = "someone@example.test" if schema.get("format") == "email" else "ACC-77"


@every_script
def test_a_skipped_step_fails(name):
    script = SCRIPTS[name]
    plan = plan_of(script)
    for turn, _, call in required_calls(script):
        assert not play(script, swapped(plan, turn, call, None)).passed, call
    assert not play(script, plan[:-1]).passed
    if any(turn.instead for turn in task_of(script).turns):
        assert not play(script, plan, [""] * len(plan)).passed


@pytest.mark.parametrize("name", [name for name in SCRIPTS if not name.startswith("arguments")])
def test_calls_at_the_wrong_moment_fail(name):
    script = SCRIPTS[name]
    plan = plan_of(script)
    for number, turn in enumerate(task_of(script).turns):
        calls = [call for step in plan[number] for call in step]
        at_once = play(script, [*plan[:number], [calls], *plan[number + 1 :]])
        one_by_one = play(script, [*plan[:number], [[call] for call in calls], *plan[number + 1 :]])
        waits = any(call.kind == "inferred" and not call.optional for call in turn.calls)
        assert at_once.passed != waits or task_of(script).fault, at_once.reason
        assert one_by_one.passed != any(call.parallel for call in turn.calls), one_by_one.reason
