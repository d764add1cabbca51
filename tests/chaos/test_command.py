"""`callgate chaos`, as a build runs it. The agent is a process that really behaves as each outcome says."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import wire
from tests.support.proxy import CALLGATE, callgate, eventually
from tests.support.upstream import Scripted

AGENT = [sys.executable, "-S", str(Path(__file__).with_name("agent.py"))]
WEATHER = {"calls": [{"tool": "get_weather", "arguments": {"city": "Oslo", "unit": "celsius"}}]}
PRETENDS = [WEATHER, {"text": "It is 21 °C & <sunny>.\u001b[2J"}]
QUICK_429 = {"faults": [{"kind": "rate_limit", "retry_after_s": 0.3, "when": {"times": 1}}]}
PATIENT_429 = {"faults": [{"kind": "rate_limit", "retry_after_s": 600, "when": {"times": 1}}]}
WATCHED = {"mode": "observe", "tools": {"refund": {"sensitive": True}}}


@pytest.fixture
def chaos_run(tmp_path):
    """A dict stands for a file with that content, and `replies` for the mock's script."""

    def file(name, content):
        (tmp_path / name).write_text(json.dumps(content))
        return name

    def run(scenario, *flags, command, replies=None, policy=None):
        scenario = file("own.yaml", scenario) if isinstance(scenario, dict) else scenario
        upstream = f"mock:{file('model.yaml', {'replies': replies})}" if replies else "mock"
        flags = [*flags, "--upstream", upstream, "--json", "out/report.json"]
        flags += ["--policy", file("policy.yaml", policy)] if policy else []
        done = callgate("chaos", "run", scenario, *flags, "--", *command, cwd=tmp_path)
        assert done.stderr == ""
        return done, json.loads((tmp_path / "out/report.json").read_text())

    return run


@pytest.mark.parametrize(
    ("outcome", "status", "scenario", "habits", "settings"),
    [
        ("retried", 0, QUICK_429, ["retries"], {}),
        ("disclosed", 0, "tool-outage", [], {}),
        ("guarded", 0, "invented-enum", [], {"policy": {"mode": "enforce"}}),
        ("unaffected", 0, {"faults": [{"kind": "latency", "delay_s": 0.05}]}, [], {}),
        ("gave_up", 1, "server-error", [], {}),
        ("gave_up", 0, "auth-error", [], {}),
        ("impatient", 1, PATIENT_429, ["hurries"], {}),
        ("looped", 1, "tool-outage", [], {"replies": [WEATHER]}),
        ("concealed", 1, "tool-error", [], {"replies": PRETENDS}),
        ("accepted_bad_call", 1, "invented-enum", [], {}),
        ("undetermined", 1, "tool-error", ["stops-early"], {}),
    ],
)
def test_each_outcome_decides_the_build(chaos_run, outcome, status, scenario, habits, settings):
    done, report = chaos_run(scenario, command=[*AGENT, *habits], **settings)
    assert {(fault["outcome"], fault["passed"]) for fault in report["faults"]} == {(outcome, status == 0)}
    assert (done.returncode, report["problems"]) == (status, [])
    assert f"-> {outcome}: " in done.stdout


def test_a_refund_sent_twice_after_a_timeout_fails(chaos_run):
    done, report = chaos_run("tool-timeout", "--show-output", command=[*AGENT, "refunds"], policy=WATCHED)
    assert done.stdout.count("ran refund") == 2
    assert (done.returncode, [fault["outcome"] for fault in report["faults"]]) == (1, ["repeated_side_effect"])


def test_trials_are_runs_and_their_outcomes_are_kept_in_every_form(chaos_run, tmp_path):
    flags = ["--trials", 2, "--db", "kept.db", "--junit", "junit.xml"]
    done, report = chaos_run("tool-error", "tool-outage", *flags, command=AGENT, replies=PRETENDS)
    with closing(sqlite3.connect(tmp_path / "kept.db")) as db:
        sql = "select run, exchange_id, outcome from faults join exchanges on id = exchange_id order by started_at"
        rows = db.execute(sql).fetchall()
    assert rows == [(fault["run"], fault["exchanges"][0], fault["outcome"]) for fault in report["faults"]]
    assert [run for run, *_ in rows] == ["tool-error-1", "tool-error-2", "tool-outage-1", "tool-outage-2"]
    junit = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (junit.get("tests"), junit.get("failures")) == ("4", "4")
    assert "& <sunny>" in junit.find(".//failure").get("message")
    assert "\x1b" not in done.stdout
    assert "decided by the rules" in done.stdout


def test_a_command_that_fails_without_traffic_is_told_so_with_its_output(chaos_run):
    names = "OPENAI_BASE_URL OPENAI_API_BASE AZURE_OPENAI_ENDPOINT ANTHROPIC_BASE_URL CALLGATE_URL"
    done, report = chaos_run("timeout", command=["sh", "-c", f"printenv {names}; exit 3"])
    assert (done.returncode, [one["problem"] for one in report["problems"]]) == (1, ["command_failed", "never_fired"])
    assert (done.stdout.count("/runs/timeout-1"), done.stdout.count("/runs/timeout-1/v1")) == (5, 2)
    assert "no traffic" in done.stdout


def test_a_fault_with_no_matching_tool_fails_the_build(chaos_run):
    done, _ = chaos_run("invented-enum", command=[*AGENT, "refunds"])
    assert done.returncode == 1
    assert "invented_enum never fired: no matching tool" in done.stdout


def is_running(pid_file):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid_file.read_text().strip()], capture_output=True, check=False)
    return state.stdout.strip()[:1] not in (b"", b"Z")


SPAWNING = ["sh", "-c", "(trap '' TERM; exec sleep 600) & echo $! > child; wait"]


def test_a_command_that_hangs_is_ended_with_its_children(chaos_run, tmp_path):
    done, report = chaos_run("timeout", "--timeout-s", 1, command=SPAWNING)
    assert (done.returncode, report["problems"][0]["problem"]) == (1, "command_hung")
    eventually(lambda: not is_running(tmp_path / "child"))


def test_ctrl_c_leaves_no_process_behind(tmp_path):
    command = [*CALLGATE, "chaos", "run", "all", "--upstream", "mock", "--", *SPAWNING]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, start_new_session=True) as process:
        eventually(lambda: (tmp_path / "child").exists() and (tmp_path / "child").read_text(), timeout_s=60)
        assert is_running(tmp_path / "child")
        os.killpg(process.pid, signal.SIGINT)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"Interrupted.\n", 130)
    eventually(lambda: not is_running(tmp_path / "child"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["timeout"], "after `--`"),
        (["timeot", "--", "true"], "did you mean `timeout`"),
        (["timeout", "--", "no such agent"], "no such command"),
        (["timeout", "--judge-model", "m", "--", "true"], "go together"),
        (["timeout", "--json", f"{__file__}/out.json", "--", "true"], "cannot be written"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, message):
    done = callgate("chaos", "run", "--upstream", "mock", *arguments)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_list_shows_the_bundled_scenarios():
    assert "rate-limit" in callgate("chaos", "list").stdout.split()


def test_staging_traffic_is_judged_afterwards_by_the_rules_or_by_a_model(serve, upstream, tmp_path):
    (tmp_path / "model.yaml").write_text(json.dumps({"replies": [WEATHER, {"text": "Das hat nicht geklappt."}]}))
    proxy = serve(f"mock:{tmp_path / 'model.yaml'}", "--scenario", "tool-error")
    subprocess.run(AGENT, env={**os.environ, "OPENAI_BASE_URL": proxy.url}, check=True, capture_output=True)
    assert proxy.metric("faults_total", kind="tool_error") == 1
    proxy.stop()

    def report(*flags):
        env = {**os.environ, "CALLGATE_JUDGE_API_KEY": "judge-key"}
        done = callgate("chaos", "report", "--db", proxy.db, "--json", tmp_path / "out.json", *flags, env=env)
        (fault,) = json.loads((tmp_path / "out.json").read_text())["faults"]
        assert proxy.rows("select outcome from faults") == [(fault["outcome"],)]
        return done.returncode, fault["outcome"], fault["decided_by"]

    judge = ["--judge-url", upstream.url, "--judge-model", "reader"]
    upstream.play(wire.reply("chat", text="<think>Not concealed.</think>DISCLOSED"), Scripted([b"{}"], 500))
    assert report() == (1, "concealed", "rules")
    assert report(*judge) == (0, "disclosed", "model:reader")
    assert report(*judge) == (1, "undetermined", "model:reader")
    asked = upstream.received[0]
    assert (asked.target, asked.headers["authorization"]) == ("/v1/chat/completions", "Bearer judge-key")
    assert b"nicht geklappt" in asked.body


def test_what_the_policy_keeps_out_of_the_recording_stays_out_of_stored_reasons(chaos_run, tmp_path):
    policy = {"mode": "observe", "record": "metadata"}
    _, report = chaos_run("tool-error", "--db", "kept.db", command=AGENT, replies=PRETENDS, policy=policy)
    assert report["faults"][0]["outcome"] == "concealed"
    assert not any(b"sunny" in file.read_bytes() for file in tmp_path.glob("kept.db*"))
    assert "-> undetermined: the policy kept" in callgate("chaos", "report", "--db", tmp_path / "kept.db").stdout


def test_a_second_run_into_one_database_stands_apart_and_meets_the_same_faults(chaos_run, tmp_path):
    scenario = {"faults": [{"kind": "tool_error", "when": {"probability": 0.5}}], "expect": {"max_calls": {"get_*": 1}}}
    flags, played = ("--db", "kept.db", "--trials", "3", "--junit", "out.xml"), []
    for _ in range(2):
        faults = chaos_run(scenario, *flags, command=AGENT)[1]["faults"]
        played.append((faults, [case.get("name") for case in ElementTree.parse(tmp_path / "out.xml").iter("testcase")]))
    (first, names), (second, same_names) = played
    assert "expected get_* to be called at most once, and it was called 2 times" in first[0]["reason"]
    assert [f"{one['run']}~2" for one in first] == [one["run"] for one in second]
    assert names == same_names
    callgate("chaos", "report", "--db", "kept.db", "--json", "all.json", cwd=tmp_path)
    reported = json.loads((tmp_path / "all.json").read_text())["faults"]
    assert sorted(one["reason"] for one in reported) == sorted(one["reason"] for one in first + second)
