"""Turns an exchange into what the tables hold. Values are in the order of the columns in `schema.py`."""

import time
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from callgate.core.calls import qualified
from callgate.core.exchanges import Trial
from callgate.recording.columns import count, name, storable
from callgate.recording.engines.interface import Engine, Row
from callgate.recording.records import (
    StoredAttempt,
    StoredExchange,
    StoredFinding,
    StoredReview,
    StoredRuling,
)
from callgate.recording.writing.setups import Fingerprinted


class Rows(Struct, frozen=True, gc=False):
    """One exchange's rows. Each lacks its leading keys, which are given out under the lock."""

    exchange: Row
    attempts: list[Row]
    calls: list[Row]
    findings: list[tuple[int | None, Row]]  # each with its call's place in `calls`
    placed: list[tuple[str, Row]]  # rows of other tables that have a position already


class Tables:
    """A batch's rows with their keys, by table."""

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


def rows_of(exchange: StoredExchange, kept: str, end_users: Sequence[str], setup: Fingerprinted) -> Rows:
    end_user = end_users[0] if end_users else None
    rows = Rows((*_exchange(exchange, kept), *_costs(exchange), end_user), [], [], [], [])
    reviews: list[Row] = []
    if setup.prompt or setup.tools:
        rows.placed.append(("fingerprint_rows", (setup.prompt, setup.tools)))
    for alias in enumerate(end_users[1:]):
        rows.placed.append(("user_alias_rows", alias))
    for attempt in exchange.attempts:
        rows.attempts.append(_attempt(attempt))
        for ruling in attempt.rulings:
            final = ruling.repaired or ruling.call
            tool = name(qualified(final.namespace, final.name))
            for finding in ruling.findings:
                rows.findings.append((len(rows.calls), _finding(tool, attempt, finding)))
            rows.calls.append(_call(tool, attempt, ruling, with_arguments=kept != "metadata"))
        for finding in attempt.findings:
            rows.findings.append((None, _finding(None, attempt, finding)))
        for review in attempt.reviews:
            reviews.append(_review(attempt, review))
    for position, review_row in enumerate(reviews):
        rows.placed.append(("review_rows", (position, *review_row)))
    for position, result in enumerate(exchange.results):
        row: Row = (position, name(result.tool), name(result.call_id), int(result.failed), int(result.injected))
        rows.placed.append(("result_rows", row))
    for position, fault in enumerate(exchange.injections):
        row = (position, name(fault.scenario), fault.kind, storable(fault.detail), None, None, None)
        rows.placed.append(("fault_rows", row))
    return rows


def _exchange(exchange: StoredExchange, kept: str) -> Row:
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
        exchange.agent,
        exchange.trace_id,
    )


def _costs(exchange: StoredExchange) -> Row:
    """The whole, and the parts of it that are re-asks and reviews. If any of them is unknown, all are."""
    first = reasks = reviews = 0.0
    for attempt in exchange.attempts:
        if attempt.cost_usd is None:
            return None, None, None
        first, reasks = (first, reasks + attempt.cost_usd) if attempt.number > 1 else (attempt.cost_usd, reasks)
        for review in attempt.reviews:
            if review.cost_usd is None:
                return None, None, None
            reviews += review.cost_usd
    return first + reasks + reviews, reasks, reviews


def _attempt(attempt: StoredAttempt) -> Row:
    usage = attempt.usage
    compactions = [one for one in usage.iterations if one.kind == "compaction"]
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
        name(attempt.model) or None,
        count(usage.cached_tokens),
        count(usage.cache_write_tokens),
        count(sum(one.input_tokens for one in compactions)) if compactions else 0,
        count(sum(one.output_tokens for one in compactions)) if compactions else 0,
        attempt.cost_usd,
    )


def _call(tool: str, attempt: StoredAttempt, ruling: StoredRuling, *, with_arguments: bool) -> Row:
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


def _finding(tool: str | None, attempt: StoredAttempt, finding: StoredFinding) -> Row:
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


def _review(attempt: StoredAttempt, review: StoredReview) -> Row:
    ruling, usage = attempt.rulings[review.call], review.usage
    call = ruling.repaired or ruling.call
    return (
        attempt.number,
        name(qualified(call.namespace, call.name)),
        name(call.id),
        name(review.rule),
        name(review.model),
        review.outcome,
        storable(review.reason),
        review.duration_ms,
        count(usage.input_tokens),
        count(usage.output_tokens),
        count(usage.reasoning_tokens),
        count(usage.cached_tokens),
        review.cost_usd,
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
