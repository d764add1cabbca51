"""An exchange in a dialect: ask, judge, ask again if that can help, and deliver or block."""

from msgspec import structs

from callgate.core import strictjson
from callgate.core.calls import Call
from callgate.core.errors import ErrorResponse, ExchangeError, client_error, upstream_error
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.core.verdicts import DELIVERED
from callgate.dialects.interface import Dialect
from callgate.guard.judge import judge
from callgate.guard.judgement import Judgement
from callgate.guard.outcomes import new_outcomes
from callgate.guard.policy import Policy
from callgate.pipeline import release
from callgate.pipeline.attempts import UpstreamAttempt, enter_failure, enter_judgement, reported
from callgate.pipeline.delivery import PlainDelivery, StreamDelivery
from callgate.pipeline.forwarded import forward, pass_side_door
from callgate.pipeline.ledger import Ledger, failure_of, refusal_of
from callgate.pipeline.settings import Dependencies
from callgate.pipeline.threads import Past, Threads

_NO_PAST = Past()


class JudgedExchange:
    def __init__(self, ledger: Ledger, dialect: Dialect, policy: Policy, parts: Dependencies, threads: Threads) -> None:
        self._ledger = ledger
        self._dialect = dialect
        self._policy = policy
        self._parts = parts
        self._threads = threads
        self._delivery = PlainDelivery(ledger, dialect)
        self._past = _NO_PAST

    async def play(self) -> None:
        ledger, body = self._ledger, self._ledger.incoming.http.body
        try:
            self._own_request = self._request = request = self._read(body)
        except ExchangeError:
            if self._policy.mode == "enforce":
                raise
            ledger.unchecked = True
            await forward(ledger, self._parts)
            return None
        ledger.model, ledger.streamed = request.model, request.stream
        if request.side_door:
            pass_side_door(ledger, self._policy, request.side_door)
        if request.parent:
            self._past = await self._threads.recall(request.parent, self._dialect)
            self._request = self._past.resumed(request)
        return await self._answer(body)

    async def _answer(self, body: bytes) -> None:
        """All that follows once the request is known. A scenario's faults go round this."""
        body = self._dialect.without_own_items(body)
        if self._past.handover:
            body = self._dialect.mend(body, self._past.handover)
        self._ledger.outcomes = new_outcomes(self._policy, self._request)
        return await (self._enforce(body) if self._policy.mode == "enforce" else self._observe(body))

    async def fail(self, problem: ErrorResponse) -> None:
        await self._delivery.fail(problem)

    def close(self) -> None:
        self._delivery.close()

    def _read(self, body: bytes) -> Request:
        if strictjson.too_deep(body, depth := self._parts.limits.max_json_depth):
            raise client_error("invalid_request", f"the request is nested more than {depth} levels deep")
        return self._dialect.read_request(body)

    def _judge(self, reply: Reply, may_reask: bool) -> Judgement:
        request = self._request
        if reply.added_tools:
            request = structs.replace(request, tools={**request.tools, **reply.added_tools})
        return judge(self._policy, request, reply, now=self._parts.clock.now(), may_reask=may_reask)

    async def _observe(self, body: bytes) -> None:
        ledger, asking = self._ledger, UpstreamAttempt(self._parts, self._ledger, body)
        try:
            async with asking:
                asking.refuse_redirect()
                ledger.failure = refusal_of(asking.status)
                await asking.pass_on()
        finally:  # SDKs hang up on the last event, before the body has ended
            if asking.succeeded:
                self._judge_observed(asking.body)

    def _judge_observed(self, body: bytes) -> None:
        ledger = self._ledger
        try:
            reply = self._dialect.read_reply(body)
        except ExchangeError as error:
            ledger.unchecked = True
            if ledger.ended:
                ledger.failure = failure_of(error.problem)
                enter_failure(ledger, ledger.failure)
            return
        ledger.complete = True
        enter_judgement(ledger, reply, self._judge(reply, may_reask=False))
        if reply.error is None:
            self._hand_over(reply, reply.id, list(reply.calls))
        else:
            ledger.failure = reported(reply)

    async def _enforce(self, body: bytes) -> None:
        ledger, policy, request = self._ledger, self._policy, self._request
        if request.stream:
            extracting = policy.leaked_calls == "extract" and bool(request.tools)
            self._delivery = StreamDelivery(ledger, self._dialect, extracting, self._parts.limits.keep_alive_s)
        asking, reply = await self._ask(body)
        if reply is None:
            ledger.failure = refusal_of(asking.status)
            return await ledger.send(asking.status, asking.headers, asking.body)
        if reply.error is not None:
            return await self._pass_on_error(reply)
        while True:
            number = len(ledger.attempts)
            judgement = self._judge(reply, may_reask=request.reaskable and number <= policy.max_reasks)
            enter_judgement(ledger, reply, judgement)
            if judgement.action != "reask":
                break
            self._delivery.reject()
            body = self._dialect.reask(body, self._as_proposed(reply, judgement), judgement.notes())
            if (again := await self._ask_again(body)) is None:
                judgement = judgement.blocked()
                break
            reply = again
        return await self._conclude(reply, judgement, number)

    async def _ask(self, body: bytes) -> tuple[UpstreamAttempt, Reply | None]:
        async with UpstreamAttempt(self._parts, self._ledger, body) as asking:
            asking.refuse_redirect()
            await (self._delivery.receive(asking) if asking.succeeded else asking.read_all())
        try:
            return asking, self._delivery.reply(asking) if asking.succeeded else None
        except ExchangeError as error:
            enter_failure(self._ledger, failure_of(error.problem))
            raise

    async def _ask_again(self, body: bytes) -> Reply | None:
        """None if the re-ask failed upstream or came back empty, which leaves the first block standing."""
        try:
            _, reply = await self._ask(body)
        except ExchangeError:
            return None
        if reply and (reply.error is not None or not (reply.calls or reply.text.strip())):
            enter_judgement(self._ledger, reply, self._judge(reply, may_reask=False).withheld())
            return None
        return reply

    async def _pass_on_error(self, reply: Reply) -> None:
        enter_judgement(self._ledger, reply, self._judge(reply, may_reask=False).withheld())
        if not self._request.stream and _to_run(reply):
            raise upstream_error("reported_error", f"the upstream reported an error: {reply.error}")
        self._ledger.failure = reported(reply)
        await self._delivery.deliver(reply)

    def _as_proposed(self, reply: Reply, judgement: Judgement) -> Reply:
        """With the calls that were taken out of its text."""
        if judgement.text is None:
            return reply
        return self._dialect.revise(reply, [ruling.call for ruling in judgement.rulings], judgement.text)

    async def _conclude(self, reply: Reply, judgement: Judgement, number: int) -> None:
        ledger = self._ledger
        if judgement.action == "deliver":
            try:
                judgement = await release.approved(judgement, ledger, self._parts)
                if judgement.action == "deliver":
                    judgement = await release.committed(judgement, ledger, self._parts)
            except BaseException:
                enter_judgement(ledger, reply, judgement.withheld(), number)
                self._hand_over(reply, self._delivery.held_id(reply), [])  # the provider waits for these calls' results
                raise
        if judgement.action == "deliver":
            return await self._deliver(reply, judgement)
        enter_judgement(ledger, reply, judgement, number)
        return await self._block(reply, judgement.problem())

    async def _deliver(self, reply: Reply, judgement: Judgement) -> None:
        calls = [ruling.final for ruling in judgement.rulings if ruling.verdict in DELIVERED]
        self._hand_over(reply, self._delivery.held_id(reply), calls)
        if judgement.text is not None or any(ruling.repaired for ruling in judgement.rulings):
            reply = self._dialect.revise(reply, calls, judgement.text)
        await self._delivery.deliver(reply)

    async def _block(self, reply: Reply, problem: ErrorResponse) -> None:
        self._delivery.reject()
        self._hand_over(reply, self._delivery.held_id(reply), [])
        if self._policy.on_block == "error":
            return await self._delivery.fail(problem)
        self._ledger.failure = failure_of(problem)
        return await self._delivery.deliver(
            self._dialect.revise(reply, [], self._policy.block_message or problem.message)
        )

    def _hand_over(self, reply: Reply, held_id: str, delivered: list[Call]) -> None:
        ledger, request = self._ledger, self._own_request
        if request.continuable and (handover := self._dialect.hand_over(request, held_id, reply, delivered)):
            ledger.handover = handover
            size_bytes = len(ledger.incoming.http.body) + len(ledger.attempts[-1].reply)
            self._threads.remember(self._past, request, reply, delivered, handover, size_bytes)


def _to_run(reply: Reply) -> bool:
    return any(call.kind != "hosted" for call in reply.calls)
