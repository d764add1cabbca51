import json
import random
import re
from pathlib import Path

import pytest
import yaml

from callgate.bench.suites import load_suite
from callgate.core.errors import UserError
from tests.bench.solution import solve
from tests.bench.suites.plays import play

MANUAL = Path(__file__).parents[3] / "docs" / "suites.md"
EXAMPLE = re.search(r"```yaml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]


@pytest.fixture
def load(tmp_path):
    def written(text, encoding="utf-8"):
        (tmp_path / "shop.yaml").write_text(text, encoding=encoding)
        return load_suite(str(tmp_path / "shop.yaml"))

    return written


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_manuals_example_loads_and_its_solutions_pass(load, encoding):
    suite = load(EXAMPLE, encoding)
    assert (suite.name, [case.turns for case in suite.cases]) == ("shop", [1, 2, 1])
    for case in suite.cases:
        script = case.by_language["en"]
        assert script.score(solve(script)).passed
        assert [tool.name for tool in script.tools] == ["get_order", "refund_order"]
    assert suite.cases[2].fault.entry() == {"kind": "tool_timeout", "when": {"tool": "get_order", "times": 1}}


def test_own_tools_answer_by_their_arguments_and_are_scored(load):
    script = load(EXAMPLE).cases[0].by_language["en"]
    run = script.toolbox().run
    assert json.loads(run("get_order", '{"id": "A-17"}'))["total"] == 42.5
    assert "error" in json.loads(run("get_order", '{"id": "B-1"}'))
    steps = [[("get_order", {"id": "A-17"})], [("refund_order", {"id": "A-17", "amount": 50, "reason": "broken"})]]
    assert play(script, [steps]).reason == "refund_order: /amount is 50; expected 42.5"


def test_a_case_may_have_fewer_languages_than_its_suite(load):
    suite = load("languages: [en, ru]\ncases:\n- {id: a, languages: [ru], user: {ru: Привет}, instead: answer}")
    assert suite.cases[0].languages == ("ru",)


CASE = "cases:\n- id: a\n  user: Hi\n"
WEATHER = CASE + "  calls:\n  - tool: get_weather\n"


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("", 1, "the file is empty"),
        ("version: 1", 1, "needs the key `cases`"),
        (CASE, 2, "nothing is expected"),
        (CASE + "  cals: []", 4, "did you mean `calls`"),
        (CASE + "  calls:\n  - tool: get_wether", 5, "did you mean `get_weather`"),
        (CASE + "  instead: ask\n  offer: [wether]", 5, "did you mean `weather`"),
        (CASE + "  instead: ask\n- {id: a, user: Ho, instead: ask}", 5, "also called `a`"),
        (CASE + "  turns: [{user: Ho, instead: ask}]", 3, "belongs inside"),
        ("cases:\n- {id: a, instead: ask}", 2, "needs `user`"),
        ("languages: [en, ru]\ncases:\n- id: a\n  user: {en: Hi}\n  instead: ask", 4, "no `ru` version"),
        (CASE + "  instead: ask\n  languages: [ru]", 5, "suite's own `languages`"),
        (WEATHER + "    args: {city: 5}", 6, "do not fit get_weather"),
        (WEATHER + "    args: {en: 5}", 6, "must be a mapping"),
        (WEATHER + "    args: {$text: Oslo}", 6, "must be a mapping"),
        (WEATHER + "    args: {city: {$oneof: [Oslo]}}", 6, "one of $text, $one_of"),
        (WEATHER + "    args: {city: {$between: [2]}}", 6, "two numbers"),
        (WEATHER + "    args: {city: Oslo}\n    after: [1]", 7, "earlier ones only"),
        (WEATHER + "    args: {city: Oslo}\n  instead: ask", 7, "cannot go with `calls`"),
        (WEATHER + "    args: {city: Oslo}\n  fault: {kind: tool_timeout, when: {tool: recall}}", 7, "never fire"),
        (CASE + "  calls:\n  - {tool: forget, args: {memory_id: N-1}, finds: x}", 5, "for look-ups"),
        ("scoring: first_call\n" + CASE + "  instead: ask", 3, "one turn, one call"),
        (
            "tools:\n  t:\n    description: T\n    parameters: {$ref: '#/nowhere'}\n" + CASE,
            4,
            "not a usable JSON Schema",
        ),
        ("tools:\n  t:\n    description: T\n    parameters: {en: 1}\n" + CASE, 4, "must be a mapping"),
    ],
)
def test_a_mistake_is_reported_with_its_line(load, text, line, said):
    with pytest.raises(UserError) as caught:
        load(text)
    assert f"shop.yaml:{line}: " in str(caught.value)
    assert said in str(caught.value)


ODD = [None, True, 0, 1.0, 1e308, "", "[", [], {}, [1e308], {"en": 1}, {"ru": "a"}, {"$text": 1}, {"$optional": None}]


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def test_an_odd_value_anywhere_gives_a_clear_error_or_a_suite_that_can_be_scored(load):
    rng = random.Random(1)
    outcomes = set()
    for _ in range(400):
        data = yaml.load(EXAMPLE, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        holder, key = rng.choice(list(places(data)))
        holder[key] = rng.choice(ODD)
        try:
            scripts = [case.by_language["en"] for case in load(json.dumps(data)).cases]
        except UserError:
            outcomes.add("refused")
        else:
            outcomes.update(script.score(solve(script)).reason or "passed" for script in scripts)
    assert outcomes == {"refused", "passed"}
