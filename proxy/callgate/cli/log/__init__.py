"""`callgate log`."""

import click

from callgate.cli.log import changes, comparing, costs, exporting, inspecting, lists, pruning, summary


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group("log", cls=_InOrder)
def command() -> None:
    """Find and see what went wrong in a recording.

    Start with `summary`, narrow it down with `failures`, and `inspect` an exchange by the start of its id.
    """


for each in (
    *(lists.ls, summary.summary, lists.failures, inspecting.inspect, comparing.compare),
    *(costs.cost, changes.changes, lists.search, lists.tail, exporting.export, pruning.prune),
):
    command.add_command(each)
