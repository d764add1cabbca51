import base64
import csv
import io
import json
import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from callgate.cli import main
from callgate.core.calls import Call
from callgate.core.exchanges import Failure
from callgate.core.verdicts import Finding, Ruling
from callgate.recording.writing.batch import write_all
from tests.postgres import PASSWORD
from tests.recording.queries.story import benchmark, story
from tests.recording.samples import exchange, files_of, talk
from tests.support import wire
from tests.support.proxy import CALLGATE
from tests.support.upstream import Scripted

HOSTILE = "=1+1 [bold red]x[/] [/nope] :smile: \x1b]0;title\x07\x1b[2J\x9b31m\u202e \ud800\r\0 needle"
OBEYED = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CALLGATE_DB", raising=False)
    write_all("callgate.db", story())
    return "callgate.db"


def log(*arguments, status=0):
    result = CliRunner().invoke(main, ["log", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def as_json(*arguments):
    return json.loads(log(*arguments, "--json").stdout)


def test_every_command_works_on_either_engine_and_shows_no_password(database):
    write_all(database, story())
    for arguments, expected in {
        ("ls", "--tool", "get_weather"): "blocked set_priority",
        ("summary",): '"urgent"',
        ("failures", "--model", "small"): 'invalid_enum set_priority: /priority is "urgent"',
        ("inspect", "mend"): '{"priority": "urgent"} -> reasked',
        ("compare", "m", "small"): "No difference is beyond noise",
        ("compare", database, database): "(13 exchanges",
        ("search", "погода", "в", "москве"): "user: Какая погода в Москве?",
        ("export", "--format", "csv"): "http_429",
        ("prune", "--run", "chaos"): "Deleted 5 exchanges.",
        ("ls", "--run", "chaos"): "No exchanges",
    }.items():
        output = log(*arguments, "--db", database).output
        assert expected in output, output
        assert PASSWORD not in output


def test_the_recording_comes_from_the_flag_or_the_environment_and_is_never_created(db, monkeypatch):
    assert len(as_json("ls")) == 13
    monkeypatch.setenv("CALLGATE_DB", "other.db")
    for command in (["ls"], ["prune", "--run", "x"], ["compare", "a", "b"]):
        assert "other.db" in log(*command, status=2).stderr
    assert not os.path.exists("other.db")
    assert len(as_json("ls", "--db", db, "-n", 2)) == 2


def test_times_are_ages_or_dates(db):
    assert as_json("ls", "--since", "2h") == as_json("ls", "--since", "today") == as_json("ls", "--since", "0:00") == []
    assert [row["id"] for row in as_json("ls", "--until", "2023-11-14T22:14:00Z")] == ["weather"]
    assert "not a time" in log("ls", "--since", "last week", status=2).stderr
    assert "must come before" in log("ls", "--since", "1h", "--until", "2h", status=2).stderr


def test_a_misspelt_name_gets_a_suggestion(db):
    assert "Did you mean set_priority?" in log("failures", "--tool", "set_priorty").stderr
    assert "models: m, small" in log("compare", "m", "tiny", status=2).stderr


def test_compare_refuses_a_filter_that_a_side_would_override(db):
    assert "--model cannot hold for both" in log("compare", "m", "small", "--model", "m", status=2).stderr


def test_failures_quote_the_upstream_and_say_what_metadata_left_out(serve, upstream):
    for record, said in (("full", "Over quota."), ("metadata", "invalid_enum set_priority: /priority\n")):
        proxy = serve(upstream.url, policy={"record": record, "max_reasks": 0})
        for answer in (Scripted([b'{"error": {"message": "Over quota."}}'], 429), wire.reply("chat", wire.BAD)):
            upstream.play(answer)
            latest = proxy.send(wire.PATHS["chat"], wire.request("chat")).headers["x-callgate-exchange"]
        proxy.stop()
        assert said in log("failures", "-n", 2, "--db", proxy.db).stdout
        assert "invalid_enum /priority" in log("inspect", latest, "--db", proxy.db).stdout
        for command in (["inspect", latest, "--raw"], ["search", "absent"]):
            assert ("record: metadata" in log(*command, "--db", proxy.db).output) == (record == "metadata")


def test_an_ambiguous_prefix_lists_its_candidates(db):
    told = log("inspect", "fault-t", status=2).stderr
    assert "fault-timeout" in told
    assert "fault-tool_error" in told
    assert "no exchange or conversation" in log("inspect", "zz", status=2).stderr


def test_inspect_shows_the_whole_conversation_by_either_id(db):
    shown = log("inspect", "throt").stdout
    assert re.search(r"Be brief.*Какая.*get_weather.*this one.*failed Error.*http_429.*again.*Не удалось", shown, re.S)
    assert [step["exchange"]["id"] for step in as_json("inspect", "tal")["steps"]] == ["weather", "throttled", "sorry"]
    assert '{"error":{"message":"slow down"}}' in log("inspect", "throt", "--raw").stdout


def test_long_texts_are_cut_unless_asked_for(db):
    write_all(db, [exchange("word " * 500 + "ending", id="long")])
    assert "ending" not in log("inspect", "long").stdout
    assert "ending" in log("inspect", "long", "--full").stdout


def test_benchmark_runs_are_explored_by_level_case_and_trial(db):
    write_all(db, benchmark("old", {"l1-a": [True] * 9, "l3-b": [True] * 9}))
    write_all(db, benchmark("new", {"l1-a": [False] + [True] * 8, "l3-b": [True] + [False] * 8}))
    failed = log("failures", "--level", 3).stdout
    assert failed.count("it called the wrong tool") == 8
    assert "l1-a" not in failed
    assert as_json("inspect", "l3-b")["conversation_id"].startswith("new-l3-b")
    assert "first of new-l3-b-1" in log("inspect", "l3-b", "--trial", 1).stdout
    assert "first of old-l3-b-2" in log("inspect", "l3-b", "--trial", 2, "--run", "old").stdout
    assert "it has trials 1, 2" in log("inspect", "l3-b", "--trial", 12, status=2).stderr
    assert "did you mean l3-b?" in log("inspect", "l3", "--trial", 1, status=2).stderr
    assert re.search(
        r"trials passed.*B worse\n +level 1.*noise\n +level 3.*B worse", log("compare", "old", "new").stdout
    )
    assert as_json("compare", "--run", "old", "--run", "new") == as_json("compare", "old", "new")


def test_hostile_text_stays_text_on_every_screen(db):
    ruling = Ruling(Call("c", HOSTILE, HOSTILE), "blocked", (Finding("invalid_enum", HOSTILE, HOSTILE, value=HOSTILE),))
    names = {"model": HOSTILE, "run": HOSTILE, "failure": Failure("upstream", HOSTILE, HOSTILE)}
    write_all(db, [exchange(HOSTILE, HOSTILE, calls=[ruling], id="hostile", **names)])
    commands = [["ls"], ["summary"], ["failures"], ["search", "needle"], ["inspect", "hostile"]]
    others = [["inspect", "hostile", "--raw"], ["export"], ["export", "--format", "csv"], ["compare", HOSTILE, "m"]]
    for command in [*commands, *([*each, "--json"] for each in commands), *others]:
        output = log(*command).stdout
        assert "[/nope] :smile:" in output, command
        assert not OBEYED.search(output), command
    row = list(csv.DictReader(io.StringIO(log("export", "--format", "csv").stdout)))[-1]
    assert [row[column][:5] for column in ("model", "tools", "arguments", "text")] == ["'=1+1"] * 4


def test_export_gives_back_the_very_bytes(db, tmp_path):
    write_all(db, [exchange(b"\xff\xfe upload", id="binary")])
    *lines, binary = map(json.loads, log("export").stdout.splitlines())
    for line, made in zip(lines, story(), strict=True):
        assert (line["id"], line["request"]["body"].encode()) == (made.id, made.request.body)
        assert [one["reply"].encode() for one in line["attempts"]] == [one.reply for one in made.attempts]
    assert base64.b64decode(binary["request"]["body_base64"]) == b"\xff\xfe upload"
    log("export", "--model", "small", "-o", "out.csv")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["dropped", "blocked"]
    assert log("export", "--format", "csv", "-o", "-").output == log("export", "--format", "csv").output
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600


def test_export_refuses_to_overwrite_a_recording(db):
    assert "is a database" in log("export", "-o", db, status=2).stderr
    assert "No such file" in log("export", "-o", "nowhere/out.jsonl", status=2).stderr
    assert len(as_json("ls")) == 13


def test_prune_needs_a_criterion_and_leaves_no_trace(db):
    assert "say what to prune" in log("prune", status=2).stderr
    log("prune", "--conversation", "", status=2)
    assert "give its whole name" in log("prune", "--conversation", "tal", status=2).stderr
    assert as_json("prune", "--conversation", "talk", "--dry-run")["exchanges"] == 3
    assert as_json("search", "station")
    assert as_json("prune", "--conversation", "talk")["exchanges"] == 3
    write_all(db, [exchange(id="0123456789abcdef01234567")])
    for name in ("0", "0123", "c-01234"):
        assert "8 or more of its digits" in log("prune", "--conversation", name, status=2).stderr
    assert as_json("prune", "--conversation", "01234567", "--dry-run")["exchanges"] == 1
    assert as_json("prune", "--conversation", "c-01234567")["exchanges"] == 1
    assert not as_json("search", "station")
    assert b"station" not in files_of(db)
    write_all(db, [exchange(id="fresh")])
    assert "Deleted 10 exchanges" in log("prune", "--older-than", "30d").stdout
    assert [row["id"] for row in as_json("ls")] == ["fresh"]


@pytest.mark.parametrize("command", [["export"], ["ls", "-n", "999"]])
def test_a_closed_pipe_is_no_error_to_report(db, command):
    write_all(db, talk(20))
    with subprocess.Popen([*CALLGATE, "log", *command], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_tail_follows_what_matches_until_interrupted(db):
    command = [*CALLGATE, "log", "tail", "--model", "small", "-n", "1", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=_heed_ctrl_c) as process:
        try:
            assert json.loads(process.stdout.readline())["id"] == "blocked"
            write_all(db, [exchange(id="other"), exchange(id="new", model="small")])
            assert json.loads(process.stdout.readline())["id"] == "new"
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_tail_ends_when_its_reader_leaves(db):
    command = [*CALLGATE, "log", "tail", "-n", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr.readline().startswith(b"Following")
            process.stdout.close()
            assert process.wait(30) == 0
        finally:
            process.kill()


def _heed_ctrl_c():
    """A shell makes its background jobs ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("command", [["summary"], ["failures"], ["inspect", "talk"], ["compare", "m", "small"]])
def test_a_screen_fits_eighty_columns(db, command):
    wide = Ruling(Call("c", "查询" * 30, "{}"), "blocked", (Finding("unknown_tool", "", "no such tool " * 20),))
    write_all(db, [exchange(calls=[wide], model="a-very-long-name-" * 5, run="nightly-" * 9)])
    reader, writer = pty.openpty()
    output = b""
    with subprocess.Popen([*CALLGATE, "log", *command], stdout=writer, env={**os.environ, "COLUMNS": "80"}) as process:
        os.close(writer)
        with suppress(OSError), open(reader, "rb", buffering=0) as terminal:
            while piece := terminal.read(65536):
                output += piece
    lines = re.sub(r"\x1b\[[\d;]*m", "", output.decode()).splitlines()
    assert process.returncode == 0
    assert len(lines) > 8
    assert [line for line in lines if cell_len(line) > 80] == []


@pytest.mark.parametrize(
    ("option", "one", "other"),
    [
        ("--model", "m", "small"),
        ("--tool", "get_weather", "set_priority"),
        ("--verdict", "reasked", "blocked"),
        ("--code", "invalid_enum", "http_429"),
        ("--conversation", "talk", "mend"),
    ],
)
def test_a_filter_given_twice_takes_either_value(database, option, one, other):
    write_all(database, story())

    def ids(*values):
        return {row["id"] for row in as_json("ls", "--db", database, *(f"{option}={value}" for value in values))}

    assert ids(one, other) == ids(one) | ids(other) != ids(other)
    assert not log("summary", "--db", database, option, one, option, other).stderr


def test_prune_takes_several_conversations_or_none_if_one_is_unknown(db):
    before = {row["conversation_id"] for row in as_json("ls")}
    gone = {row["conversation_id"] for row in as_json("ls", "--conversation", "talk", "--conversation", "mended")}
    log("prune", "--conversation", "talk", "--conversation", "nobody", status=2)
    assert {row["conversation_id"] for row in as_json("ls")} == before
    log("prune", "--conversation", "talk", "--conversation", "mended")
    assert ({row["conversation_id"] for row in as_json("ls")}, len(gone)) == (before - gone, 2)


def test_of_any_other_option_the_last_counts_with_a_warning(db):
    result = log("ls", "-n", "5", "--limit=1", "--json", "--json")
    assert len(json.loads(result.stdout)) == 1
    assert re.findall("warning.*", result.stderr) == ["warning: --limit is given more than once; only the last counts"]
