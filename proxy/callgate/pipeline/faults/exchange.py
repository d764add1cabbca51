"""Injects a scenario's faults into one exchange. Without a scenario, none of this runs.

Tool faults rewrite the request, model faults wrap the upstream, and provider faults wrap the client or answer in the
upstream's place. The `JudgedExchange` between them knows nothing of faults.
"""

from msgspec import structs

from callgate.chaos.faults.interface import Break, Delay, ProviderKind, Refusal
from callgate.chaos.injector import FaultSelector, Injector
from callgate.chaos.scenario import Detail, Fault
from callgate.core import linking
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Exchange, Failure
from callgate.dialects.interface import Stream
from callgate.pipeline.context import ExchangeContext
from callgate.pipeline.faults import provider
from callgate.pipeline.faults.model import CorruptingUpstream
from callgate.pipeline.judged import JudgedExchange, ParsedRequest
from callgate.pipeline.responder import CLIENT_LEFT, Responder
from callgate.pipeline.reviews import ObservedReviews

_NEVER_S = 1e6


class FaultedExchange:
    """Handles one exchange by running a `JudgedExchange` on whatever the faults that are due have wrapped."""

    def __init__(
        self, context: ExchangeContext, parsed: ParsedRequest, responder: Responder, injector: Injector
    ) -> None:
        request, history = context.request, parsed.whole.history
        keys = linking.RequestKeys(
            linking.outline_of(map(linking.marked, history)),
            request.run or "",
            request.conversation_id,
            parsed.whole.parent,
            linking.is_retry(request.http.headers),
        )
        self._tracker = injector.tracker
        self._tracked = injector.tracker.arrive(history, keys, context.id, context.started_at)
        self._context = context
        self._selector = FaultSelector(injector, self._tracked, parsed.whole, context.route.policy.is_sensitive)
        self._parsed = parsed
        self._responder = responder
        self._judged: JudgedExchange | None = None
        self._corrupting: CorruptingUpstream | None = None
        self._rewritten: list[bool] = []  # parallel to the request's new results
        self._disrupted: Fault | None = None  # the last provider fault that fired
        self._wait_s = 0.0  # that the client was told to keep
        self._failure: Failure | None = None

    @property
    def stream(self) -> Stream | None:
        return self._judged.stream if self._judged else None

    @property
    def observed_reviews(self) -> ObservedReviews | None:
        return self._judged.observed_reviews if self._judged else None

    async def run(self) -> None:
        context = self._context
        breaking: tuple[Fault, Break] | None = None
        for fault, disruption in self._selector.disruptions():
            if isinstance(disruption, Refusal):
                self._fire(fault, disruption.silence_s, disruption.retry_after_s)
                self._failure = _failure(fault)
                return await provider.refuse(context, self._responder, disruption)
            if isinstance(disruption, Delay):
                self._fire(fault, disruption.silence_s)
                await provider.keep_silent(context, disruption.silence_s)
            else:
                breaking = breaking or (fault, disruption)
        parsed = self._with_results_rewritten()
        if self._selector.may_corrupt():
            self._corrupting = CorruptingUpstream(context, self._selector)
            context = structs.replace(context, route=structs.replace(context.route, upstream=self._corrupting))
        if breaking:
            return await self._run_and_break(context, parsed, *breaking)
        self._judged = JudgedExchange(context, parsed, self._responder)
        return await self._judged.run()

    def _fire(self, fault: Fault, silence_s: float, retry_after_s: float | None = None) -> None:
        note = f"{silence_s:g} s of silence" if silence_s else ""
        self._selector.fire(fault, Detail(note=note, retry_after_s=retry_after_s))
        self._disrupted, self._wait_s = fault, retry_after_s or 0.0

    def _with_results_rewritten(self) -> ParsedRequest:
        """The request after tool faults.

        Of a stateful turn's history only the end is in the body. The provider holds the rest as it was rewritten.
        """
        parsed, dialect = self._parsed, self._context.route.dialect
        body, held = parsed.body, len(parsed.whole.history) - len(parsed.own.history)
        rewrites = {place: rewrite for place, rewrite in self._selector.rewrites().items() if place[0] >= held}
        if not rewrites:
            return parsed
        for is_error in {rewrite.is_error for rewrite in rewrites.values()}:
            texts = {
                (at - held, number): new.text for (at, number), new in rewrites.items() if new.is_error == is_error
            }
            body = dialect.replace_results(body, texts, is_error)
        self._rewritten = [use.result_at in rewrites for use in parsed.whole.history.new_results()]
        own = dialect.read_request(body)
        return ParsedRequest(body, own, parsed.past.resumed(own), parsed.past)

    async def _run_and_break(self, context: ExchangeContext, parsed: ParsedRequest, fault: Fault, how: Break) -> None:
        """Buffers the reply and sends it broken. A block or a true failure goes through whole, and the fault waits."""
        limits = structs.replace(context.dependencies.limits, keep_alive_s=_NEVER_S)
        context = structs.replace(context, dependencies=structs.replace(context.dependencies, limits=limits))
        buffer = provider.BufferingClient(limits.max_body_bytes)
        responder = Responder(buffer, context)
        self._judged = judged = JudgedExchange(context, parsed, responder)
        try:
            await judged.run()
        except ExchangeError as error:
            await responder.send_error(error.response, judged.stream)
        self._failure = judged.complete(responder.snapshot(context)).failure
        if self._failure or buffer.aborted:
            return await buffer.pass_on(self._responder)
        self._fire(fault, how.silence_s)
        if how.ending != "rest":
            self._failure = _failure(fault)
        return await provider.break_reply(context, self._responder, buffer, how)

    def complete(self, exchange: Exchange) -> Exchange:
        """Marks what was injected, and tells the tracker how the exchange ended.

        From its first fault on, a conversation is recorded under the tracker's id, since the recording has no hints.
        """
        failure, conversation = exchange.failure or self._failure, self._tracked.conversation
        exchange = structs.replace(
            exchange,
            conversation_id=conversation.id if conversation.fired else exchange.conversation_id,
            tracked_conversation_id=conversation.id,
            injections=tuple(self._selector.injections),
            failure=_failure(self._disrupted) if self._disrupted and failure is CLIENT_LEFT else failure,
        )
        if self._judged:
            exchange = self._judged.complete(exchange)
        if any(self._rewritten):
            marks = zip(exchange.results, self._rewritten, strict=False)
            results = tuple(structs.replace(result, injected=injected) for result, injected in marks)
            exchange = structs.replace(exchange, results=results)
        if self._corrupting and exchange.attempts:
            exchange = self._corrupting.complete(exchange)
        if exchange.failure and exchange.failure.blame == "fault" and exchange.attempts:
            *earlier, last = exchange.attempts
            last = structs.replace(last, rulings=tuple(ruling.lost() for ruling in last.rulings))
            exchange = structs.replace(exchange, attempts=(*earlier, last))
        self._depart(exchange)
        return exchange

    def _depart(self, exchange: Exchange) -> None:
        kind = self._disrupted and self._disrupted.kind
        self._tracker.depart(
            self._tracked,
            exchange.started_at + exchange.duration_ms / 1000,
            linking.reply_mark(exchange, lambda: self._context.route.dialect.read_reply(exchange.reply)),
            exchange.handover.key if exchange.handover else None,
            sound=not (exchange.failure or any(attempt.injected for attempt in exchange.attempts)),
            wait_s=self._wait_s,
            too_long=isinstance(kind, ProviderKind) and kind.wants_shorter,
        )


def _failure(fault: Fault) -> Failure:
    return Failure("fault", fault.kind.name, f"injected: {fault.kind.summary}")
