"""Exchanges that are still in memory as plain lines, for the report of a test that failed."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence

from callgate.chaos.recovery import Recovery, judge_steps
from callgate.chaos.recovery.steps import Step, linked
from callgate.chaos.scenario import detail_of
from callgate.core.exchanges import Exchange
from callgate.core.strictjson import cut
from callgate.core.text import printable
from callgate.pipeline.faults.steps import step_of
from callgate.recording.privacy.censor import Censor

_MAX_EXCHANGES = 50
_TEXT_CHARS = 600
_LABEL_CHARS = 11


def transcript(exchanges: Sequence[Exchange]) -> str:
    """What the policy's `redact` matches is left out, since a build's log is kept as a recording is."""
    judged = [(exchange, step) for exchange in exchanges if (step := step_of(exchange))]
    steps = [step for _, step in judged]
    recoveries, key = defaultdict(list), secrets.token_bytes()
    for recovery in judge_steps(steps):
        recoveries[recovery.exchange_id].append(recovery)
    lines = [f"({len(judged) - _MAX_EXCHANGES} earlier exchanges left out)"] if len(judged) > _MAX_EXCHANGES else []
    for (exchange, _), step in list(zip(judged, linked(steps), strict=True))[-_MAX_EXCHANGES:]:
        censor = Censor(exchange.policy.redact, key)
        for label, text in _entries(exchange, step, recoveries[exchange.id]):
            lines.append(label.ljust(_LABEL_CHARS) + printable(cut(" ".join(censor.text(text).split()), _TEXT_CHARS)))
    return (
        "\n".join(lines) or "No request for a model's reply reached the proxy. Does the agent use `base_url` or `env`?"
    )


def _entries(exchange: Exchange, step: Step, recoveries: Sequence[Recovery]) -> Iterator[tuple[str, str]]:
    shown = {detail.call_id: detail.note for detail in map(detail_of, exchange.injections)}
    for one in step.results:
        text = f"(injected) {shown.get(one.call_id, '')}" if one.injected else one.text
        yield "result", f"{one.tool} {text}"
    if step.prompt:
        yield "user", step.prompt
    for recovery in recoveries:
        accepted = "accepted" if recovery.passed else "NOT accepted"
        # A reason cuts what it quotes, and a pattern would miss half a match.
        reason = "" if exchange.policy.redact else f": {recovery.reason}"
        yield "fault", f"{recovery.kind} -> {recovery.outcome}, {accepted}{reason}"
    if step.text:
        yield "assistant", step.text
    for attempt in exchange.attempts:
        for ruling in attempt.rulings:
            yield "call", f"{ruling.call.full_name} {ruling.call.arguments} -> {ruling.verdict}"
            yield from (("  finding", f"{finding.code}: {finding.message}") for finding in ruling.findings)
    if exchange.failure:
        yield "error", f"{exchange.status} {exchange.failure.code}"
