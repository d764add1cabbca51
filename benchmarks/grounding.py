"""What it costs to ground 20 values in a long history: from the request's bytes to the verdict, in one process."""

import json
import time
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.rig.processes import FailedError
from benchmarks.rig.running import print_table, run
from callgate.core import strictjson
from callgate.core.cache import CACHE
from callgate.core.calls import Call
from callgate.core.replies import Reply
from callgate.dialects import DIALECTS
from callgate.guard.judge import judge
from callgate.guard.loading import load_policy
from callgate.guard.policy import Policy

_VALUES = 20
_POLICY = "tools: {ship: {grounded: [order_ids]}}"


def _order(number: int) -> str:
    return f"ORD-{number * 7919 % 1_000_003:07}"


def _turn(dialect: str, number: int) -> list[dict[str, Any]]:
    """A look-up and its result."""
    call_id, arguments = f"call_{number}", {"page": number}
    result = json.dumps(
        {"order": _order(number), "customer": f"Customer {number}", "total": number + 0.5, "paid": True}
    )
    function = {"name": "list_orders", "arguments": json.dumps(arguments)}
    if dialect == "chat":
        return [
            {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": call_id, "content": result},
        ]
    if dialect == "responses":
        return [
            {"type": "function_call", "call_id": call_id, **function},
            {"type": "function_call_output", "call_id": call_id, "output": result},
        ]
    use = {"type": "tool_use", "id": call_id, "name": "list_orders", "input": arguments}
    return [
        {"role": "assistant", "content": [use]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": result}]},
    ]


def _cpu_ms(policy: Policy, dialect: str, history: list[dict[str, Any]], values: list[str], ungrounded: int) -> float:
    tools = [{"type": "function", "name": name} for name in ("list_orders", "ship")]
    body = json.dumps({"model": "m", "tools": tools, DIALECTS[dialect].history_key: history}).encode()
    reply = Reply(calls=(Call("call_new", "ship", json.dumps({"order_ids": values}), slot=0),))
    started_s = time.process_time()
    request = DIALECTS[dialect].read_request(body, strictjson.MAX_DEPTH)
    [ruling] = judge(policy, request, reply, now=0.0, may_reask=True).rulings
    spent_ms = (time.process_time() - started_s) * 1000
    if {finding.code for finding in ruling.findings} != ({"ungrounded_argument"} if ungrounded else set()):
        raise FailedError(f"{dialect}: wrong findings: {ruling.findings}")
    return spent_ms


async def measure(folder: Path, turns: int, rounds: int) -> None:
    (file := folder / "policy.yaml").write_text(_POLICY)
    policy, rows = load_policy(str(file)), []
    for dialect in DIALECTS:
        CACHE.clear()
        history = [{"role": "user", "content": "Ship every paid order."}]
        history += [entry for number in range(turns) for entry in _turn(dialect, number)]
        first_ms = _cpu_ms(policy, dialect, history, [_order(at * turns // _VALUES) for at in range(_VALUES)], 0)
        given_ms, invented_ms = [], []
        for number in range(turns, turns + 2 * rounds, 2):  # each request has a new turn, and asks for other values
            history += _turn(dialect, number)
            given = [_order((number + at * turns // _VALUES) % turns) for at in range(_VALUES)]
            given_ms.append(_cpu_ms(policy, dialect, history, given, 0))
            history += _turn(dialect, number + 1)
            invented = [_order(number * _VALUES + at) for at in range(_VALUES)]
            invented_ms.append(_cpu_ms(policy, dialect, history, invented, _VALUES))
        later = (f"{(ms := median(each)):.0f} ms ({ms / first_ms:.2f}x)" for each in (given_ms, invented_ms))
        rows.append([dialect, f"{first_ms:.0f} ms", *later])
    print_table([f"{turns:,} turns", "first request", "later, values given", "later, values invented"], rows)


@click.command(help=__doc__)
@click.option("--turns", default=5000, show_default=True, type=click.IntRange(_VALUES, 20_000))
@click.option("--rounds", default=7, show_default=True, type=click.IntRange(1, 100))
def main(turns: int, rounds: int) -> None:
    run(lambda folder: measure(folder, turns, rounds))


if __name__ == "__main__":
    main()
