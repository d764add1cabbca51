import json
import shlex

import pytest

from callgate.bench.plan import slug
from tests.bench.models import RIGHT, reply
from tests.support.proxy import callgate


def test_models_and_temperatures_get_their_own_runs_columns_and_working_commands(bench, upstream):
    bench.write_suite(5, scoring="first_call")
    upstream.play(lambda sent: reply(RIGHT) if "temperature" in sent.json() else reply(text="Hm.", finish="length"))
    done = bench(
        "--model", "org/big:7b", "--temperatures", "0,default", "--trials", 2, "--levels", "1-2,4", "--db", "a b"
    )
    assert len(bench.trials) == 2 * 2 * 2 * 3
    assert len({trial["run"] for trial in bench.trials}) == 4
    assert bench.cells("L4") == ["0.0% (0-66) 0/2", "100.0% (34-100) 2/2", "50.0% (15-85) 2/4"]
    assert bench.cells("easy (L1-L2)") == ["50.0% (22-78) 4/8"] * 2
    assert bench.cells("replies cut off") == ["6", "6"]
    assert bench.cells("reasoning tokens") == ["60", "60"]
    commands = [shlex.split(line)[1:] for line in done.stdout.splitlines() if line.startswith("  callgate log")]
    for command in {command[1]: command for command in commands}.values():
        explored = callgate(*command)
        assert (explored.returncode, bench.file.stem in explored.stdout) == (0, True), explored
    assert {command[1] for command in commands} == {"failures", "inspect", "compare"}


def test_chain_success_stands_beside_the_product_of_the_step_rates(bench, upstream):
    first, second = ({"tool": "set_priority", "args": {"ticket": n, "priority": "high"}} for n in (7, 8))
    calls = [first, {**second, "after": [1]}]
    bench.write_suite(cases=[{"id": f"c{n}", "user": str(n), "calls": calls} for n in range(4)])

    def model(received):
        messages = received.json()["messages"]
        tickets = [[7, 8], [7, 8], [7, 9], [6, 8]][int(messages[0]["content"])][len(messages) // 2 :]
        return reply(("set_priority", {"ticket": tickets[0], "priority": "high"})) if tickets else reply(text="Done.")

    upstream.play(model)
    bench()
    assert bench.cells("direct steps") == ["75.0% (30-95) 3/4"]
    assert bench.cells("inferred steps") == ["66.7% (21-94) 2/3"]
    assert bench.cells("measured chain success") == ["50.0% (15-85) 2/4"]
    assert bench.cells("product of step rates") == ["50.0%"]


def test_text_from_models_and_users_stays_text(bench, upstream):
    upstream.provider = None  # a lenient server, which takes back any name
    upstream.play(reply(("<img src=x>|\x1b[2J\ud800", {})), reply(text="\u2028"))
    done = bench("--model", "[red]*b*|\x1b[0m", "--concurrency", 1)
    assert "\x1b" not in done.output + bench.summary
    assert "[red]*b*" in done.stdout
    assert r"\<img src=x\>\|" in bench.summary
    assert bench.trials[0]["actual_calls"][0]["name"].endswith("\ud800")


def test_names_that_differ_give_runs_that_differ():
    assert len({slug(name) for name in ("a/b", "a:b", "a_b", "x" * 90, "y" + "x" * 90)}) == 5


def test_the_list_has_every_bundled_suite_and_downloads_nothing(bench):
    cases = json.loads(bench.bare("--list", "--json").stdout)
    assert {case["suite"] for case in cases} == {"core", "arguments", "chains", "recovery"}
    assert {"suite": "core", "id": "weather-now", "level": 1, "languages": ["en", "ru"], "turns": 1} in cases
    assert [path.name for path in bench.folder.iterdir()] == ["desk.yaml"]


def test_a_limit_is_spread_over_the_chosen_cases(bench):
    bench.write_suite(20)
    done = bench("--list", "--json", "--cases", "c?", "--limit", 3)
    assert [case["id"] for case in json.loads(done.stdout)] == ["c0", "c3", "c6"]
    assert "desk: 4 of 20 cases" in bench("--list", "--levels", 2).stdout


def test_the_mock_needs_no_model_and_is_called_what_it_is(bench):
    assert "The mock is no model" in bench.bare("--upstream", "mock", "--suite", "desk.yaml").stdout
    assert bench.trials[0]["actual_calls"][0]["name"] == "set_priority"


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--fail-under", "90"], "a rate from 0 to 1"),
        (["--fail-under", "nan"], "a rate from 0 to 1"),
        (["--temperatures", "0,hot"], "'hot' is not a temperature"),
        (["--levels", "4-2"], "not a level"),
        (["--levels", "3"], "the levels there are 1"),
        (["--cases", "c00"], "did you mean `c0`"),
        (["--lang", "ru"], "no case in that language"),
        (["--suite", "bfcl", "--lang", "ru"], "use --suite core"),
        (["--suite", "cor"], "did you mean `core`"),
        (["--data", "."], "goes with --suite bfcl"),
        (["--json"], "goes with --list"),
        (["--model", " "], "give --model"),
        (["--output", "desk.yaml/below"], "choose another --output"),
    ],
)
def test_a_mistake_is_named_before_any_request(bench, upstream, flags, complaint):
    assert complaint in bench(*flags, status=2).stderr
    assert not upstream.received


def test_several_suites_play_the_cases_that_they_list(bench, upstream):
    bench.write_suite(6)
    upstream.play(reply(text="No."))
    flags = ["--suite", "core", "--suite", "chains", "--cases", "c?,weather-now", "--limit", 2]
    listed = [case["id"] for case in json.loads(bench(*flags, "--list", "--json").stdout)]
    assert "chains has no such case" in bench(*flags).stderr
    played = [case for (case,) in bench.rows("select case_id from trials")]
    assert sorted(played) == sorted(listed) == ["c0", "c3", "weather-now"]
