"""Cases from a recording: a sample of its turns, each to be sent again and held against the recorded reply."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from msgspec import Struct, structs

from callgate.bench.agreement import compare
from callgate.bench.cases import BenchCase, Fate, LocalisedCase, Resent, Score, Transcript
from callgate.core.calls import Call
from callgate.core.replies import Reply, Usage
from callgate.core.strictjson import encode
from callgate.core.verdicts import DELIVERED, Ruling
from callgate.dialects.portable import NotPortableError, PortableTurn
from callgate.guard.judge import judge
from callgate.guard.policy import Policy
from callgate.recording.loading import DamagedError
from callgate.recording.queries import Filter
from callgate.recording.queries.filters import condition
from callgate.recording.store import Store
from callgate.recording.turns import NOT_IN_FULL, RecordedTurn, UnusableExchangeError, turn_of

SUITE = "traffic"
LANGUAGE = "any"
# What an earlier `bench --from` added to the same recording.
_IS_RESENT = "(coalesce(e.run, '') like ? and e.conversation_id like ?)"
_FATES: dict[str, Fate] = {"block": "blocked", "reask": "reasked", "ask_user": "asked", "ask_operator": "asked"}


class RecordedReply(Struct, frozen=True):
    """How a sampled turn went when it was recorded."""

    model: str
    policy: str  # its name
    fate: Fate | None  # under the benchmark's policy; None if it made no call
    usage: Usage
    size_bytes: int  # of the request that is sent again
    cost_usd: float | None
    duration_ms: float


class Sample(Struct, frozen=True):
    """The turns that were drawn from a recording, as cases."""

    cases: list[BenchCase]
    recorded: dict[str, RecordedReply]  # by case
    population: int  # the turns that the filters match
    left_out: Counter[str]  # of those that were drawn, by reason


def without_reviews(policy: Policy) -> Policy:
    """The policy without its `review` rules: a reviewer is one more model to pay, and to show the traffic to."""
    entries = tuple(structs.replace(entry, review="") for entry in policy.entries)
    return structs.replace(policy, entries=entries, _tool_policies={})


def draw(store: Store, where: Filter, policy: Policy, *, size: int, seed: int, begun: Collection[str] = ()) -> Sample:
    """Takes turns in an order that only their ids and the seed decide, until `size` of them can be sent.

    The cases that are `begun` come first, so that new traffic and a later `--since` do not push them out.
    """
    test = condition(store, where)
    sql = (
        f"select e.id, e.seq, e.kept from exchanges e where e.dialect is not null and not {_IS_RESENT} and {test.text}"
    )
    rows = {row[0]: row for row in store.stream(sql, [f"{SUITE}-{LANGUAGE}-%", "b-%", *test.params])}
    for case in begun:
        rows.update((row[0], row) for row in store.rows("select id, seq, kept from exchanges where id = ?", [case]))
    order = sorted(rows, key=lambda one: (one not in begun, hashlib.sha256(f"{seed} {one}".encode()).digest()))
    sample = Sample([], {}, len(rows), Counter())
    for _, seq, kept in map(rows.__getitem__, order):
        if len(sample.cases) >= size:
            break
        try:
            if kept != "full":
                raise UnusableExchangeError(NOT_IN_FULL)
            for recorded in store.load_many([seq]):
                _add(sample, turn_of(store, recorded), policy)
        except (UnusableExchangeError, NotPortableError) as error:
            sample.left_out[str(error)] += 1
        except DamagedError:
            sample.left_out["damaged"] += 1
    return sample


def _add(sample: Sample, turn: RecordedTurn, policy: Policy) -> None:
    if turn.is_redacted:
        raise UnusableExchangeError(NOT_IN_FULL)
    exchange, shown = turn.exchange, turn.portable()
    request, first = shown.as_chat(), turn.attempts[0]
    # A blocked or invalid call is nothing to agree with.
    is_example = not turn.was_stopped and _fate(policy, turn, turn.calls)[0] in (None, "valid")
    localised = LocalisedCase(((),), (), partial(_score, policy, turn, shown, is_example), request=request)
    sample.cases.append(BenchCase(SUITE, exchange.id, 1, {LANGUAGE: localised}))
    sample.recorded[exchange.id] = RecordedReply(
        exchange.model,
        exchange.policy.name,
        _fate(policy, turn, [ruling.call for ruling in first.rulings if not ruling.call.choice])[0],
        first.usage,
        len(encode(request)),
        first.cost_usd,
        first.duration_ms,
    )


def _score(policy: Policy, turn: RecordedTurn, shown: PortableTurn, is_example: bool, transcript: Transcript) -> Score:
    made = [shown.as_recorded(call) for played in transcript for step in played.steps for call in step.calls]
    fate, problems = _fate(policy, turn, made)
    agreement, differences = compare(turn.calls, made, turn.request) if is_example else (None, ())
    reasons = [*(() if agreement == "reworded" else differences), *problems]
    if not (made or reasons or any(played.answer for played in transcript)):
        reasons = ["gave no answer"]
    resent = Resent(fate, problems, agreement, differences)
    return Score(not reasons, reasons[0] if reasons else "", expected=tuple(turn.calls), resent=resent)


def _fate(policy: Policy, turn: RecordedTurn, calls: Sequence[Call]) -> tuple[Fate | None, tuple[str, ...]]:
    """What the policy would have done with these calls at that moment, and why."""
    if not calls:
        return None, ()
    exchange, reply = turn.exchange, Reply(calls=tuple(calls))
    judgement = judge(
        policy, turn.request, reply, now=exchange.started_at, may_reask=True, headers=exchange.request.headers
    )
    problems = tuple(said for ruling in judgement.rulings for said in _problems(ruling))
    return _FATES.get(judgement.action, "repaired") if problems else "valid", problems


def _problems(ruling: Ruling) -> Iterator[str]:
    """A call's faults in words. Needing a yes is none, and neither is what the user has said yes to."""
    for finding in ruling.findings:
        counts = ruling.repaired if ruling.verdict in DELIVERED else finding.enforced or ruling.repaired
        if counts and finding.code != "approval_required":
            yield f"{ruling.call.full_name[:200]}: {finding.message} ({finding.code})"
