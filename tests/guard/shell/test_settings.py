"""The keys of `shell`, and `commands` in rules."""

import subprocess
import sys

import pytest

from callgate.core.errors import UserError
from callgate.pipeline.routes import Router


def verdict(guard, entry, command, key="command"):
    return guard.rule({"tools": {"bash": entry}}, "bash", {key: command}, schemas={"bash": None})


def test_a_destructive_command_is_blocked_unless_the_entry_says_otherwise(guard):
    assert verdict(guard, {"shell": {}}, "git clean -f") == "blocked destructive_command"
    assert verdict(guard, {"shell": {}, "otherwise": "ask_operator"}, "git clean -f") == "asked destructive_command"
    assert verdict(guard, {"shell": {}, "mode": "observe"}, "git clean -f") == "flagged destructive_command"
    assert guard.policy({"tools": {"bash": {"shell": {}}}}).restrictive


@pytest.mark.parametrize(("otherwise", "expected"), [("ask_operator", True), ("ask_user", False)])
def test_a_kind_that_asks_the_operator_is_enough_for_its_replies_to_be_held(guard, otherwise, expected):
    policy = guard.policy({"tools": {"bash": {"shell": {"kinds": {"no-wiping": {"otherwise": otherwise}}}}}})
    assert Router(None, policy, None, None).asks_operator == expected


def test_root_and_argument(guard):
    entry = {"shell": {"root": "/srv/shop/", "argument": "script"}}
    assert verdict(guard, entry, "rm -r /srv/shop/a ../shop/b", "script") == "allowed"
    assert verdict(guard, entry, "rm -r /srv/blog", "script") == "blocked destructive_command"


def test_kinds_are_allowed_extended_and_added(guard):
    kinds = {
        "no-wiping": {"except": ["/srv/scratch/*"]},
        "no-deploy": {"loses": "replaces it", "otherwise": "block", "commands": ["deploy.sh prod|live !--check"]},
    }
    entry = {"otherwise": "ask_user", "shell": {"allow": ["no-dropped-stash"], "kinds": kinds}}
    passing = "git stash drop; rm -r /srv/scratch/a /var/cache/a; ./deploy.sh test; ./deploy.sh prod --check"
    assert verdict(guard, entry, passing) == "allowed"
    assert verdict(guard, entry, "rm -r /srv/a") == "asked destructive_command"
    assert verdict(guard, entry, "sudo bin/deploy.sh -v live") == "blocked destructive_command"
    assert verdict(guard, {"shell": {}}, "rm -r /srv/scratch/a") == "blocked destructive_command"


@pytest.mark.parametrize(
    ("shell", "says"),
    [
        ("root: shop", "must be an absolute path"),
        ("allow: [force-push]", "`force-push` is no kind; .* no-force-push"),
        ("kinds: {mine: {commands: [a]}}", "needs `loses`"),
        ("kinds: {mine: {loses: all}}", "one of `commands`"),
        ("kinds: {mine: {loses: all, commands: [bin/a b]}}", "must start with a program's name"),
        ("kinds: {mine: {loses: all, commands: [{commands: [a], text: (}]}}", "not a regular expression"),
    ],
)
def test_a_mistake_is_refused_with_its_line(guard, shell, says):
    with pytest.raises(UserError, match=f"policy.yaml:4: .*{says}"):
        guard.policy(f"tools:\n  bash:\n    shell:\n      {shell}\n")


def test_rules_get_the_commands(guard):
    entry = {"rules": [{"require": 'commands.all(c, c.program != "sudo")'}]}
    assert verdict(guard, entry, "echo sudo") == "allowed"
    assert verdict(guard, entry, "echo $(/usr/bin/sudo ls)") == "blocked rule_violated"
    assert verdict(guard, entry, "echo 'open") == "blocked rule_violated"
    fields = '{"program": "rm", "args": ["-rf", "a"], "flags": ["-f", "-r", "-rf"], "operands": ["a"], '
    require = f'commands[2] == {fields} "writes": [], "cwd": "/srv/b"}} && commands[1].writes == ["log"]'
    entry = {"shell": {"root": "/srv"}, "rules": [{"require": require}]}
    assert verdict(guard, entry, "cd b; sudo /bin/rm -rf a > log") == "allowed"


def test_the_parsers_are_imported_only_for_a_policy_that_uses_them():
    program = """
import sys
from callgate.guard import judge, loading
for name in ("payments", "coding"):
    loading.load_policy(name)
    print([each for each in ("tree_sitter_bash", "tree_sitter_javascript") if each in sys.modules])
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["[]", "['tree_sitter_bash']"]
