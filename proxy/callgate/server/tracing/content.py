"""The prompts, replies and arguments that spans carry when they are asked for, redacted as the policy says."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from callgate.core.calls import Call, Result
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Attempt, Exchange
from callgate.core.strictjson import cut, dumps, well_formed
from callgate.core.verdicts import Ruling
from callgate.dialects import DIALECTS
from callgate.recording.privacy import credentials
from callgate.recording.privacy.censor import Censor

# Each request repeats its history, and collectors refuse large batches.
_MAX_MESSAGES = 20
_MAX_TEXT_CHARS = 8000


class ContentAttributes:
    """The attributes that hold one exchange's text."""

    def __init__(self, exchange: Exchange, redact_key: bytes) -> None:
        self._exchange = exchange
        self._censor = Censor(exchange.policy.redact, redact_key, credentials.in_request(exchange.request))

    def of_attempt(self, attempt: Attempt) -> dict[str, str]:
        """An attempt's messages. A re-ask's input is left out: it is the first attempt's, and the findings."""
        attributes = {}
        if attempt.number == 1:
            with suppress(ExchangeError):
                history = DIALECTS[self._exchange.dialect or ""].read_request(self._exchange.request.body).history
                sent = [self._message(one.role, one.text, one.calls, one.results) for one in history[-_MAX_MESSAGES:]]
                attributes["gen_ai.input.messages"] = dumps(sent)
        if attempt.text or attempt.rulings:
            reply = self._message("assistant", attempt.text, [ruling.call for ruling in attempt.rulings], ())
            reply["finish_reason"] = "error" if attempt.failure else "tool_call" if attempt.rulings else "stop"
            attributes["gen_ai.output.messages"] = dumps([reply])
        return attributes

    def of_call(self, ruling: Ruling) -> dict[str, Any]:
        attributes: dict[str, Any] = {"gen_ai.tool.call.arguments": self._text(ruling.final.arguments)}
        if ruling.findings:  # after the arguments: a quotation is censored by the values met before it
            attributes["callgate.reasons"] = [well_formed(self._censor.quotation(f.message)) for f in ruling.findings]
        return attributes

    def _message(self, role: str, text: str, calls: Iterable[Call], results: Iterable[Result]) -> dict[str, Any]:
        kept = self._text
        parts = [{"type": "tool_call_response", "id": kept(one.call_id), "response": kept(one.text)} for one in results]
        parts += [{"type": "text", "content": kept(text)}] if text else []
        parts += [
            {"type": "tool_call", "id": kept(one.id), "name": kept(one.full_name), "arguments": kept(one.arguments)}
            for one in calls
        ]
        return {"role": role, "parts": parts}

    def _text(self, text: str) -> str:
        return well_formed(cut(self._censor.text(text), _MAX_TEXT_CHARS))
