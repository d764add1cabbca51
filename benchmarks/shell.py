"""What it costs the `coding` policy to judge a shell command, in one process. No command is run."""

import json
import time
from statistics import median

import click

from benchmarks.rig.running import print_table
from callgate.core.calls import Call, Tool
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.guard.judge import judge
from callgate.guard.loading import load_policy

_LINE = "cd api && python -m pytest -x tests/test_orders.py 2>&1 | tail -20; rm -rf build; cd ..\n"
_CALLS = {
    "a line of five commands": ("bash", {"command": _LINE}),
    "the same in JavaScript": ("exec", {"input": f"text(await tools.exec_command({json.dumps({'cmd': _LINE})}))"}),
    "10 KB of such lines": ("bash", {"command": _LINE * (10_000 // len(_LINE))}),
    "100 KB of such lines": ("bash", {"command": _LINE * (100_000 // len(_LINE))}),
    "a here-document of 100 KB": ("bash", {"command": f"cat > a.sh <<E\n{_LINE * (100_000 // len(_LINE))}E"}),
}


@click.command(help=__doc__)
@click.option("--rounds", type=click.IntRange(1), default=15, show_default=True)
def main(rounds: int) -> None:
    policy, rows = load_policy("coding"), []
    for name, (tool, arguments) in _CALLS.items():
        request, reply = Request(tools={tool: Tool(tool)}), Reply(calls=(Call("c", tool, json.dumps(arguments)),))
        times_ms = []
        for _ in range(rounds):
            start = time.process_time()
            (ruling,) = judge(policy, request, reply, now=0, may_reask=False).rulings
            times_ms.append((time.process_time() - start) * 1000)
        rows.append([name, ruling.verdict, f"{median(times_ms):.2f}"])
    print_table(["call", "verdict", "ms of CPU"], rows)


if __name__ == "__main__":
    main()
