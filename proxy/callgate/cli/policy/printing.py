"""What `callgate policy` shows."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TypeAlias

import click

from callgate.core.formats import counted
from callgate.core.strictjson import cut, dumps
from callgate.core.text import printable
from callgate.core.verdicts import DELIVERED
from callgate.core.yamlfile import YamlFile
from callgate.guard.rollout.traffic import ChangedCall, RecordedAttempt

# Tool, verdicts and reason.
_Kind: TypeAlias = tuple[str, str, str]

_EXAMPLES = 3


def warn(document: YamlFile, line: int, message: str) -> None:
    place = printable(f"{document.path}:{line}:")
    click.echo(f"{place} {click.style('warning:', fg='yellow')} {printable(message)}", err=True)


def as_json(change: ChangedCall) -> str:
    keys = (
        "exchange_id",
        "conversation_id",
        "attempt",
        "tool",
        "arguments",
        "before",
        "after",
        "needs_approval",
        "ask",
    )
    findings = [{key: getattr(each, key) for key in ("code", "path", "message", "rule")} for each in change.findings]
    gone, added = (findings, []) if change.resolved else ([], findings)
    return dumps({key: getattr(change, key) for key in keys} | {"findings": added, "findings_gone": gone})


class ChangeReport:
    """Changes by kind. It keeps only the examples that it will show."""

    def __init__(self, *, everything: bool) -> None:
        self._everything = everything
        self._calls = self._changed = self._stopped = 0
        self._asked: Counter[str] = Counter()
        self._conversations: set[str | None] = set()
        self._touched: set[str | None] = set()
        self._counts: Counter[_Kind] = Counter()
        self._examples: defaultdict[_Kind, list[str]] = defaultdict(list)

    def count(self, sample: RecordedAttempt) -> None:
        self._calls += len(sample.attempt.rulings)
        self._conversations.add(sample.exchange.conversation_id)

    def add(self, change: ChangedCall) -> None:
        self._changed += 1
        if change.after == "asked" and change.ask:
            self._asked[change.ask] += 1
        elif change.before in DELIVERED and change.after and change.after not in DELIVERED:
            self._stopped += 1
            self._touched.add(change.conversation_id)
        whom = (
            f" ({'' if change.after in ('asked', 'approved') else 'would ask '}the {change.ask})" if change.ask else ""
        )
        reasons: dict[str, str] = {}
        for finding in change.findings:
            reason = f"{'no more ' if change.resolved else ''}{finding.code} {finding.rule}".strip()
            reasons.setdefault(reason, finding.message)
        for reason, message in (reasons or {"its reply": "another call in the same reply decides"}).items():
            kind = (cut(change.tool, 60), f"{change.before or 'text'} -> {change.after or 'text'}{whom}", reason)
            self._counts[kind] += 1
            if self._everything or len(self._examples[kind]) < _EXAMPLES:
                self._examples[kind].append(f"{change.exchange_id}  {message}")

    def lines(self) -> Iterator[str]:
        for kind, count in sorted(self._counts.items(), key=lambda item: (item[0][0], -item[1])):
            tool, verdicts, reason = map(printable, kind)
            yield f"{click.style(tool, bold=True)}  {verdicts}  {reason}  ({counted(count, 'call')})"
            yield from (f"  {printable(example)}" for example in self._examples[kind])
            if count > len(self._examples[kind]):
                yield f"  and {count - len(self._examples[kind]):,} more; --all shows them"
            yield ""
        judged = f"{counted(self._calls, 'call')} in {counted(len(self._conversations), 'conversation')}"
        yield f"Judged {judged}: {self._changed or 'none'} would change."
        if self._stopped:
            where = counted(len(self._touched), "conversation")
            yield f"{counted(self._stopped, 'delivered call')} would be stopped, in {where}."
        for person, count in sorted(self._asked.items()):
            yield f"The {person} would be asked about {counted(count, 'call')}."
