"""A judged exchange with a scenario loaded. Without one, none of this runs."""

from contextlib import suppress

from msgspec import structs

from callgate.chaos.faults.interface import Break, Delay, ProviderKind, Refusal
from callgate.chaos.injector import FaultSelector, Injector
from callgate.chaos.scenario import Detail, Fault
from callgate.chaos.tracker import Visit
from callgate.core.errors import ExchangeError
from callgate.core.exchanges import Failure
from callgate.core.requests import Message
from callgate.dialects.interface import Dialect
from callgate.guard.policy import Policy
from callgate.pipeline.faults import provider
from callgate.pipeline.faults.model import CorruptingUpstream
from callgate.pipeline.judged import JudgedExchange
from callgate.pipeline.ledger import CLIENT_LEFT, Ledger
from callgate.pipeline.settings import Dependencies
from callgate.pipeline.threads import Threads

_NEVER_S = 1e6


class FaultedExchange(JudgedExchange):
    def __init__(
        self,
        ledger: Ledger,
        dialect: Dialect,
        policy: Policy,
        parts: Dependencies,
        threads: Threads,
        injector: Injector,
    ) -> None:
        super().__init__(ledger, dialect, policy, parts, threads)
        self._injector = injector
        self._visit: Visit | None = None
        self._corrupting: CorruptingUpstream | None = None
        self._rewritten: list[bool] = []  # parallel to the request's new results
        self._disrupted: Fault | None = None  # the last provider fault that fired
        self._wait_s = 0.0  # that the client was told to keep

    async def _answer(self, body: bytes) -> None:
        self._occasion = occasion = self._arrive()
        breaking: tuple[Fault, Break] | None = None
        for fault, disruption in occasion.disruptions():
            if isinstance(disruption, Refusal):
                return await self._refuse(fault, disruption)
            if isinstance(disruption, Delay):
                self._fire(fault, disruption.silence_s)
                await provider.keep_silent(self._ledger, disruption.silence_s)
            else:
                breaking = breaking or (fault, disruption)
        body = self._rewrite_results(body)
        if occasion.may_corrupt():
            self._corrupting = CorruptingUpstream(self._parts, self._dialect, occasion)
            self._parts = structs.replace(self._parts, upstream=self._corrupting)
        return await (self._answer_brokenly(body, *breaking) if breaking else super()._answer(body))

    def _arrive(self) -> FaultSelector:
        ledger, incoming = self._ledger, self._ledger.incoming
        self._visit = visit = self._injector.tracker.arrive(
            self._request, incoming.run or "", incoming.conversation_id, f"c-{ledger.id}", ledger.started_at
        )
        ledger.incoming = structs.replace(incoming, conversation_id=visit.conversation.id)
        return FaultSelector(self._injector, visit, self._request, self._policy.is_sensitive)

    def _fire(self, fault: Fault, silence_s: float, retry_after_s: float | None = None) -> None:
        note = f"{silence_s:g} s of silence" if silence_s else ""
        self._occasion.fire(fault, Detail(note=note, retry_after_s=retry_after_s))
        self._disrupted, self._wait_s = fault, retry_after_s or 0.0

    async def _refuse(self, fault: Fault, refusal: Refusal) -> None:
        self._fire(fault, refusal.silence_s, refusal.retry_after_s)
        self._ledger.failure = _failure(fault)
        await provider.refuse(self._ledger, self._dialect, refusal)

    def _rewrite_results(self, body: bytes) -> bytes:
        """Of a stateful turn's history only the end is in the body. The provider holds the rest as it was rewritten."""
        held = len(self._request.history) - len(self._own_request.history)
        rewrites = {one.place: rewrite for one, rewrite in self._occasion.rewrites() if one.place[0] >= held}
        if not rewrites:
            return body
        for is_error in {rewrite.is_error for rewrite in rewrites.values()}:
            texts = {
                (at - held, number): new.text for (at, number), new in rewrites.items() if new.is_error == is_error
            }
            body = self._dialect.replace_results(body, texts, is_error)
        self._rewritten = [one.place in rewrites for one in self._occasion.results if one.is_new]
        self._own_request = request = self._dialect.read_request(body)
        self._request = self._past.resumed(request) if request.parent else request
        return body

    async def _answer_brokenly(self, body: bytes, fault: Fault, breakage: Break) -> None:
        """Only a sound reply is broken: a block or a true failure goes through, and the fault waits for the next."""
        ledger, held = self._ledger, provider.HeldReply(self._parts.limits.max_body_bytes)
        self._parts = structs.replace(self._parts, limits=structs.replace(self._parts.limits, keep_alive_s=_NEVER_S))
        with ledger.diverted(held):
            try:
                await super()._answer(body)
            except ExchangeError as error:
                await self.fail(error.problem)
        if ledger.failure or held.aborted:
            return await held.pass_on(ledger)
        self._fire(fault, breakage.silence_s)
        if breakage.ending != "rest":
            ledger.failure = _failure(fault)
        return await provider.break_reply(ledger, self._dialect, held, breakage)

    def close(self) -> None:
        super().close()
        if self._visit:
            self._mark_injected()
            self._depart(self._visit)

    def _mark_injected(self) -> None:
        ledger = self._ledger
        ledger.injections = tuple(self._occasion.injections)
        if any(self._rewritten):
            marks = zip(ledger.outcomes, self._rewritten, strict=False)
            ledger.outcomes = tuple(structs.replace(outcome, injected=injected) for outcome, injected in marks)
        if self._disrupted and ledger.failure is CLIENT_LEFT:
            ledger.failure = _failure(self._disrupted)
        if not (self._corrupting and ledger.attempts):
            return
        true_reply = self._corrupting.true_reply
        # A reply that was read whole has no first token to time.
        first = structs.replace(ledger.attempts[0], first_token_ms=None)
        ledger.attempts[0] = first if true_reply is None else structs.replace(first, reply=true_reply, injected=True)
        own_mistakes = any(attempt.rulings for attempt in ledger.attempts[1:])
        if true_reply is not None and ledger.failure and ledger.failure.blame == "model" and not own_mistakes:
            ledger.failure = structs.replace(ledger.failure, blame="fault")

    def _depart(self, visit: Visit) -> None:
        ledger, tracker = self._ledger, self._injector.tracker
        with suppress(ExchangeError):
            reply = self._dialect.read_reply(ledger.sent())
            tracker.answered(
                visit, Message("assistant", reply.text, reply.calls), ledger.handover.key if ledger.handover else None
            )
        kind = self._disrupted and self._disrupted.kind
        tracker.depart(
            visit,
            self._parts.clock.now(),
            sound=not (ledger.failure or any(attempt.injected for attempt in ledger.attempts)),
            wait_s=self._wait_s,
            too_long=isinstance(kind, ProviderKind) and kind.wants_shorter,
        )


def _failure(fault: Fault) -> Failure:
    return Failure("fault", fault.kind.name, f"injected: {fault.kind.summary}")
