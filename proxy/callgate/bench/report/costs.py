"""What the trials took, and what went wrong besides the model's choices."""

from collections import Counter

from callgate.bench.report.tables import NOTHING, Columns, Results, Row, Table, everything, seconds, tabulate, total
from callgate.core.statistics import percentile


def cost_table(arms: Columns) -> Table:
    guarded = [
        total("  blocked", lambda result: result.ending == "blocked"),
        total("calls repaired", lambda result: result.repairs),
        total("re-asks", lambda result: result.reasks),
    ]
    rows: list[Row] = [
        total("trials", lambda _: 1),
        total("model failures", lambda result: result.passed is False),
        total("  at the step limit", lambda result: result.ending == "step_limit"),
        *(guarded if any(result.guard for result in everything(arms)) else ()),
        total("endpoint errors", lambda result: result.passed is None),
        total("requests retried", lambda result: result.retries),
        total("replies cut off", lambda result: result.truncated),
        total("prompt tokens", lambda result: result.usage.prompt_tokens),
        total("completion tokens", lambda result: result.usage.completion_tokens),
        total("  reasoning tokens", lambda result: result.usage.reasoning_tokens),
        ("time of all trials", lambda results: seconds(sum(result.duration_ms for result in results))),
        ("median trial", lambda results: _time(results, 0.5)),
        ("95th percentile", lambda results: _time(results, 0.95)),
        ("call formats", _formats),
    ]
    return tabulate("Errors, tokens and time", arms, rows, "Trials that ended in an endpoint error are in no rate.")


def _time(results: Results, share: float) -> str:
    found = percentile(sorted(result.duration_ms for result in results if result.passed is not None), share)
    return NOTHING if found is None else seconds(found)


def _formats(results: Results) -> str:
    seen = Counter(name for result in results for name in result.call_formats)
    return ", ".join(name for name, _ in seen.most_common()) or NOTHING
