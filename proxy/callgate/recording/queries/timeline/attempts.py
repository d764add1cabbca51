"""What the model answered in each attempt, what callgate told it between them, and what the agent got."""

from collections.abc import Iterator

from msgspec import Struct

from callgate.core.exchanges import Attempt, Exchange, Failure
from callgate.core.replies import Reply, Usage
from callgate.core.reviews import Review
from callgate.core.verdicts import DELIVERED, Finding, Ruling
from callgate.dialects import DIALECTS
from callgate.recording.queries.timeline.bodies import error_body, reply_in, request_in, text_of_broken
from callgate.recording.queries.timeline.entries import CallTrace, Entry, squeezed

_TOKEN_LIMITS = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded")


class AttemptView(Struct, frozen=True):
    """One request to the upstream, with its reply and what the guard made of that."""

    number: int
    status: int | None
    duration_ms: float
    first_token_ms: float | None
    usage: Usage
    text: str
    reasoning: str
    rulings: tuple[Ruling, ...]
    findings: tuple[Finding, ...]  # about the reply as a whole
    failure: Failure | None
    error_body: str  # the start of what the upstream sent in place of a reply
    injected: bool
    held: bool  # no model was called: it is the reply that was held for an operator
    reviews: tuple[Review, ...]
    traces: tuple[CallTrace, ...]  # parallel to the rulings
    told: tuple[Entry, ...]  # of a re-ask: the result that the model got for each call of the attempt before
    refusal: str
    cut_off: str  # the provider's reason, if the reply is not whole
    broke_off: bool = False  # its stream never reached its end
    passed_on: bool = False  # what came of that stream went to the agent, and nobody judged it

    @property
    def ending(self) -> str:
        """A sentence about a reply that is refused or not whole."""
        if self.broke_off:
            return "The stream broke off." + " The agent got what came, which may hold a call." * self.passed_on
        if self.refusal or self.cut_off == "refusal":
            return "The model refused."
        if self.cut_off in _TOKEN_LIMITS:
            return f"Cut off by the token limit ({self.cut_off})."
        return f"Cut off by the provider ({self.cut_off})." if self.cut_off else ""

    @property
    def is_empty(self) -> bool:
        """Whether the upstream answered, and there is nothing to show of it."""
        return bool(self.status) and not (self.failure or self.text or self.rulings or self.reasoning or self.ending)

    def calls(self) -> Iterator[tuple[Ruling, CallTrace, list[Review]]]:
        for at, (ruling, trace) in enumerate(zip(self.rulings, self.traces, strict=True)):
            yield ruling, trace, [review for review in self.reviews if review.call == at]


class Delivery(Struct, frozen=True):
    """Text that the agent got and that is not the model's last reply, such as a block's message or a question."""

    text: str
    follows: bool  # the agent got the model's text first

    @property
    def title(self) -> str:
        return "After the model's text, the agent got" if self.follows else "The agent got"


def attempt_views(exchange: Exchange) -> tuple[AttemptView, ...]:
    views: list[AttemptView] = []
    for attempt in exchange.attempts:
        is_reask = views and attempt.held == views[-1].held
        views.append(_view(exchange, attempt, tuple(_told(exchange, attempt, views[-1])) if is_reask else ()))
    return tuple(views)


def delivery_of(exchange: Exchange, got: Reply | None) -> Delivery | None:
    said = exchange.attempts[-1].text.strip() if exchange.attempts else ""
    if not got or squeezed(got.text) in ("", squeezed(said)):
        return None
    text = got.text.strip()
    return Delivery(text.removeprefix(said).strip(), follows=bool(said) and text.startswith(said))


def released(attempts: tuple[AttemptView, ...]) -> list[CallTrace]:
    """The calls that reached the agent, and those that the provider ran."""
    return [trace for attempt in attempts for ruling, trace, _ in attempt.calls() if ruling.verdict in DELIVERED]


def _view(exchange: Exchange, attempt: Attempt, told: tuple[Entry, ...]) -> AttemptView:
    reply = None if attempt.failure else reply_in(exchange, attempt.reply)
    turn = reply and DIALECTS[exchange.dialect or ""].turn_of(reply)
    is_unfinished = attempt.failure or (exchange.failure and not (reply or attempt.text or attempt.rulings))
    begun = text_of_broken(exchange, attempt) if is_unfinished else None
    rulings = attempt.rulings
    if exchange.failure and exchange.failure.blame == "fault":  # older recordings have these calls as allowed
        rulings = tuple(ruling.lost() for ruling in rulings)
    traces = (
        CallTrace(f"{exchange.id}-{attempt.number}-{number}", exchange.id, ruling.final, number, len(rulings))
        for number, ruling in enumerate(rulings, 1)
    )
    return AttemptView(
        attempt.number,
        attempt.status,
        attempt.duration_ms,
        attempt.first_token_ms,
        attempt.usage,
        attempt.text or begun or "",
        reply.reasoning if reply else "",
        rulings,
        attempt.findings,
        attempt.failure,
        error_body(attempt) if begun is None else "",
        attempt.injected,
        attempt.held,
        attempt.reviews,
        tuple(traces),
        told,
        turn.refusal if turn else "",
        turn.stop_reason if reply and turn and reply.truncated else "",
        broke_off=begun is not None,
        passed_on=begun is not None and exchange.policy.mode == "observe" and not rulings,
    )


def _told(exchange: Exchange, attempt: Attempt, rejected: AttemptView) -> Iterator[Entry]:
    request = request_in(exchange, attempt.request)
    waiting = list(rejected.traces)
    for number, use in enumerate(request.history.new_results() if request else ()):
        assert use.result
        trace = next((one for one in waiting if one.call.id == use.call.id), None)
        if trace:
            waiting.remove(trace)
        key, tool = f"{exchange.id}-{attempt.number}-told-{number}", (trace or use).call.full_name
        yield Entry(key, "result", "callgate", use.result.text, trace=trace, call_id=use.call.id, tool=tool)
