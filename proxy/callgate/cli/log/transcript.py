"""A timeline as lines for a terminal."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from callgate.cli.log import rows
from callgate.cli.printing import Cell, full_moment, hanging, line, moment, safe
from callgate.core.formats import counted, elapsed, whom_asked
from callgate.core.replies import Usage
from callgate.core.text import readable
from callgate.core.verdicts import Finding, Origin, Ruling
from callgate.recording.queries.timeline import AttemptView, ExchangeView, Timeline
from callgate.recording.queries.timeline.arguments import read_by, repairs
from callgate.recording.queries.timeline.entries import CallTrace, Entry, Remark

_LABEL_CHARS = 13
_TEXT_CHARS = 600
_BACKGROUND_CHARS = 200  # system prompts and reasoning
_ARGUMENT_CHARS = 2000
_TONES = {"plain": "dim", "good": "green", "warn": "yellow", "bad": "red", "fault": "magenta"}
_EMPTY = Text("(empty)", "dim")
_KEPT = {"metadata": "the policy kept only metadata", "redacted": "some values are redacted"}


class TimelinePrinter:
    """Lays out a conversation's timeline, and cuts long texts unless `full`."""

    def __init__(self, out: Console, *, full: bool) -> None:
        self._out, self._full = out, full
        self._previous = ""  # the exchange above, whose only call a result need not name

    def lines(self, found: Timeline, asked: str | None) -> Iterator[Text]:
        yield from self._heading(found)
        if found.earlier:
            yield Text(f"\n{counted(found.earlier, 'earlier exchange')} left out; --skip 0 starts there", "dim")
        origins = found.origins()
        for step in found.steps:
            yield Text()
            yield from self._step(found, step, origins, is_asked=step.exchange.id == asked and len(found.steps) > 1)
            self._previous = step.exchange.id
        if found.later:
            onwards = f"--skip {found.total - found.later} goes on, --skip -{len(found.steps)} shows the end"
            yield Text(f"\n{counted(found.later, 'later exchange')} left out; {onwards}", "dim")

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
        total = found.total
        yield line(Text("Conversation", "bold"), safe(found.conversation_id, "cyan"), f"({counted(total, 'exchange')})")
        yield from self._entry("started", full_moment(first.started_at))
        named = {"agent": first.agent, "end user": first.end_user, "run": first.run, "trace": first.trace_id}
        for label, value in {**named, "cost": found.cost}.items():
            if value:
                yield from self._entry(label, value)
        yield from self._entry("policy", f"{policy.name} ({policy.mode})")
        if trial := first.trial:
            yield from self._entry("case", f"{trial.suite}: {rows.trial_name(trial)}")
            yield from self._entry("result", rows.trial_result(trial), self._text(trial.reason))

    def _step(self, found: Timeline, step: ExchangeView, origins: set[Origin], *, is_asked: bool) -> Iterator[Text]:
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
        if row.trace_id and row.trace_id != found.steps[0].exchange.trace_id:
            yield from self._entry("trace", row.trace_id)
        for remark in filter(None, ("the same request again" * step.repeats, step.omission, _KEPT.get(row.kept))):
            yield from self._entry("", Text(remark, "dim"))
        has_text = row.kept != "metadata"
        for entry in step.entries:
            yield from self._added(entry, origins, is_empty=has_text and not (entry.text or entry.attachments))
        for attempt in step.attempts:
            yield from self._attempt(found, attempt, is_only=len(step.attempts) == 1)
            if attempt.is_empty and has_text and row.dialect:
                yield from self._entry("assistant", _EMPTY)
        if delivery := step.delivery:
            lead = Text("after the model's text:", "dim") if delivery.follows else ""
            yield from self._entry("agent got", lead, self._text(delivery.text, _ARGUMENT_CHARS))
        for ask in step.asks:
            yield from self._entry(
                "asked", ask.sentence, Text(f"(approval {ask.approval_id})" if ask.approval_id else "", "dim")
            )
        for fault in row.faults:
            yield from self._entry("fault", rows.fault(fault), f"({fault.reason})" if fault.reason else "")
        if row.error and not (row.error.blame == "fault" and row.faults):
            is_told = rows.is_told(row) or (row.error.blame == "upstream" and any(a.error_body for a in step.attempts))
            yield from self._entry("ended", rows.error(row.error), "" if is_told else self._text(row.error.message))

    def _added(self, entry: Entry, origins: set[Origin], *, is_empty: bool) -> Iterator[Text]:
        remarks = [_remark(remark) for remark in entry.remarks] + [_EMPTY] * is_empty
        if entry.kind == "message":
            shown = entry.new_lines if entry.new_lines and not self._full else entry.text
            text = self._text(shown, _BACKGROUND_CHARS if entry.speaker == "system" else _TEXT_CHARS)
            lead = Text("its new lines:", "dim") if shown is not entry.text else ""
            yield from self._entry(entry.speaker, *remarks, lead, text, entry.attached)
        elif entry.kind == "call":
            arguments = self._text(readable(entry.text), _ARGUMENT_CHARS)
            yield from self._entry("call", safe(entry.tool, "bold"), arguments, _place(entry.trace), *remarks)
        else:
            yield from self._result(entry, remarks, entry.gave(origins))

    def _result(self, entry: Entry, remarks: list[Text], targets: set[str]) -> Iterator[Text]:
        text, name = self._text(readable(entry.text)), safe(entry.tool, "bold") if entry.tool else ""
        text.highlight_words(targets, "underline yellow")
        if entry.speaker == "callgate":
            yield from self._entry("callgate", "told the model about", name, _place(entry.trace), text)
            return
        yield from self._entry("result", name, *remarks, text, entry.attached)
        if (trace := entry.trace) and (trace.among > 1 or trace.exchange_id != self._previous):
            arguments = self._text(readable(trace.call.arguments), _BACKGROUND_CHARS)
            yield from self._entry(
                "  answers", trace.place or "the call", f"in {rows.short(trace.exchange_id)}", arguments
            )
        if entry.injected:
            yield from self._entry("  injected", "the model got instead:", self._text(readable(entry.injected)))
        if targets:
            yield from self._entry("  source", "of the untrusted target", ", ".join(sorted(targets)))

    def _attempt(self, found: Timeline, attempt: AttemptView, *, is_only: bool) -> Iterator[Text]:
        for told in attempt.told:
            yield from self._result(told, [], set())
        if not is_only or attempt.injected:
            mark = Text("(changed by a fault)", "magenta") if attempt.injected else ""
            facts = Text(_effort(attempt.duration_ms, attempt.usage), "dim")
            yield from self._entry(f"attempt {attempt.number}", facts, mark, style="bold")
        if attempt.held:
            yield from self._entry("", Text("the reply that was held for the operator; no model was called", "dim"))
        if attempt.reasoning:
            yield from self._entry("reasoning", self._text(attempt.reasoning, _BACKGROUND_CHARS, "dim"))
        if attempt.text:
            yield from self._entry("assistant", self._text(attempt.text))
        for ruling, trace, reviews in attempt.calls():
            yield from self._ruling(ruling, trace, found.fate(ruling, trace))
            for review in reviews:
                facts = safe(f"({review.model}, {_effort(review.duration_ms, review.usage)})", "dim")
                yield from self._entry("  review", review.outcome, facts, review.reason)
        if attempt.ending:
            yield from self._entry("stopped", safe(attempt.ending, "yellow"), self._text(attempt.refusal))
        for finding in attempt.findings:
            yield from self._finding(finding)
        if attempt.failure and (attempt.error_body or not is_only):
            told_why = self._text(attempt.error_body or attempt.failure.message)
            yield from self._entry("upstream", safe(attempt.failure.code, "red"), told_why)

    def _ruling(self, ruling: Ruling, trace: CallTrace, fate: Remark) -> Iterator[Text]:
        arguments = self._text(readable(ruling.call.arguments), _ARGUMENT_CHARS)
        arguments.highlight_words([finding.value for finding in ruling.findings if finding.value], "underline red")
        name, whom = safe(ruling.call.full_name, "bold"), f"({whom_asked(ruling)})" if ruling.ask else ""
        verdict = line(Text("->", "dim"), rows.verdict(ruling.verdict), whom)
        yield from self._entry("call", name, arguments, verdict, _place(trace), _remark(fate))
        for finding in ruling.findings:
            yield from self._finding(finding)
            if finding.expression:
                yield from self._entry("  requires", self._text(finding.expression, _ARGUMENT_CHARS))
            if finding.reads:
                yield from self._entry("  given", "; ".join(read_by(finding, ruling)))
        if repaired := ruling.repaired:
            became = self._text(readable(repaired.arguments), _ARGUMENT_CHARS)
            yield from self._entry("  became", repaired.full_name, became)
            for path, change in repairs(ruling).items():
                yield from self._entry("  changed", path, change)
        if trace.returned:
            yield from self._entry("  returned", self._text(trace.returned))

    def _finding(self, finding: Finding) -> Iterator[Text]:
        code = safe(finding.code, "red" if finding.enforced else "yellow")
        rule = f"({finding.rule})" if finding.rule else ""
        yield from self._entry("  finding", code, rule, finding.message or finding.path)


def _remark(remark: Remark) -> Text:
    text, tone = remark
    return safe(text if text == "failed" else f"({text})", _TONES[tone])


def _place(trace: CallTrace | None) -> Text:
    return Text(f"({trace.place})" if trace and trace.place else "", "dim")


def _effort(duration_ms: float, usage: Usage) -> str:
    return f"{elapsed(duration_ms)}, {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
