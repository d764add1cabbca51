"""An exchange's values as rows, in the order of the columns in `schema.py`."""

import time
from collections import defaultdict

from callgate.core.exchanges import Attempt, Trial
from callgate.core.verdicts import Finding
from callgate.recording.columns import count, name, storable
from callgate.recording.engines.seam import Engine, Row
from callgate.recording.writing.conversations import Place
from callgate.recording.writing.drafts import Draft


class Rows:
    def __init__(self, last_call: int) -> None:
        self.last_call = last_call
        self._tables: defaultdict[str, list[Row]] = defaultdict(list)

    def add(self, draft: Draft, place: Place, requests: bytes) -> None:
        exchange, seq, tables = draft.exchange, place.seq, self._tables
        tables["exchanges"].append(_exchange(draft, place))
        tables["documents"].append((seq, requests, draft.document))
        findings: list[Row] = []
        for attempt in exchange.attempts:
            tables["attempt_rows"].append(_attempt(seq, attempt))
            findings += self._add_calls(seq, attempt, with_arguments=draft.kept != "metadata")
            findings += [_finding(None, None, attempt, finding) for finding in attempt.findings]
        for position, finding_row in enumerate(findings):
            tables["finding_rows"].append((seq, position, *finding_row))
        for position, result in enumerate(exchange.outcomes):
            tables["result_rows"].append(
                (seq, position, name(result.tool), name(result.call_id), int(result.failed), int(result.injected))
            )
        for position, fault in enumerate(exchange.injections):
            tables["fault_rows"].append(
                (seq, position, name(fault.scenario), fault.kind, storable(fault.detail), None, None, None)
            )

    def insert(self, engine: Engine) -> None:
        for table, rows in self._tables.items():
            engine.insert(table, rows)

    def _add_calls(self, seq: int, attempt: Attempt, *, with_arguments: bool) -> list[Row]:
        findings: list[Row] = []
        for ruling in attempt.rulings:
            self.last_call += 1
            call, tool = ruling.call, name(ruling.final.full_name)
            self._tables["call_rows"].append(
                (
                    self.last_call,
                    seq,
                    attempt.number,
                    tool,
                    ruling.verdict,
                    call.kind,
                    int(ruling.sensitive),
                    int(attempt.injected),
                    name(call.id),
                    storable(call.arguments) if with_arguments else None,
                    storable(ruling.repaired.arguments) if with_arguments and ruling.repaired else None,
                )
            )
            findings += [_finding(self.last_call, tool, attempt, finding) for finding in ruling.findings]
        return findings


def _exchange(draft: Draft, place: Place) -> Row:
    exchange = draft.exchange
    policy, failure = exchange.policy, exchange.failure
    return (
        place.seq,
        place.conversation_id,
        place.turn,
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
        draft.kept,
        *((failure.blame, name(failure.code), storable(failure.message)) if failure else (None, None, None)),
    )


def _attempt(seq: int, attempt: Attempt) -> Row:
    usage = attempt.usage
    return (
        seq,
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


def _finding(call_id: int | None, tool: str | None, attempt: Attempt, finding: Finding) -> Row:
    return (
        call_id,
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
