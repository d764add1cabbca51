"""An exchange's values as rows, in the order of the columns in `schema.py`."""

import time
from collections import defaultdict

from msgspec import Struct

from callgate.core.exchanges import Attempt, Exchange, Trial
from callgate.core.verdicts import Finding, Ruling
from callgate.recording.columns import count, name, storable
from callgate.recording.engines.interface import Engine, Row


class Rows(Struct, frozen=True, gc=False):
    """Each lacks its leading keys, which are given out under the lock."""

    exchange: Row
    attempts: list[Row]
    calls: list[Row]
    findings: list[tuple[int | None, Row]]  # each with its call's place in `calls`
    placed: list[tuple[str, Row]]  # rows of other tables that have a position already


class Tables:
    def __init__(self, last_call: int) -> None:
        self.last_call = last_call
        self.rows: defaultdict[str, list[Row]] = defaultdict(list)

    def add(self, rows: Rows, seq: int, conversation_id: str, turn: int) -> None:
        tables, first_call, key = self.rows, self.last_call + 1, (seq,)
        tables["exchanges"].append((seq, conversation_id, turn, *rows.exchange))
        for row in rows.attempts:
            tables["attempt_rows"].append(key + row)
        for row in rows.calls:
            self.last_call += 1
            tables["call_rows"].append((self.last_call, seq, *row))
        for position, (call, row) in enumerate(rows.findings):
            tables["finding_rows"].append((seq, position, None if call is None else first_call + call, *row))
        for table, row in rows.placed:
            tables[table].append(key + row)

    def insert(self, engine: Engine) -> None:
        for table, rows in self.rows.items():
            engine.insert(table, rows)


def rows_of(exchange: Exchange, kept: str) -> Rows:
    rows = Rows(_exchange(exchange, kept), [], [], [], [])
    for attempt in exchange.attempts:
        rows.attempts.append(_attempt(attempt))
        for ruling in attempt.rulings:
            tool = name(ruling.final.full_name)
            for finding in ruling.findings:
                rows.findings.append((len(rows.calls), _finding(tool, attempt, finding)))
            rows.calls.append(_call(tool, attempt, ruling, with_arguments=kept != "metadata"))
        for finding in attempt.findings:
            rows.findings.append((None, _finding(None, attempt, finding)))
    for position, result in enumerate(exchange.outcomes):
        row: Row = (position, name(result.tool), name(result.call_id), int(result.failed), int(result.injected))
        rows.placed.append(("result_rows", row))
    for position, fault in enumerate(exchange.injections):
        row = (position, name(fault.scenario), fault.kind, storable(fault.detail), None, None, None)
        rows.placed.append(("fault_rows", row))
    return rows


def _exchange(exchange: Exchange, kept: str) -> Row:
    policy, failure = exchange.policy, exchange.failure
    return (
        exchange.id,
        exchange.started_at,
        exchange.run and name(exchange.run),
        exchange.dialect,
        name(exchange.model),
        exchange.status,
        exchange.duration_ms,
        exchange.overhead_ms,
        int(exchange.streamed),
        int(exchange.unchecked),
        exchange.request.method,
        name(exchange.request.path),
        policy.id,
        policy.name,
        policy.mode,
        kept,
        failure and failure.blame,
        failure and name(failure.code),
        failure and storable(failure.message),
    )


def _attempt(attempt: Attempt) -> Row:
    usage = attempt.usage
    return (
        attempt.number,
        attempt.status,
        attempt.duration_ms,
        attempt.first_token_ms,
        count(usage.input_tokens),
        count(usage.output_tokens),
        count(usage.reasoning_tokens),
        int(attempt.injected),
        attempt.failure and name(attempt.failure.code),
    )


def _call(tool: str, attempt: Attempt, ruling: Ruling, *, with_arguments: bool) -> Row:
    return (
        attempt.number,
        tool,
        ruling.verdict,
        ruling.call.kind,
        int(ruling.sensitive),
        int(attempt.injected),
        name(ruling.call.id),
        storable(ruling.call.arguments) if with_arguments else None,
        storable(ruling.repaired.arguments) if with_arguments and ruling.repaired else None,
    )


def _finding(tool: str | None, attempt: Attempt, finding: Finding) -> Row:
    return (
        attempt.number,
        tool,
        finding.code,
        storable(finding.path),
        name(finding.rule),
        int(finding.enforced),
        int(attempt.injected),
        storable(finding.value),
        storable(finding.message),
    )


def write_trials(engine: Engine, trials: list[Trial]) -> None:
    """A trial that is recorded again replaces itself."""
    rows = {_trial_key(trial): trial for trial in trials}
    engine.run_many(
        "delete from trials where run = ? and conversation_id = ? and suite = ? and case_id = ? and number = ?",
        list(rows),
    )
    engine.insert("trials", [(*key[:4], *_trial_values(trial)) for key, trial in rows.items()])


def _trial_key(trial: Trial) -> Row:
    return name(trial.run), name(trial.conversation_id), name(trial.suite), name(trial.case), trial.number


def _trial_values(trial: Trial) -> Row:
    return (
        trial.level,
        trial.number,
        name(trial.language),
        name(trial.model),
        trial.temperature,
        int(trial.guard),
        None if trial.passed is None else int(trial.passed),
        storable(trial.reason),
        time.time(),
    )
