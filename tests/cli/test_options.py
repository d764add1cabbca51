import click
import pytest

from callgate.cli import main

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
    context = WITH_DB[name].make_context(name, [], resilient_parsing=True)
    assert context.params["db"] in (URL, (URL,))
    assert "two words" not in context.get_help()
