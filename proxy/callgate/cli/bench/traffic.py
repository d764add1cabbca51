"""`bench --from`: draws the sample, says what it will send and spend, asks, and reports."""

import hashlib
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import click
from msgspec import structs

from callgate.bench.plan import Plan, arm_name
from callgate.bench.results import Conditions, TrialKey
from callgate.bench.results_file import ResultsFile, make_folder
from callgate.bench.traffic import LANGUAGE, SUITE, RecordedReply, Sample, draw, without_reviews
from callgate.bench.traffic_tables import traffic_tables
from callgate.bench.trials import load_policies
from callgate.cli.bench.flags import Flags
from callgate.cli.bench.run import Benchmark, run_benchmarks
from callgate.cli.bench.screen import notify, show
from callgate.cli.log.filters import open_filtered, why_nothing
from callgate.cli.options import run_async
from callgate.core.errors import UserError
from callgate.core.formats import counted, dollars
from callgate.core.pricing import Prices
from callgate.core.replies import Usage
from callgate.recording import engines
from callgate.upstreams import addresses, check_upstream

_DEFAULT_TURNS = 100
_BYTES_A_TOKEN = 4  # for a turn whose provider counted none
_SHOWN_FAILURES = 10


def measure_traffic(flags: Flags, source: str) -> int:
    upstream, models = flags.endpoint()
    check_upstream(upstream)
    policies = {guard: without_reviews(policy) for guard, policy in load_policies(flags.policy).items()}
    with open_filtered(source, **flags.filters) as (store, where):
        # An age means another time at each run, so the times are no part of what a resumed run must repeat.
        chosen = repr((flags.seed, [pair for pair in structs.asdict(where).items() if _is_condition(*pair)]))
        conditions = Conditions(
            flags.call_format,
            flags.max_tokens,
            1,
            policies[True].stamp.id,
            hashlib.sha256(chosen.encode()).hexdigest()[:16],
        )
        plan = Plan(SUITE, LANGUAGE, (), models, flags.temperatures, flags.trials, (False,), conditions)
        earlier = ResultsFile.resume(flags.output, plan) if flags.resume else None
        begun = {key.case for key in earlier.results} if earlier else set()
        size = flags.limit or max(_DEFAULT_TURNS, len(begun))
        sample = draw(store, where, policies[True], size=size, seed=flags.seed, begun=begun)
        if not sample.population:
            raise UserError(why_nothing(store, where, "turns"))
        if not sample.cases:
            raise UserError(" ".join([f"{store.label}: no turn can be sent again.", *_left_out(sample)]))
        title = f"{len(sample.cases):,} of {counted(sample.population, 'turn')} from {store.label}, seed {flags.seed}"
    plan = structs.replace(plan, cases=sample.cases)
    if due := [key for key in plan.trial_keys() if not (earlier and earlier.is_done(key))]:
        for line in (f"Sample: {title}.", *_left_out(sample), *_intent(flags, upstream, sample, due)):
            notify(line)
        _confirm(flags)
        make_folder(flags.output)  # the recording goes there by default
    notes = [f"Recorded with {_named(Counter(each.model for each in sample.recorded.values()))}.", *_left_out(sample)]
    benchmark = Benchmark(
        plan,
        lambda _: title,
        notes,
        lambda results: traffic_tables(results, sample.recorded),
        _show_differences,
        is_private=True,
    )
    return run_async(run_benchmarks(flags, upstream, [benchmark], policies))


def _is_condition(name: str, value: object) -> bool:
    return bool(value) and name not in ("since", "until")


def _named(counts: Counter[str]) -> str:
    return ", ".join(name for name, _ in counts.most_common(3)) + " and others" * (len(counts) > 3)


def _left_out(sample: Sample) -> list[str]:
    return [f"Skipped {counted(count, 'turn')}: {why}." for why, count in sample.left_out.most_common()]


def _intent(flags: Flags, upstream: str, sample: Sample, due: Sequence[TrialKey]) -> Iterator[str]:
    yield f"To send to {addresses.describe(upstream)}: the turns' prompts and tool results. No tool is run."
    for model in sorted({key.model for key in due}):
        usages = [_expected(sample.recorded[key.case], flags.max_tokens) for key in due if key.model == model]
        costs = [Prices().cost_of(usage, model, at=time.time(), url=upstream) for usage in usages]
        read, written = sum(each.input_tokens for each in usages), sum(each.output_tokens for each in usages)
        cost = "cost unknown" if None in costs else f"about {dollars(sum(filter(None, costs)))}"
        yield f"  {model}: {counted(len(usages), 'request')}, about {read:,} tokens in and {written:,} out, {cost}"
    yield "The estimate takes the recorded token counts; a model that reasons at length costs more."
    yield f"The requests and replies are recorded in {engines.describe(flags.db)}."
    if not flags.policy and (own := {each.policy for each in sample.recorded.values()} - {"default", ""}):
        yield f"Validity is judged by the default policy. The traffic had {_named(Counter(own))}; --policy names it."


def _expected(recorded: RecordedReply, max_tokens: int | None) -> Usage:
    """With nothing cached, since another model has no cache of these prompts."""
    written = recorded.usage.output_tokens
    read = recorded.usage.input_tokens or recorded.size_bytes // _BYTES_A_TOKEN
    return Usage(read, min(written, max_tokens or written))


def _confirm(flags: Flags) -> None:
    if flags.yes:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise UserError("nothing was sent, since there is no terminal to ask on; add --yes to go ahead")
    click.confirm("Send them?", abort=True, err=True)


def _show_differences(results_file: ResultsFile) -> None:
    failed = sorted((each for each in results_file.results.values() if each.passed is False), key=lambda one: one.case)
    if not failed:
        return
    show()
    show("Turns that did not pass", "bold")
    for each in failed[:_SHOWN_FAILURES]:
        show(f"{each.case[:12]} {arm_name(each.key).removesuffix('-off')}", wrap=False)
        found = [*each.resent.differences[:3], *each.resent.problems[:3]] if each.resent else []
        for line in found or [each.reason]:
            show(f"    {line}", wrap=False)
    more = f"The results file has {len(failed) - _SHOWN_FAILURES:,} more. " * (len(failed) > _SHOWN_FAILURES)
    show(f"{more}`callgate log inspect ID` shows a recorded turn.", "dim")
