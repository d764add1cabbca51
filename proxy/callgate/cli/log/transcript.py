"""A timeline as lines for a terminal."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from callgate.cli.log import rows
from callgate.cli.printing import Cell, full_moment, hanging, line, moment, safe
from callgate.core.calls import Result
from callgate.core.exchanges import NewResult
from callgate.core.formats import counted, elapsed, whom_asked
from callgate.core.history import Message
from callgate.core.verdicts import Finding, Ruling
from callgate.recording.queries import AttemptView, ExchangeView, Timeline

_LABEL_CHARS = 12
_TEXT_CHARS = 600
_BACKGROUND_CHARS = 200  # system prompts and reasoning
_ARGUMENT_CHARS = 2000
_KEPT = {"metadata": "the policy kept only metadata", "redacted": "some values are redacted"}


class TimelinePrinter:
    """Lays out a conversation's timeline, and cuts long texts unless `full`."""

    def __init__(self, out: Console, *, full: bool) -> None:
        self._out, self._full = out, full

    def lines(self, found: Timeline, asked: str | None) -> Iterator[Text]:
        yield from self._heading(found)
        if found.earlier:
            yield Text(f"\n{counted(found.earlier, 'earlier exchange')} left out; --limit shows more", "dim")
        for step in found.steps:
            yield Text()
            yield from self._step(step, is_asked=step.exchange.id == asked and len(found.steps) > 1)
        if found.later:
            yield Text(f"\n{counted(found.later, 'later exchange')} left out; --limit shows more", "dim")

    def _entry(self, label: str, *parts: Cell, style: str = "dim") -> list[Text]:
        return hanging(self._out, Text(f"  {label}".ljust(_LABEL_CHARS), style), line(*parts))

    def _text(self, text: str, limit: int = _TEXT_CHARS, style: str = "") -> Text:
        text = text.replace("\r\n", "\n").strip()
        if self._full or len(text) <= limit:
            return safe(text, style, keep_lines=True)
        rest = Text(f"… {len(text) - limit:,} more characters (--full)", "dim")
        return line(safe(text[:limit], style, keep_lines=True), rest, gap="")

    def _heading(self, found: Timeline) -> Iterator[Text]:
        first, policy = found.steps[0].exchange, found.steps[0].policy
        total = found.earlier + len(found.steps) + found.later
        yield line(Text("Conversation", "bold"), safe(found.conversation_id, "cyan"), f"({counted(total, 'exchange')})")
        yield from self._entry("started", full_moment(first.started_at))
        if first.run:
            yield from self._entry("run", first.run)
        yield from self._entry("policy", f"{policy.name} ({policy.mode})")
        if trial := first.trial:
            yield from self._entry("case", f"{trial.suite}: {rows.trial_name(trial)}")
            yield from self._entry("result", rows.trial_result(trial), self._text(trial.reason))

    def _step(self, step: ExchangeView, *, is_asked: bool) -> Iterator[Text]:
        row = step.exchange
        yield line(
            safe(rows.short(row.id), "bold reverse cyan" if is_asked else "bold cyan"),
            f"turn {row.turn}" if row.dialect else f"{row.method} {row.path}",
            moment(row.started_at),
            row.model,
            rows.status(row.status),
            elapsed(row.duration_ms),
            Text("<- this one", "bold") if is_asked else "",
            gap="  ",
        )
        for remark in filter(None, ("the same request again" * step.repeats, _KEPT.get(row.kept))):
            yield from self._entry("", Text(remark, "dim"))
        for message, results in step.paired():
            yield from self._message(message, results)
        for attempt in step.attempts:
            yield from self._attempt(attempt, is_only=len(step.attempts) == 1)
        for ask in step.asks:
            yield from self._entry(
                "asked", ask.sentence, Text(f"(approval {ask.approval_id})" if ask.approval_id else "", "dim")
            )
        for fault in row.faults:
            yield from self._entry("fault", rows.fault(fault), f"({fault.reason})" if fault.reason else "")
        if row.error and not (row.error.blame == "fault" and row.faults):
            is_told = rows.is_told(row) or (row.error.blame == "upstream" and any(a.error_body for a in step.attempts))
            yield from self._entry("ended", rows.error(row.error), "" if is_told else self._text(row.error.message))

    def _message(self, message: Message, results: list[tuple[Result, NewResult]]) -> Iterator[Text]:
        for result, known in results:
            marks = (
                safe(known.tool, "bold") if known.tool else "",
                Text("injected", "magenta") if known.injected else "",
                Text("failed", "red") if result.is_error or known.failed else "",
            )
            yield from self._entry("result", *marks, self._text(result.text))
        if message.text:
            text = self._text(message.text, _BACKGROUND_CHARS if message.role == "system" else _TEXT_CHARS)
            yield from self._entry("user" if message.role == "tool" else message.role, text)
        for call in message.calls:
            yield from self._entry("call", safe(call.full_name, "bold"), self._text(call.arguments))

    def _attempt(self, attempt: AttemptView, *, is_only: bool) -> Iterator[Text]:
        if not is_only or attempt.injected:
            usage = attempt.usage
            facts = f"{elapsed(attempt.duration_ms)}, {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
            mark = Text("(changed by a fault)", "magenta") if attempt.injected else ""
            yield from self._entry(f"attempt {attempt.number}", Text(facts, "dim"), mark, style="bold")
        if attempt.held:
            yield from self._entry("", Text("the reply that was held for the operator; no model was called", "dim"))
        if attempt.reasoning:
            yield from self._entry("reasoning", self._text(attempt.reasoning, _BACKGROUND_CHARS, "dim"))
        if attempt.text:
            yield from self._entry("assistant", self._text(attempt.text))
        for index, ruling in enumerate(attempt.rulings):
            yield from self._ruling(ruling)
            for review in (each for each in attempt.reviews if each.call == index):
                tokens = f"{review.usage.input_tokens:,} tokens in, {review.usage.output_tokens:,} out"
                cost = safe(f"({review.model}, {elapsed(review.duration_ms)}, {tokens})", "dim")
                yield from self._entry("  review", review.outcome, cost, review.reason)
        for finding in attempt.findings:
            yield from self._finding(finding)
        if attempt.failure and (attempt.error_body or not is_only):
            told = self._text(attempt.error_body or attempt.failure.message)
            yield from self._entry("upstream", safe(attempt.failure.code, "red"), told)

    def _ruling(self, ruling: Ruling) -> Iterator[Text]:
        arguments = self._text(ruling.call.arguments, _ARGUMENT_CHARS)
        if values := [finding.value for finding in ruling.findings if finding.value]:
            arguments.highlight_words(values, "underline red")
        name = safe(ruling.call.full_name, "bold")
        whom = f"({whom_asked(ruling)})" if ruling.ask else ""
        yield from self._entry("call", name, arguments, Text("->", "dim"), rows.verdict(ruling.verdict), whom)
        for finding in ruling.findings:
            yield from self._finding(finding)
        if repaired := ruling.repaired:
            yield from self._entry("  became", repaired.full_name, self._text(repaired.arguments, _ARGUMENT_CHARS))

    def _finding(self, finding: Finding) -> Iterator[Text]:
        code = safe(finding.code, "red" if finding.enforced else "yellow")
        rule = f"({finding.rule})" if finding.rule else ""
        yield from self._entry("  finding", code, rule, finding.message or finding.path)
