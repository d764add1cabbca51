"""Answers a request for a model's reply: ask, judge, ask again if that can help, release, and deliver or block."""

from collections.abc import Sequence

from msgspec import Struct, structs

from callgate.core.calls import Call
from callgate.core.errors import ErrorResponse, ExchangeError, upstream_error
from callgate.core.exchanges import Attempt, Exchange, Failure, Handover, NewResult
from callgate.core.replies import Reply, Usage
from callgate.core.requests import Request
from callgate.core.reviews import Review
from callgate.core.threads import Thread
from callgate.core.verdicts import DELIVERED
from callgate.dialects.interface import AWAITS_ANSWER, NOT_RUN, Stream
from callgate.guard.history import new_results
from callgate.guard.judge import judge
from callgate.guard.judgement import Judgement, told_to_user
from callgate.pipeline.attempts import UpstreamAttempt
from callgate.pipeline.context import ExchangeContext
from callgate.pipeline.delivery import PlainDelivery, StreamDelivery
from callgate.pipeline.operators import HeldUpstream, OperatorWait, OtherReplyHeldError
from callgate.pipeline.release import RELEASE_STEPS, JudgedReply, Snapshot
from callgate.pipeline.responder import Responder, failure_of
from callgate.pipeline.reviews import ObservedReviews, Reviewing


class ParsedRequest(Struct, frozen=True):
    """A request's body, and what the dialect read in it."""

    body: bytes
    own: Request  # what the body holds
    whole: Request  # the same, with the past that the provider holds if the turn is stateful
    past: Thread = Thread()


class JudgedExchange:
    """Handles one exchange under its route's policy, enforced or observed."""

    def __init__(self, context: ExchangeContext, parsed: ParsedRequest, responder: Responder) -> None:
        self.observed_reviews: ObservedReviews | None = None
        self._context = context
        self._dialect = context.route.dialect
        self._policy = context.route.policy
        self._parsed = parsed
        self._responder = responder
        self._delivery = self._new_delivery()
        self._attempts: list[Attempt] = []
        self._results: tuple[NewResult, ...] = ()
        self._failure: Failure | None = None
        self._handover: Handover | None = None
        self._unchecked = context.unchecked
        queue = context.dependencies.queue
        self._operator = OperatorWait(context, queue) if queue and context.route.asks_operator else None
        self._held_from: int | None = None  # the place of the first attempt that a held reply has answered

    def _new_delivery(self) -> PlainDelivery:
        policy, request = self._policy, self._parsed.whole
        if not (request.stream and policy.mode == "enforce"):
            return PlainDelivery(self._responder, self._dialect)
        extracting = policy.leaked_calls == "extract" and bool(request.tools)
        return StreamDelivery(
            self._responder, self._dialect, extracting, self._context.dependencies.limits.keep_alive_s
        )

    @property
    def stream(self) -> Stream | None:
        return self._delivery.stream

    async def run(self) -> None:
        body = self._dialect.without_own_items(self._parsed.body)
        if body is not self._parsed.body and (said := await self._recall_own_text()):
            body = self._dialect.without_own_items(self._restore_own_text(said))
        parsed = self._parsed
        if parsed.past.handover:
            body = self._dialect.mend(body, parsed.past.handover)
        self._results = new_results(self._policy, parsed.whole)
        if self._policy.mode != "enforce":
            return await self._observe(body)
        try:
            if self._operator and await self._operator.find():
                self._use_held_reply()
            await self._enforce(body)
        except OtherReplyHeldError:
            self._delivery.reject()
            self._delivery.replaced.clear()
            self._use_held_reply()
            await self._enforce(body)
        finally:
            self._delivery.close()
        return None

    async def _enforce(self, body: bytes) -> None:
        if judged := await self._get_reply(body):
            judged = await self._release(await self._review(judged) if judged.judgement.reviews_due else judged)
            await self._answer(judged)

    async def _review(self, judged: JudgedReply) -> JudgedReply:
        """Asks for the reviews that can stop the reply, and judges it again with them."""
        context, clock, at = self._context, self._context.dependencies.clock, judged.attempt_number - 1
        held, reviewing = self._held_reviews(at), self._reviewing(judged)
        known = {(review.call, review.rule) for review in held}
        due = [(index, entry) for index, entry in judged.judgement.reviews_due if entry.enforced]
        before = clock.monotonic()
        try:
            await reviewing.ask([(index, entry) for index, entry in due if (index, entry.review_id) not in known])
        except BaseException:
            self._break_off(judged)
            raise
        finally:
            context.stopwatch.add_wait(clock.monotonic() - before)
            self._attempts[at] = structs.replace(self._attempts[at], reviews=tuple(reviewing.done))
        reviews = (*held, *reviewing.done)
        return self._rejudged(judged, self._judgement(judged.request, judged.reply, may_reask=False, reviews=reviews))

    def _held_reviews(self, at: int) -> Sequence[Review]:
        """What the reviewer said of a held reply. A retry neither pays for that again nor gets a second opinion."""
        held = self._operator and self._operator.held
        return held.attempts[at - self._held_from].reviews if held and self._held_from is not None else ()

    def _reviewing(self, judged: JudgedReply) -> Reviewing:
        dependencies, rulings = self._context.dependencies, judged.judgement.rulings
        return Reviewing(self._policy, judged.request, rulings, dependencies.reviewers, dependencies.clock.monotonic)

    def _leave_reviews_for_later(self, judged: JudgedReply) -> None:
        if due := judged.judgement.reviews_due:
            self.observed_reviews = ObservedReviews(self._reviewing(judged), due, judged.attempt_number)

    def _use_held_reply(self) -> None:
        """From now on the reply that waits for an operator answers in the upstream's place."""
        assert self._operator
        assert self._operator.held
        route = structs.replace(self._context.route, upstream=HeldUpstream(self._operator.held))
        self._context, self._held_from = structs.replace(self._context, route=route), len(self._attempts)

    async def _recall_own_text(self) -> str:
        """The text of the proxy's last message, if that is a question and the client sent back only a reference."""
        from callgate.guard.asking.question import read_question

        if not (key := self._dialect.own_text_key(self._parsed.body)):
            return ""
        turn = await self._context.route.threads.recall(key, self._dialect, whole=False)
        said = "".join(last.text for last in turn.messages[-1:] if last.role == "assistant" and not last.calls)
        return said if read_question(said) else ""

    def _restore_own_text(self, said: str) -> bytes:
        body, past = self._dialect.with_own_text(self._parsed.body, said), self._parsed.past
        own = self._dialect.read_request(body)
        self._parsed = ParsedRequest(body, own, past.resumed(own), past)
        return body

    def complete(self, exchange: Exchange) -> Exchange:
        attempts = self._attempts
        if (start := self._held_from) is not None:
            attempts = attempts[:start] + [structs.replace(one, usage=Usage(), held=True) for one in attempts[start:]]
        return structs.replace(
            exchange,
            attempts=tuple(attempts),
            failure=exchange.failure or self._failure,
            unchecked=self._unchecked,
            results=self._results,
            handover=self._handover,
        )

    def _snapshot(self) -> Exchange:
        return self.complete(self._responder.snapshot(self._context, status_if_none=200))

    def _judge(self, reply: Reply, may_reask: bool = False) -> JudgedReply:
        """Judges the last attempt's reply, and notes that on the attempt."""
        request = self._parsed.whole
        for each in (*self._delivery.replaced, reply):
            request = request.with_found(each.added_tools)
        return self._noted(JudgedReply(request, reply, self._judgement(request, reply, may_reask), len(self._attempts)))

    def _judgement(self, request: Request, reply: Reply, may_reask: bool, reviews: Sequence[Review] = ()) -> Judgement:
        now, headers = self._context.dependencies.clock.now(), self._context.request.http.headers
        return judge(self._policy, request, reply, now=now, may_reask=may_reask, headers=headers, reviews=reviews)

    def _noted(self, judged: JudgedReply) -> JudgedReply:
        reply, judgement, attempt = judged.reply, judged.judgement, self._attempts[judged.attempt_number - 1]
        self._attempts[judged.attempt_number - 1] = structs.replace(
            attempt,
            usage=reply.usage,
            model=reply.model,
            text=reply.text,
            rulings=judgement.rulings,
            findings=judgement.findings,
            failure=attempt.failure if reply.error is None else _reported(reply),
        )
        return judged

    def _rejudged(self, judged: JudgedReply, judgement: Judgement) -> JudgedReply:
        return judged if judgement is judged.judgement else self._noted(structs.replace(judged, judgement=judgement))

    def _withhold(self, judged: JudgedReply) -> None:
        self._rejudged(judged, judged.judgement.withheld())

    def _note_unreadable(self, error: ExchangeError) -> None:
        self._attempts[-1] = structs.replace(self._attempts[-1], failure=failure_of(error.response))

    async def _observe(self, body: bytes) -> None:
        attempt = UpstreamAttempt(self._context, 1, body)
        try:
            async with attempt:
                attempt.refuse_redirect()
                await attempt.pass_on(self._responder)
        finally:  # SDKs hang up on the last event, before the body has ended
            self._attempts.append(attempt.result)
            self._failure = self._judge_observed(attempt.result.reply) if attempt.succeeded else attempt.status_failure

    def _judge_observed(self, body: bytes) -> Failure | None:
        try:
            reply = self._dialect.read_reply(body)
        except ExchangeError as error:
            self._unchecked = True
            if not self._responder.ended:
                return None
            self._note_unreadable(error)
            return failure_of(error.response)
        self._responder.note_whole()
        judged = self._judge(reply)
        if reply.error is not None:
            return _reported(reply)
        self._leave_reviews_for_later(judged)
        self._hand_over(reply, list(reply.calls), reply)
        return None

    async def _get_reply(self, body: bytes) -> JudgedReply | None:
        """Asks until the guard wants no more re-asks. None if the upstream gave an error, which is passed on."""
        attempt, reply = await self._ask(body)
        if reply is None:
            self._failure = attempt.status_failure
            await self._responder.send(attempt.status, attempt.headers, attempt.result.reply)
            return None
        if reply.error is not None:
            await self._pass_on_error(reply)
            return None
        while True:
            made = len(self._attempts) - (self._held_from or 0)
            judged = self._judge(reply, self._parsed.whole.reaskable and made <= self._policy.max_reasks)
            judgement = judged.judgement
            if judgement.action != "reask":
                return judged
            rejected, reply = self._as_proposed(reply, judgement), None
            if self._dialect.can_reask(body, rejected):
                self._delivery.reject()
                body = self._dialect.reask(body, rejected, judgement.notes())
                reply = await self._ask_again(body)
            if reply is None:
                return self._rejudged(judged, self._judgement(judged.request, judged.reply, may_reask=False))
            self._delivery.replaced.append(rejected)

    async def _ask(self, body: bytes) -> tuple[UpstreamAttempt, Reply | None]:
        attempt = UpstreamAttempt(self._context, len(self._attempts) + 1, body)
        try:
            async with attempt:
                attempt.refuse_redirect()
                await (self._delivery.receive(attempt) if attempt.succeeded else attempt.read_all())
        finally:
            self._attempts.append(attempt.result)
        try:
            return attempt, self._delivery.reply(attempt) if attempt.succeeded else None
        except ExchangeError as error:
            self._note_unreadable(error)
            raise

    async def _ask_again(self, body: bytes) -> Reply | None:
        """None if the re-ask failed upstream or came back empty, so that the reply before it stands uncorrected."""
        try:
            _, reply = await self._ask(body)
        except ExchangeError:
            return None
        if reply and (reply.error is not None or not (reply.calls or reply.text.strip())):
            self._withhold(self._judge(reply))
            return None
        return reply

    async def _pass_on_error(self, reply: Reply) -> None:
        self._withhold(self._judge(reply))
        if not self._parsed.whole.stream and not all(call.has_run for call in reply.calls):
            raise upstream_error("reported_error", f"the upstream reported an error: {reply.error}")
        self._failure = _reported(reply)
        await self._delivery.deliver(reply)

    def _as_proposed(self, reply: Reply, judgement: Judgement) -> Reply:
        """The reply with the calls that were taken out of its text."""
        if judgement.text is None:
            return reply
        return self._dialect.revise(reply, [ruling.call for ruling in judgement.rulings], judgement.text)

    async def _release(self, judged: JudgedReply) -> JudgedReply:
        try:
            for step in (self._ask_operator, *RELEASE_STEPS):
                if judged.judgement.action in ("deliver", "ask_operator"):
                    judged = self._rejudged(judged, await step(self._context, judged, self._snapshot))
        except BaseException:
            self._break_off(judged)
            raise
        if self._operator:
            self._operator.leave(is_served=True)
        return judged

    async def _ask_operator(self, context: ExchangeContext, judged: JudgedReply, snapshot: Snapshot) -> Judgement:
        """A retry waits for the yes even if the policy would now let its calls pass, or two clients could get them."""
        judgement = judged.judgement
        if judgement.action != "ask_operator" and self._held_from is None:
            return judgement
        if not self._operator:
            return judgement.unanswerable("no operator can be asked")
        if not self._operator.is_retry:  # for the record that is made before the wait, which a kill would leave
            self._hand_over(judged.reply, [], is_final=False)
        return await self._operator.ask(judged.request, judgement, self._attempts, snapshot)

    def _break_off(self, judged: JudgedReply) -> None:
        """Notes that a release ended with no answer for the client, and that the provider still waits for results."""
        self._rejudged(judged, judged.judgement.unanswered())
        operator = self._operator
        if operator:
            operator.leave(is_served=False)
        if not (operator and operator.is_retry):  # the first try has said so
            self._hand_over(judged.reply, [], is_final=not (operator and operator.held))

    async def _answer(self, judged: JudgedReply) -> None:
        """Gives the client what the judgement's action calls for."""
        reply, judgement = judged.reply, judged.judgement
        if judgement.action == "ask_user":
            return await self._ask_user(judged)
        if judgement.action != "deliver":
            return await self._block(reply, judgement.block_error())
        calls = [ruling.final for ruling in judgement.rulings if ruling.verdict in DELIVERED]
        is_changed = judgement.text is not None or any(ruling.repaired for ruling in judgement.rulings)
        given = self._dialect.revise(reply, calls, judgement.text) if is_changed else reply
        self._hand_over(reply, calls, given)
        self._leave_reviews_for_later(judged)
        return await self._delivery.deliver(given)

    async def _ask_user(self, judged: JudgedReply) -> None:
        """Answers with a message that has no calls and ends with the question."""
        from callgate.guard.asking.lead_in import after_shown, with_question

        reply, judgement = judged.reply, judged.judgement
        self._delivery.reject()
        if shown := self._delivery.shown_text:
            text = after_shown(shown, judgement.question)
        else:
            text = with_question(reply.text if judgement.text is None else judgement.text, judgement.question)
        if text is None:
            judged = self._rejudged(
                judged, judgement.unanswerable("the model's text would hide a question to the user")
            )
            return await self._answer(judged)
        asking = self._dialect.revise(reply, [], text)
        self._hand_over(reply, [], asking, AWAITS_ANSWER)
        return await self._delivery.deliver(asking)

    async def _block(self, reply: Reply, error: ErrorResponse) -> None:
        self._delivery.reject()
        if self._policy.on_block == "error":
            self._hand_over(reply, [])
            raise ExchangeError(error)
        self._failure = failure_of(error)
        given = self._dialect.revise(reply, [], self._policy.block_message or told_to_user(error))
        self._hand_over(reply, [], given)
        await self._delivery.deliver(given)

    def _hand_over(
        self,
        reply: Reply,
        delivered: list[Call],
        given: Reply | None = None,
        note: str = NOT_RUN,
        *,
        is_final: bool = True,
    ) -> None:
        """Keeps what the next turn needs, if the provider will hold this one. `given` is what the client gets, if any.

        It is not final while a retry may get the held reply, perhaps from another replica.
        """
        context, request = self._context, self._parsed.own
        if not request.continuable:
            return
        if handover := self._dialect.hand_over(request, self._delivery.held_id(reply), reply, delivered, note):
            self._handover = handover
            size_bytes = len(context.request.http.body) + len(self._attempts[-1].reply)
            if is_final:
                # The user's next words answer the text that was shown, and never a question that was kept back.
                seen = structs.replace(reply, text=self._delivery.text_ending_on(given) if given else "")
                context.route.threads.remember(self._parsed.past, request, seen, delivered, handover, size_bytes)
            # A conversation's next turn may go to another replica, which could not tell that this one was missing.
            # Nor could it after a retry: it would find the first try.
            if handover.key == handover.parent or self._held_from is not None:
                self._responder.before_end(lambda: context.dependencies.recorder.commit(self._snapshot()))


def _reported(reply: Reply) -> Failure:
    return Failure("upstream", "reported_error", reply.error or "")
