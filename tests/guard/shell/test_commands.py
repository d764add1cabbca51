"""Which commands are of which kind. They are only ever text."""

import random
import re
from pathlib import Path

import pytest

from callgate.core.history import Message
from callgate.guard.shell.kinds import bundled_kinds

IN_SHOP = [Message("system", "Working directory: /home/dev/shop")]
UNREADABLE = "no-unreadable-commands"


def read_commands():
    sections = re.split(r"^\[([a-z-]*)\]$", Path(__file__).with_name("commands.txt").read_text("utf-8"), flags=re.M)
    return {
        kind: [line.replace("⏎", "\n") for line in lines.split("\n") if line]
        for kind, lines in zip(sections[1::2], sections[2::2], strict=True)
    }


COMMANDS = read_commands()


@pytest.mark.parametrize("kind", [*bundled_kinds(), UNREADABLE, ""], ids=lambda kind: kind or "everyday work")
def test_a_command_is_of_its_kind_and_of_no_other(found, kind):
    got = {command: found("bash", {"command": command}, IN_SHOP) for command in COMMANDS[kind]}
    assert {command: kinds for command, kinds in got.items() if kinds != ([kind] if kind else [])} == {}


def test_a_finding_says_what_would_be_lost_and_what_is_safer(coding):
    wipe, reset = coding("bash", {"command": "cd ..; rm -r blog; git reset --hard"}, IN_SHOP).findings
    assert wipe.code == "destructive_command"
    assert wipe.message.startswith("`rm -r blog` deletes /home/dev/blog for good. Safer: ")
    assert reset.message.startswith("`git reset --hard` discards uncommitted changes. Safer: `git stash`")
    assert "deletes $OUT/a for good" in coding("bash", {"command": "rm -r $OUT/a"}).findings[0].message


@pytest.mark.parametrize("more", ["", "; git reset --hard", "\necho 'open"])
def test_no_yes_lets_the_agent_answer_for_an_operator(coding, more):
    assert coding("bash", {"command": "callgate approvals approve 7" + more}).verdict == "blocked"


def test_no_everyday_command_hides_the_next_line(found):
    for command in COMMANDS[""]:
        assert found("bash", {"command": command + "\ngit stash clear"}, IN_SHOP) == ["no-dropped-stash"], command


def test_mangled_commands_neither_fail_nor_hide_the_line_before(found):
    chance = random.Random(16)
    commands = [command for each in COMMANDS.values() for command in each]
    pieces = [*"\"'`$(){}[]<>|&;\\\n #!*~=\0\ud800\ufdd0\ufdd1", "$(", "${", "<<E\n", "((", ";;", " fi ", " do ", " -"]
    for _ in range(1500):
        text = chance.choice(commands)
        for _ in range(chance.randint(1, 4)):
            at = chance.randint(0, len(text))
            text = text[:at] + chance.choice([*pieces, "", chance.choice(commands)]) + text[at + chance.randint(0, 3) :]
        kinds = found("bash", {"command": "git stash clear\n" + text})
        assert "cannot_check" not in kinds, text
        assert "no-dropped-stash" in kinds, text


@pytest.mark.parametrize(
    "script",
    [
        "cat > a.py <<E\n" + "print('a line of the file', $n)\n" * 3200 + "E",
        "git commit -m 'a message of the usual length' && npm test -- --watch=false\n" * 1400,
    ],
    ids=["document", "commands"],
)
def test_100_kb_is_read_to_its_end(found, script):
    assert found("bash", {"command": script + "\ngit stash clear"}) == ["no-dropped-stash"]


@pytest.mark.parametrize(
    "script",
    [
        "$(" * 5000,
        "{ " * 100 + "a" + "; }" * 100,
        "a | { b; } | " * 500 + "c",
        "echo `" + "a | " * 200 + "b`",
        "sudo " * 100 + "ls",
        "a=aaaa; " + "a=$a$a; " * 60,
        "echo " + "{a,b}" * 60,
        "find " + "a" * 30_000 + " -exec echo " + "{}" * 30_000 + " +",
        "echo " + "a" * 30_000 + " > f; cat" + " f" * 500,
    ],
    ids=lambda script: script[:12],
)
def test_a_script_past_a_limit_is_unreadable(found, script):
    assert UNREADABLE in found("bash", {"command": script})
