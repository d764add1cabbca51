"""Puts the calls that have a `review` rule to the policy's reviewer."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from callgate.core.errors import ExchangeError, UserError
from callgate.core.exchanges import Exchange
from callgate.core.requests import Request
from callgate.core.reviews import Review
from callgate.core.verdicts import Ruling
from callgate.guard.checks.review import findings_of
from callgate.guard.judgement import DueReview
from callgate.guard.policy import Policy
from callgate.guard.ruling import with_advice
from callgate.pipeline.ports import Reviewers

# Of one reply. They are all asked at once, so that a reply waits for one timeout at most.
_MAX_REVIEWS = 64

log = logging.getLogger("callgate")


class Reviewing:
    """The reviews of one reply. `done` has each as it ends, so that one which was paid for outlives a cancellation."""

    def __init__(
        self,
        policy: Policy,
        request: Request,
        rulings: Sequence[Ruling],
        reviewers: Reviewers | None,
        monotonic: Callable[[], float],
    ) -> None:
        self.done: list[Review] = []
        self._policy = policy
        self._request = request
        self._rulings = rulings
        self._reviewers = reviewers
        self._monotonic = monotonic

    async def ask(self, due: Sequence[DueReview]) -> None:
        """Gives each an outcome, whatever becomes of the reviewer."""
        from callgate.guard.reviewing import conversation

        if len(due) > _MAX_REVIEWS:
            self.skip(due, f"the reply needs {len(due):,} reviews, and the limit is {_MAX_REVIEWS}")
        elif due:
            events = conversation(self._policy, self._request)
            await asyncio.gather(*(self._ask(each, events) for each in due))
            self.done.sort(key=lambda review: (review.call, review.rule))

    def skip(self, due: Sequence[DueReview], why: str) -> None:
        self.done += (self._unasked(each, why) for each in due)

    async def _ask(self, due: DueReview, events: str) -> None:
        from callgate.guard.reviewing import BRIEF, MAX_PROMPT_CHARS, prompt, read_answer

        (index, entry), reviewer, start = due, self._policy.reviewer, self._monotonic()
        text = prompt(events, entry.review, self._rulings, index)
        if not (reviewer and self._reviewers):
            return self.done.append(self._unasked(due, "none can be asked here"))
        if len(text) > MAX_PROMPT_CHARS:
            why = f"the conversation and the call come to more than {MAX_PROMPT_CHARS:,} characters"
            return self.done.append(self._unasked(due, why))
        try:
            said = await self._reviewers.ask(
                reviewer.url, reviewer.model, reviewer.key_env, reviewer.timeout_s, BRIEF, text
            )
        except (ExchangeError, UserError) as error:
            review = self._unasked(due, str(error).removeprefix("callgate: ").replace("the upstream", "its server"))
        else:
            outcome, reason = read_answer(said.text)
            review = Review(index, entry.review_id, reviewer.model, outcome, reason, said.usage, url=reviewer.url)
        return self.done.append(replace(review, duration_ms=(self._monotonic() - start) * 1000))

    def _unasked(self, due: DueReview, why: str) -> Review:
        (index, entry), reviewer = due, self._policy.reviewer
        return Review(index, entry.review_id, reviewer.model if reviewer else "", "error", why)


class ObservedReviews:
    """Reviews that can stop nothing. They are made after the client has its reply, and added to the record."""

    def __init__(self, reviewing: Reviewing, due: Sequence[DueReview], attempt_number: int) -> None:
        self._reviewing = reviewing
        self._due = due
        self._at = attempt_number - 1

    async def ask(self) -> None:
        try:
            await self._reviewing.ask(self._due)
        except Exception:
            log.exception("a review that is only observed failed")

    def skipped(self, exchange: Exchange) -> Exchange:
        self._reviewing.skip(self._due, "too many reviews were waiting for it already")
        return self.added_to(exchange)

    def added_to(self, exchange: Exchange) -> Exchange:
        attempts, reviews = list(exchange.attempts), self._reviewing.done
        attempt, entries = attempts[self._at], {entry.review_id: entry for _, entry in self._due}
        rulings = list(attempt.rulings)
        for review in reviews:
            rulings[review.call] = with_advice(rulings[review.call], findings_of(entries[review.rule], review))
        attempts[self._at] = replace(attempt, rulings=tuple(rulings), reviews=(*attempt.reviews, *reviews))
        return replace(exchange, attempts=tuple(attempts))
