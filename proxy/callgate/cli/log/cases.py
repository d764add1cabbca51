"""`export --as`: recorded turns as a file of policy cases, or as a benchmark suite."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from callgate.core import strictjson
from callgate.core.errors import UserError
from callgate.core.formats import counted
from callgate.core.yamlfile import MAX_FILE_BYTES
from callgate.core.yamlfile.writing import as_yaml
from callgate.recording.store import Recorded, Store
from callgate.recording.turns import RecordedTurn, UnusableExchangeError, turn_of

_REDACTED = (
    "Marks stand for redacted values in {}. A check that reads such a value may judge it otherwise than it did;"
    " put a made-up value in its place."
)


def written_as(
    kind: str, store: Store, recording: Iterable[Recorded], *, as_json: bool
) -> tuple[bytes, int, list[str]]:
    """The file, the number of its cases, and notes. Raises `UserError` if it would have none, or be too large."""
    dump = _as_json if as_json else as_yaml
    left_out: Counter[str] = Counter()
    cases: list[dict[str, Any]] = []
    tools: dict[str, Any] | None = None  # the first case's, which stand for all that have the same
    redacted = size_bytes = 0
    for recorded in recording:
        try:
            turn = turn_of(store, recorded)
            found = list(_policy_cases(turn) if kind == "cases" else _suite_cases(turn))
        except UnusableExchangeError as error:
            left_out[str(error)] += 1
            continue
        for case in found:
            tools = case["tools"] if tools is None else tools
            cases.append({key: value for key, value in case.items() if (key, value) != ("tools", tools)})
            redacted += turn.is_redacted
            _check_size(size_bytes := size_bytes + len(strictjson.encode(cases[-1])), len(cases))
    notes = [f"Left out {counted(count, 'exchange')}: {why}." for why, count in left_out.most_common()]
    if not cases:
        raise UserError(" ".join([f"{store.label}: no case can be made of these exchanges.", *notes]))
    opening = {} if kind == "cases" else _suite_opening(cases)
    data = dump({"version": 1, **opening, "tools": tools, "cases": cases})
    _check_size(len(data), len(cases))
    return data, len(cases), notes + [_REDACTED.format(counted(redacted, "case"))] * bool(redacted)


def _policy_cases(turn: RecordedTurn) -> Iterator[dict[str, Any]]:
    from callgate.guard.rollout.exporting import case_of

    attempts = [each for each in turn.attempts if not all(ruling.call.has_run for ruling in each.rulings)]
    names = [turn.name + f", attempt {each.number}" * (len(turn.exchange.attempts) > 1) for each in attempts]
    at = turn.exchange.started_at
    cases = [case_of(name, turn.request, each, at) for name, each in zip(names, attempts, strict=True)]
    if not any(cases):
        raise UnusableExchangeError("a verdict that rests on more than a case holds" if cases else "no call")
    return filter(None, cases)


def _suite_cases(turn: RecordedTurn) -> Iterator[dict[str, Any]]:
    from callgate.bench.exporting import case_of

    yield case_of(turn)


def _suite_opening(cases: list[dict[str, Any]]) -> dict[str, Any]:
    """A system prompt that all cases share moves out of them, so that it can be mended in one place."""
    from callgate.bench.exporting import SCORING

    prompts = {case["history"][0].get("system") if len(case["history"]) > 1 else None for case in cases}
    if len(prompts) > 1 or not (prompt := prompts.pop()):
        return dict(SCORING)
    for case in cases:
        del case["history"][0]
    return {**SCORING, "system": prompt}


def _check_size(size_bytes: int, count: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise UserError(
            f"{counted(count, 'case')} take more than the {MAX_FILE_BYTES >> 20} MiB that such a file may have;"
            " choose fewer with --conversation, --since or --tool"
        )


def _as_json(value: object) -> bytes:
    return json.dumps(strictjson.well_formed_value(value), indent=2, ensure_ascii=False).encode() + b"\n"
