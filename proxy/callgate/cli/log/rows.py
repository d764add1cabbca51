"""An exchange in one line, and the words and colours that all screens use for its parts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from rich.text import Text

from callgate.cli.printing import Cell, Column, line, moment, safe, table
from callgate.cli.shortening import shortened
from callgate.core.exchanges import Failure, Trial
from callgate.core.formats import NOTHING, compact, elapsed
from callgate.recording.queries import ExchangeRow, FaultRow, FindingRow

_ID_CHARS = 10
_VERDICT_STYLES = {
    "allowed": "green",
    "approved": "green",
    "blocked": "bold red",
    "withheld": "dim",
    "unchecked": "dim",
}
_BLAMES = {"upstream": "upstream error", "client": "client error", "proxy": "proxy error", "fault": "injected"}
_COLUMNS = (
    Column("ID"),
    Column("TIME"),
    Column("AGENT", least=12),
    Column("RUN", least=16, spare=2),
    Column("CASE", least=20, spare=1),
    Column("MODEL", least=16),
    Column("HTTP"),
    Column("TOOK", "right", spare=3),
    Column("TOKENS", "right", spare=4),
    Column("WHAT", least=28, is_prose=True),
)


def short(exchange_id: str) -> str:
    return exchange_id[:_ID_CHARS]


def verdict(word: str) -> Text:
    return safe(word, _VERDICT_STYLES.get(word, "yellow"))


def status(code: int) -> Text:
    return Text(str(code), "red" if code >= 400 else "")


def error(failure: Failure) -> Text:
    if failure.blame == "model":
        return line(verdict("blocked"), failure.code)
    return line(
        safe(_BLAMES.get(failure.blame, failure.blame), "magenta" if failure.blame == "fault" else "red"), failure.code
    )


def fault(row: FaultRow) -> Text:
    return line(Text("injected", "magenta"), row.kind, f"-> {row.outcome}" if row.outcome else "")


def trial_result(trial: Trial) -> Text:
    if trial.passed is None:
        return Text("endpoint error", "yellow")
    return Text("passed", "green") if trial.passed else Text("failed", "red")


def trial_name(trial: Trial) -> str:
    heat = "" if trial.temperature is None else f", t={trial.temperature:g}"
    guard = "on" if trial.guard else "off"
    return f"{trial.case} trial {trial.number} (L{trial.level}, {trial.language}{heat}, guard {guard})"


def what(row: ExchangeRow, short_names: Mapping[str, str]) -> Text:
    """The gravest first, since a narrow screen cuts the end. A tool that has a short name goes by it."""
    parts = [fault(each) for each in row.faults]
    if row.error and not (row.error.blame == "fault" and parts) and not (row.error.blame == "model" and row.calls):
        parts.append(error(row.error))
    last = row.calls[-1].attempt if row.calls else 0
    calls = Counter((short_names.get(call.tool, call.tool), call.verdict) for call in row.calls if call.attempt == last)
    for (tool, fate), count in sorted(calls.items(), key=lambda item: item[0][1] in ("allowed", "withheld")):
        parts.append(line(verdict(fate) if fate != "allowed" else "", tool, f"x{count}" if count > 1 else ""))
    if last > 1:
        parts[-1] = line(parts[-1], Text(f"on attempt {last}", "yellow"))
    if not row.dialect:
        parts.append(safe(f"{row.method} {row.path}", "dim"))
    elif not (row.error or row.calls):
        parts.append(Text("text", "dim"))
    for tool in dict.fromkeys(row.failed_results):
        parts.append(safe(f"after {short_names.get(tool, tool)} failed", "yellow"))
    return line(*parts, gap=", ")


def is_told(row: ExchangeRow) -> bool:
    """Whether its error's message only repeats a finding or a fault."""
    return bool(row.error and {"model": row.findings, "fault": row.faults}.get(row.error.blame))


def reasons(row: ExchangeRow) -> Iterator[Text]:
    """Why it is among the failures."""
    for finding in dict.fromkeys(map(_same_in_any_attempt, row.findings)):
        code, tool, message, injected = finding
        mark = Text("injected", "magenta") if injected else ""
        yield line(mark, safe(code, "yellow"), ": ".join(filter(None, (tool, message))))
    if row.error and row.error.message and not is_told(row):
        yield safe(row.error.message)
    if row.trial and not row.trial.passed:
        yield line(trial_result(row.trial), f"{trial_name(row.trial)}:", row.trial.reason)


def _same_in_any_attempt(finding: FindingRow) -> tuple[str, str | None, str, bool]:
    return finding.code, finding.tool, finding.gist, finding.injected


def listed(rows: Sequence[ExchangeRow], width: int) -> list[Text]:
    """A heading, and a line for each."""
    tools = {tool for row in rows for tool in (*(call.tool for call in row.calls), *row.failed_results)}
    short_names = shortened(tools, width // 4)
    return table(_COLUMNS, (_cells(row, short_names) for row in rows), width)


def _cells(row: ExchangeRow, short_names: Mapping[str, str]) -> list[Cell]:
    tokens = row.input_tokens + row.output_tokens
    return [
        safe(short(row.id), "cyan"),
        moment(row.started_at),
        row.agent or NOTHING,
        row.run or NOTHING,
        f"{row.trial.case} #{row.trial.number}" if row.trial else NOTHING,
        row.model or NOTHING,
        status(row.status),
        elapsed(row.duration_ms),
        compact(tokens) if tokens else NOTHING,
        what(row, short_names),
    ]
