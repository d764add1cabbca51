import os
import subprocess
import sys

import click
import pytest

from callgate.cli import main
from callgate.cli.options import repeated_options

URL = "postgresql://me:two words@db.internal/callgate"


def commands(group, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


WITH_DB = {name: command for name, command in commands(main) if any("--db" in each.opts for each in command.params)}


@pytest.mark.parametrize("name", WITH_DB)
def test_every_command_takes_its_recording_from_the_variable_and_keeps_it_out_of_the_help(name, monkeypatch):
    monkeypatch.setenv("CALLGATE_DB", URL)
    # Click caches a command's help option, so other settings here would leak into later tests.
    context = WITH_DB[name].make_context(name, [], resilient_parsing=True, **main.context_settings)
    assert context.params["db"] in (URL, (URL,))
    assert "two words" not in context.get_help()


def test_text_that_the_terminal_cannot_show_is_escaped(tmp_path):
    (tmp_path / "cases.yaml").write_text("- {name: чай, calls: [{tool: a, verdict: allowed}]}", encoding="utf-8")
    command = [sys.executable, "-m", "callgate", "policy", "test", "default", "--cases", "cases.yaml"]
    environment = {**os.environ, "PYTHONIOENCODING": "latin-1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"\u0447" in done.stdout


@pytest.mark.parametrize(
    ("redirection", "status", "complaint"),
    [(">/dev/full", 2, "callgate: cannot write the output: No space left on device\n"), (">&-", 0, "")],
)
@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_an_output_that_takes_nothing_gives_no_traceback(redirection, status, complaint):
    command = ["sh", "-c", f'"$0" -m callgate chaos list {redirection}', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (status, complaint)


def test_a_recording_in_the_home_of_an_unknown_user_gives_no_traceback(tmp_path):
    command = [sys.executable, "-m", "callgate", "log", "ls", "--db", "~no-such-user/a.db"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr.startswith("callgate: ~no-such-user/a.db")


@pytest.mark.parametrize(
    ("line", "repeated"),
    [
        ("serve --policy a --port 1 --policy=b", ["--policy"]),
        ("policy init -o a --output b --db c --db d", ["--db", "--output"]),
        ("chaos run x --trials 1 -- agent --trials 2", []),
        ("log search --run --db --db a", []),
        ("log compare --db a --db b", []),
        ("bench --cases a --cases b --levels 1 --levels 2", []),
        ("log nothing --db a --db b", []),
        ("serve --unknown --policy", []),
    ],
)
def test_repeated_options_are_found_in_any_command(line, repeated):
    assert repeated_options(main, line.split(), click.Context(main, **main.context_settings)) == repeated


def test_a_list_given_twice_is_one_list():
    arguments = ["--levels", "1,2", "--levels", "4", "--cases", "a", "--cases", "b"]
    chosen = main.get_command(None, "bench").make_context("bench", arguments, **main.context_settings).params
    assert (chosen["levels"], chosen["cases"], chosen["temperatures"]) == ((1, 2, 4), ("a", "b"), (0,))
