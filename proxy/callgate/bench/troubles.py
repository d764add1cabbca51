"""Tells an endpoint's failures from a model's, and those that may pass from those that never will."""

import re
from contextlib import suppress

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.error_bodies import message_in
from callgate.core.exchanges import Exchange, Failure
from callgate.core.http import header

_TRANSIENT = re.compile(
    r"http_(408|409|429|5\d\d)|unreachable|connect_timeout|stream_broken|reported_error|unreadable.*"
)
_URL, _KEY, _MODEL = "check --upstream", "check OPENAI_API_KEY", "check --model"
_BY_CODE = {
    **dict.fromkeys(("unreachable", "connect_timeout", "redirected", "unreadable_reply", "http_405"), _URL),
    **dict.fromkeys(("http_401", "http_402", "http_403"), _KEY),
    "http_404": "check --model and --upstream",
}
# Providers give the same mistakes different statuses.
_BY_WORDING = (
    (re.compile(r"(invalid|incorrect|missing|valid) api.key|api.key not valid", re.IGNORECASE), _KEY),
    (re.compile(r"temperature", re.IGNORECASE), "try --temperatures default"),
    (re.compile(r"max_completion_tokens"), "leave out --max-tokens"),
    (re.compile(r"not support tools|--enable-auto-tool-choice|--jinja"), "turn on tool calling in the server"),
    (re.compile(r"(invalid|unknown|no such|valid) model|model.{0,120}not (found|exist)", re.IGNORECASE), _MODEL),
)


class Trouble(Struct, frozen=True):
    message: str
    transient: bool
    advice: str | None = None  # set if, from a model that has never answered, it shows that the setup is wrong
    retry_after_s: float = 0.0


def trouble_in(exchange: Exchange) -> Trouble | None:
    """A block counts too if it stands only because the re-ask failed upstream."""
    last = exchange.attempts[-1] if exchange.attempts else None
    failure = (last and last.failure) or exchange.failure
    if last and not failure and _lacks_choices(last.reply):
        return Trouble("the reply has no choices", transient=True)
    if not failure or failure.blame == "model":
        return None
    if last and last.status == 200 and last.reply.lstrip().startswith(b"<"):
        return Trouble("the answer is a web page", transient=True, advice=_URL)
    if not (last and failure.code.startswith("http_")):
        return trouble_of(failure)
    said = message_in(last.reply)
    advice = next((advice for pattern, advice in _BY_WORDING if pattern.search(said)), _BY_CODE.get(failure.code))
    wait = header(last.headers, "retry-after") or ""
    return Trouble(
        f"HTTP {last.status}: {said}" if said else f"HTTP {last.status}",
        bool(_TRANSIENT.fullmatch(failure.code)),
        None if last.status == 429 else advice,  # a rate limit's text may name the key or the model
        float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait) else 0.0,
    )


def trouble_of(failure: Failure) -> Trouble:
    message = failure.message.removeprefix("callgate: ") or failure.code
    return Trouble(message, bool(_TRANSIENT.fullmatch(failure.code)), _BY_CODE.get(failure.code))


def _lacks_choices(body: bytes) -> bool:
    """Some gateways answer so when the provider behind them failed. A model's empty answer is still a choice."""
    with suppress(strictjson.MalformedError):
        document = strictjson.loads_lenient(body)
        return isinstance(document, dict) and not document.get("choices")
    return False
