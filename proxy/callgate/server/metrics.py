"""Prometheus metrics. Counting is a dictionary update; `exposition.py` writes the text."""

import asyncio
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from callgate.core.exchanges import Attempt, Exchange
from callgate.core.text import printable
from callgate.core.verdicts import Ruling
from callgate.recording.privacy.kept import is_harmless_name, tool_name_only

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
OTHER = "(other)"
_SLOW = (0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0)
_HUMAN = (0.1, 1.0, 5.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0)
_QUICK = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5)


class Family(Struct, frozen=True):
    """A metric's definition. Its name lacks the prefix `callgate_`."""

    name: str
    kind: Literal["counter", "gauge", "histogram"]
    labels: tuple[str, ...]
    help: str
    buckets_s: tuple[float, ...] = ()

    @property
    def all_labels(self) -> tuple[str, ...]:
        return self.labels if self.name in _OF_THE_PROXY else (*self.labels, "agent")


# Every other family has `agent` as its last label.
_OF_THE_PROXY = ("records_lost_total", "worker_restarts_total", "recording_up", "approvals_pending", "config_stale")


FAMILIES = (
    Family(
        "exchanges_total",
        "counter",
        ("dialect", "model", "status", "blame"),
        "Exchanges. `blame` is none, client, upstream, model (a block), fault (injected) or proxy.",
    ),
    Family("tool_calls_total", "counter", ("model", "tool", "verdict"), "Calls that a model proposed, in any attempt."),
    Family("findings_total", "counter", ("model", "tool", "code", "rule"), "Findings, enforced or not."),
    Family("sensitive_blocks_total", "counter", ("tool",), "Blocked calls to sensitive tools."),
    Family("reasks_total", "counter", ("outcome",), "Re-asks: fixed, prose, rejected (again) or failed (upstream)."),
    Family(
        "asks_total",
        "counter",
        ("whom", "outcome"),
        "Questions to a user, operator or approver: asked, and then approved, refused or expired.",
    ),
    Family("tool_results_total", "counter", ("tool", "outcome"), "Results that agents returned: ok or failed."),
    Family("unchecked_exchanges_total", "counter", (), "Exchanges that may have carried calls which nobody judged."),
    Family("faults_total", "counter", ("kind",), "Injected faults. What they cause is left out of the other metrics."),
    Family("tokens_total", "counter", ("model", "direction"), "Input and output tokens of every attempt."),
    Family("cost_usd_total", "counter", ("model", "purpose"), "Known cost of each purpose: reply, reask or review."),
    Family("unpriced_total", "counter", ("model", "purpose"), "Attempts and reviews whose cost is unknown."),
    Family("reviews_total", "counter", ("rule", "outcome"), "Reviews: passed, failed, unreadable or error."),
    Family("review_tokens_total", "counter", ("model", "direction"), "Input and output tokens of the reviewer."),
    Family("records_lost_total", "counter", (), "Exchanges that could not be recorded."),
    Family("policy_reloads_total", "counter", ("outcome",), "Reloads of the policy: ok or failed."),
    Family("worker_restarts_total", "counter", (), "Workers that died and were replaced."),
    Family("recording_up", "gauge", (), "0 while the recording cannot be written."),
    Family("approvals_pending", "gauge", (), "Approvals that wait for an operator, in the whole recording."),
    Family("policy_info", "gauge", ("id", "name", "mode"), "The policy in force."),
    Family("policy_stale", "gauge", (), "1 while the policy's file is broken and an older policy stays in force."),
    Family("config_stale", "gauge", (), "1 while the config file is broken and an older config stays in force."),
    Family("upstream_seconds", "histogram", ("model",), "An attempt, from request to last byte.", _SLOW),
    Family("first_token_seconds", "histogram", ("model",), "A streamed attempt, from request to first event.", _SLOW),
    Family("review_seconds", "histogram", ("model",), "A review, from request to answer.", _SLOW),
    Family("overhead_seconds", "histogram", (), "An exchange, less its waits for upstream and approvals.", _QUICK),
    Family("ask_wait_seconds", "histogram", ("whom",), "From a question to its answer or its timeout.", _HUMAN),
)
# A user who does not say yes just goes on talking, so no refusal is ever seen.
_ASK_OUTCOMES = {
    "user": ("asked", "approved"),
    "operator": ("asked", "approved", "refused", "expired"),
    "approver": ("asked", "approved", "refused", "expired"),
}
_BUCKETS_S = {family.name: family.buckets_s for family in FAMILIES}

# By family, then by label values. A histogram's last label is its bucket's index, or "sum".
Series = dict[tuple[str | int, ...], float]
Samples = dict[str, Series]


class _CappedLabels:
    """Label values that a client or a model can invent. Past the cap, new ones count as one."""

    def __init__(self, cap: int) -> None:
        self._cap = cap
        self._labels: dict[str, str] = {}

    def label(self, name: str, redact: tuple[str, ...], *, may_add: bool = True) -> str:
        """The label for a name. One that the policy would redact gets none of its own."""
        if len(name) > 100 or (redact and not is_harmless_name(name, redact)):
            return OTHER
        if may_add and name not in self._labels and len(self._labels) < self._cap:
            self._labels[name] = printable(name)
        return self._labels.get(name, OTHER)


class _Names:
    """One agent's capped labels, so that what it invents takes no room from another agent."""

    def __init__(self) -> None:
        self.models = _CappedLabels(50)
        self.tools = _CappedLabels(300)
        self.denied_tools = _CappedLabels(50)  # these may be invented too: a denied call is checked no further


class Metrics:
    """One process's counters, gauges and histograms."""

    def __init__(self) -> None:
        self.samples: Samples = {family.name: defaultdict(float) for family in FAMILIES}
        self._scraping = asyncio.Lock()
        self._names: defaultdict[str, _Names] = defaultdict(_Names)
        for name in ("records_lost_total", "worker_restarts_total"):
            self.count(name, by=0)
        self.add_agent("")

    def add_agent(self, agent: str) -> None:
        """Starts its series at 0. One that first appears at 1 shows no increase, and alerts would miss it."""
        self.count("unchecked_exchanges_total", agent, by=0)
        for outcome in ("fixed", "prose", "rejected", "failed"):
            self.count("reasks_total", outcome, agent, by=0)
        for whom, outcomes in _ASK_OUTCOMES.items():
            for outcome in outcomes:
                self.count("asks_total", whom, outcome, agent, by=0)
        for outcome in ("ok", "failed"):
            self.count("policy_reloads_total", outcome, agent, by=0)

    async def totals(self) -> Samples:
        """A copy of what a scrape shows."""
        return {name: dict(series) for name, series in self.samples.items()}

    async def scrape(self) -> bytes:
        """The text of `/metrics`. It is written in short steps and one scrape at a time, so traffic keeps flowing."""
        from callgate.server import exposition

        async with self._scraping:
            return await exposition.text_of(await self.totals())

    def count(self, name: str, *labels: str, by: float = 1) -> None:
        self.samples[name][labels] += by

    def set(self, name: str, value: float, *labels: str) -> None:
        self.samples[name][labels] = value

    def unset(self, name: str, agent: str) -> None:
        """Removes an agent's series of a gauge."""
        for labels in [labels for labels in self.samples[name] if labels[-1] == agent]:
            del self.samples[name][labels]

    def _time(self, name: str, duration_ms: float, *labels: str) -> None:
        series, duration_s = self.samples[name], duration_ms / 1000
        series[*labels, bisect_left(_BUCKETS_S[name], duration_s)] += 1
        series[*labels, "sum"] += duration_s

    def observe(self, exchange: Exchange) -> None:
        samples, failure, redact = self.samples, exchange.failure, exchange.policy.redact
        names = self._names[agent := exchange.agent]
        # A name that no upstream has accepted may be a typo, and must not use up the cap.
        accepted = any(attempt.status == 200 for attempt in exchange.attempts)
        model = names.models.label(exchange.model, redact, may_add=accepted)
        blame = failure.blame if failure else "none"
        samples["exchanges_total"][exchange.dialect or "none", model, str(exchange.status), blame, agent] += 1
        self._time("overhead_seconds", exchange.overhead_ms, agent)
        if exchange.unchecked:
            self.count("unchecked_exchanges_total", agent)
        for attempt in exchange.attempts if exchange.dialect else ():
            self._observe_attempt(attempt, model, agent, redact)
            if attempt.number > 1 and not (exchange.attempts[0].injected or attempt.held):
                self.count("reasks_total", _reask_outcome(attempt), agent)
        for result in exchange.results:
            if not result.injected:
                tool = names.tools.label(result.tool, redact)
                samples["tool_results_total"][tool, "failed" if result.failed else "ok", agent] += 1
        for injection in exchange.injections:
            self.count("faults_total", injection.kind, agent)

    def observe_cost(self, exchange: Exchange) -> None:
        """Counts an exchange's cost. That is apart from `observe`, since the first exchanges wait for prices."""
        agent = exchange.agent
        model = self._names[agent].models.label(exchange.model, exchange.policy.redact, may_add=False)
        for attempt in exchange.attempts if exchange.dialect else ():
            if attempt.cost_usd != 0 or attempt.usage.input_tokens:  # a refusal says nothing of the model's price
                self._count_cost(attempt.cost_usd, model, "reask" if attempt.number > 1 else "reply", agent)
            for review in attempt.reviews:
                if review.outcome != "error":
                    self._count_cost(review.cost_usd, printable(review.model), "review", agent)

    def _count_cost(self, cost_usd: float | None, *labels: str) -> None:
        if cost_usd is None:
            self.samples["unpriced_total"][labels] += 1
        else:
            self.samples["cost_usd_total"][labels] += cost_usd

    def observe_answer(self, whom: str, status: str, wait_s: float, agent: str) -> None:
        """Counts the end of an approval. An approver's is first heard of then."""
        if whom == "approver":
            self.count("asks_total", whom, "asked", agent)
        self.count("asks_total", whom, status if status in _ASK_OUTCOMES[whom] else "refused", agent)
        self._time("ask_wait_seconds", wait_s * 1000, whom, agent)

    def _observe_attempt(self, attempt: Attempt, model: str, agent: str, redact: tuple[str, ...]) -> None:
        samples = self.samples
        samples["tokens_total"][model, "input", agent] += attempt.usage.input_tokens
        samples["tokens_total"][model, "output", agent] += attempt.usage.output_tokens
        if attempt.status and not attempt.held:
            self._time("upstream_seconds", attempt.duration_ms, model, agent)
        if attempt.first_token_ms is not None and not attempt.held:
            self._time("first_token_seconds", attempt.first_token_ms, model, agent)
        for review in attempt.reviews:  # the policy names their rules and their model, so these are few
            self.count("reviews_total", printable(review.rule), review.outcome, agent)
            reviewer = printable(review.model)
            self.count("review_tokens_total", reviewer, "input", agent, by=review.usage.input_tokens)
            self.count("review_tokens_total", reviewer, "output", agent, by=review.usage.output_tokens)
            if review.duration_ms:
                self._time("review_seconds", review.duration_ms, reviewer, agent)
        if attempt.injected:
            return
        for finding in attempt.findings:
            self.count("findings_total", model, "", finding.code, finding.rule, agent)
        # One question lists all of a reply's calls. A call that an approver then refuses had its yes all the same.
        if asked := [each for each in attempt.rulings if each.ask == "user" and each.verdict != "flagged"]:
            self.count("asks_total", "user", "asked" if asked[0].verdict == "asked" else "approved", agent)
        for ruling in attempt.rulings:
            tool = _tool_label(self._names[agent], ruling, redact)
            samples["tool_calls_total"][model, tool, ruling.verdict, agent] += 1
            for finding in ruling.findings:
                self.count("findings_total", model, tool, finding.code, finding.rule, agent)
            if ruling.sensitive:
                self.count("sensitive_blocks_total", tool, agent, by=ruling.verdict == "blocked")


def _tool_label(names: _Names, ruling: Ruling, redact: tuple[str, ...]) -> str:
    name, codes = ruling.final.full_name, [finding.code for finding in ruling.findings]
    if "tool_denied" in codes:
        label = names.tools.label(name, redact, may_add=False)
        is_name = tool_name_only(name) == name
        return names.denied_tools.label(name, redact, may_add=is_name) if label == OTHER else label
    return names.tools.label(name, redact, may_add="unknown_tool" not in codes or bool(ruling.repaired))


def has_lost_records(samples: Samples) -> bool:
    return any(samples.get("records_lost_total", {}).values())


def added_up(all_samples: Iterable[Samples], *, gauges: bool = True) -> Samples:
    """Several processes' samples as one. A gauge takes its lowest value: the recording is up only if it is for all."""
    totals: Samples = {family.name: {} for family in FAMILIES}
    for samples in all_samples:
        for family in FAMILIES:
            total = totals[family.name]
            for labels, value in samples.get(family.name, {}).items():
                if family.kind != "gauge":
                    total[labels] = total.get(labels, 0) + value
                elif gauges:
                    total[labels] = min(total.get(labels, value), value)
    return totals


def _reask_outcome(attempt: Attempt) -> str:
    if attempt.failure or not (attempt.rulings or attempt.text):
        return "failed"
    if any(ruling.verdict in ("reasked", "blocked") for ruling in attempt.rulings):
        return "rejected"
    return "fixed" if attempt.rulings else "prose"
