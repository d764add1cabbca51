"""Where `callgate policy test` gets its reviews: from the reviewer with `--review`, or else from the recording."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import median

from callgate.core.errors import UserError
from callgate.core.formats import counted, elapsed
from callgate.core.requests import Request
from callgate.core.reviews import Review
from callgate.core.text import printable
from callgate.guard.judgement import Judgement
from callgate.guard.policy import Policy
from callgate.pipeline.reviews import Reviewing
from callgate.upstreams.model_client import HttpReviewers

_MAX_FIRST_ERRORS = 3  # a wrong address or key would otherwise cost a timeout for every call


class RecordedReviews:
    """Lets what the reviewer once said stand, and counts the calls of which it has said nothing."""

    def __init__(self) -> None:
        self._counts: Counter[bool] = Counter()

    def get(self, request: Request, judgement: Judgement, recorded: Sequence[Review]) -> Sequence[Review]:
        known = {(review.call, review.rule) for review in recorded}
        self._counts.update((index, entry.review_id) in known for index, entry in judgement.reviews_due)
        return recorded

    def notes(self) -> Iterator[str]:
        for is_known, fate in ((True, "taken from the recording"), (False, "left out")):
            if self._counts[is_known]:
                yield f"{counted(self._counts[is_known], 'review')} {fate}; --review asks the reviewer."


class LiveReviews:
    """Asks the reviewer about one reply at a time, and adds up what that took."""

    def __init__(self, policy: Policy, runner: asyncio.Runner, reviewers: HttpReviewers) -> None:
        self._policy = policy
        self._runner = runner
        self._reviewers = reviewers
        self._made: list[Review] = []

    def get(self, request: Request, judgement: Judgement, recorded: Sequence[Review]) -> Sequence[Review]:
        reviewing = Reviewing(self._policy, request, judgement.rulings, self._reviewers, time.perf_counter)
        self._runner.run(reviewing.ask(judgement.reviews_due))
        self._made += reviewing.done
        if len(self._made) >= _MAX_FIRST_ERRORS and all(review.outcome == "error" for review in self._made):
            raise UserError(f"the reviewer gave no answer in {len(self._made)} tries: {self._made[-1].reason}")
        return reviewing.done

    def notes(self) -> Iterator[str]:
        if not (made := self._made):
            yield "No call was put to the reviewer."
            return
        outcomes = Counter(review.outcome for review in made)
        said = f"{outcomes['passed']:,} passed, {outcomes['failed']:,} failed"
        unclear = f"{outcomes['unreadable']:,} unreadable, {counted(outcomes['error'], 'error')}"
        yield printable(f"{counted(len(made), 'review')} by {made[0].model}: {said}, {unclear}.")
        read, written = (sum(each.usage.input_tokens for each in made), sum(each.usage.output_tokens for each in made))
        times = [review.duration_ms for review in made]
        yield f"{read:,} tokens in, {written:,} out; median {elapsed(median(times))}, longest {elapsed(max(times))}."


@contextmanager
def review_source(policy: Policy, *, is_live: bool) -> Iterator[RecordedReviews | LiveReviews]:
    if not is_live:
        yield RecordedReviews()
        return
    if not any(entry.review for entry in policy.entries):
        raise UserError("--review has nothing to ask, since no entry of the policy has a `review`")
    with asyncio.Runner() as runner:
        reviewers = HttpReviewers()
        try:
            yield LiveReviews(policy, runner, reviewers)
        finally:
            runner.run(reviewers.close())
