"""The log: a line for each exchange, and notices. A line never holds a prompt, an argument or a header."""

import asyncio
import logging
import time
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from callgate.core import strictjson
from callgate.core.exchanges import Exchange
from callgate.core.formats import whom_asked
from callgate.core.text import printable
from callgate.core.verdicts import Ruling
from callgate.recording.privacy.kept import is_harmless_name, tool_name_only
from callgate.server import output

LogFormat: TypeAlias = Literal["text", "json"]

_FLUSH_S = 0.1  # too short to notice, and under load it saves a system call an exchange
_MAX_CALLS = 12
_MAX_NAME_CHARS = 500  # a longer one is not searched for what `redact` hides
_COLOURS = {"allowed": 32, "repaired": 36, "approved": 32, "blocked": 31, "withheld": 2}
_YELLOW = 33


class ExchangeLog:
    """Writes a line for each exchange to standard output, in batches."""

    def __init__(self, log_format: LogFormat, colour: bool = False) -> None:
        self._line = _json_line if log_format == "json" else self._text_line
        self._colour = colour
        self._exchanges: list[Exchange] = []  # lines cost far less when they are made in a row

    def observe(self, exchange: Exchange) -> None:
        if not self._exchanges:
            asyncio.get_running_loop().call_later(_FLUSH_S, self.flush)
        self._exchanges.append(exchange)

    def flush(self) -> None:
        exchanges, self._exchanges = self._exchanges, []
        output.stdout().write("".join(map(self._line, exchanges)))

    def _text_line(self, exchange: Exchange) -> str:
        http, failure = exchange.request, exchange.failure
        what = (
            f"{exchange.dialect} {_name(exchange.model, exchange)}"
            if exchange.dialect
            else f"{http.method} {_name(http.path, exchange)}"
        )
        what = f"{exchange.agent}  {what}" if exchange.agent else what
        rulings = [ruling for attempt in exchange.attempts for ruling in attempt.rulings]
        notes = [self._describe(ruling, exchange) for ruling in rulings[:_MAX_CALLS]]
        if len(rulings) > _MAX_CALLS:
            notes.append(f"{len(rulings) - _MAX_CALLS} more calls")
        notes += [finding.code for attempt in exchange.attempts for finding in attempt.findings]
        notes += [f"injected {injection.kind}" for injection in exchange.injections]
        if exchange.unchecked:
            notes.append("unchecked")
        if failure and failure.blame not in ("model", "fault"):
            notes.append(f"{failure.blame} error: {failure.code}")
        clock = time.strftime("%H:%M:%S", time.localtime(exchange.started_at))
        summary = ", ".join(notes) or "no calls"
        return f"{clock}  {exchange.id[:10]}  {exchange.status}  {exchange.duration_ms:5.0f} ms  {what}  {summary}\n"

    def _describe(self, ruling: Ruling, exchange: Exchange) -> str:
        verdict = (
            f"\x1b[{_COLOURS.get(ruling.verdict, _YELLOW)}m{ruling.verdict}\x1b[0m" if self._colour else ruling.verdict
        )
        source = _source(ruling, exchange)
        where = {"untrusted_target": f" from {source['tool']} in turn {source['turn']}"} if source else {}
        codes = f" ({', '.join(code + where.get(code, '') for code in _codes(ruling))})" if ruling.findings else ""
        return f"{_tool(ruling, exchange)} {verdict}{codes}{f', {whom_asked(ruling)}' if ruling.ask else ''}"


def _name(text: str, exchange: Exchange) -> str:
    redact = exchange.policy.redact
    is_shown = not redact or (len(text) <= _MAX_NAME_CHARS and is_harmless_name(text, redact))
    return printable(strictjson.cut(text, 80)) if is_shown else "[redacted]"


def _tool(ruling: Ruling, exchange: Exchange) -> str:
    return _name(tool_name_only(ruling.final.full_name), exchange)


def _codes(ruling: Ruling) -> list[str]:
    return list(dict.fromkeys(finding.code for finding in ruling.findings))


def _source(ruling: Ruling, exchange: Exchange) -> dict[str, str | int]:
    """The result from which an untrusted target came. Its words are content, which the log never holds."""
    origin = next((each.origin for each in ruling.findings if each.origin and each.origin.tool), None)
    return {"tool": _name(tool_name_only(origin.tool), exchange), "turn": origin.turn} if origin else {}


def _timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")


def _json_line(exchange: Exchange) -> str:
    failure = exchange.failure
    calls = [
        {
            "attempt": attempt.number,
            "tool": _tool(ruling, exchange),
            "verdict": ruling.verdict,
            "codes": _codes(ruling),
            **({"ask": ruling.ask} if ruling.ask else {}),
            **({"origin": source} if (source := _source(ruling, exchange)) else {}),
        }
        for attempt in exchange.attempts
        for ruling in attempt.rulings
    ]
    line = {
        "time": _timestamp(exchange.started_at),
        "level": "info",
        "event": "exchange",
        "exchange_id": exchange.id,
        "trace_id": exchange.trace_id,
        "agent": exchange.agent,
        "run": exchange.run,
        "dialect": exchange.dialect,
        "path": _name(exchange.request.path, exchange),
        "model": _name(exchange.model, exchange),
        "status": exchange.status,
        "duration_ms": round(exchange.duration_ms, 1),
        "attempts": len(exchange.attempts),
        "calls": calls,
        "faults": [injection.kind for injection in exchange.injections],
        "unchecked": exchange.unchecked,
        "error": failure and {"blame": failure.blame, "code": failure.code},
    }
    return strictjson.dumps(line) + "\n"


class _NoticeHandler(logging.Handler):
    """Writes information to standard output, and warnings and errors to standard error."""

    def __init__(self, log_format: LogFormat) -> None:
        super().__init__()
        self._as_json = log_format == "json"

    def emit(self, record: logging.LogRecord) -> None:
        message, level = self.format(record), record.levelname.lower()
        if self._as_json:
            notice = {"time": _timestamp(record.created), "level": level, "event": "notice", "message": message}
            line = strictjson.dumps(notice)
        else:
            line = printable(message if level == "info" else f"{level}: {message}", keep_lines=True)
        (output.stdout() if record.levelno < logging.WARNING else output.stderr()).write(line + "\n")


def log_notices(log_format: LogFormat) -> None:
    """Sends all of Python's logging and warnings through the queues of `output`."""
    logging.basicConfig(handlers=[_NoticeHandler(log_format)], format="%(message)s", force=True)
    logging.captureWarnings(True)
    logging.getLogger("callgate").setLevel(logging.INFO)
    # It reports a malformed request by quoting its bytes, which may be a credential.
    logging.getLogger("aiohttp.server").addFilter(_is_our_error)


def _is_our_error(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    return not type(error).__module__.startswith("aiohttp")
