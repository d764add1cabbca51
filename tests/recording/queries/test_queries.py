import time
from collections import Counter
from contextlib import ExitStack

import pytest

from benchmarks import synthetic
from callgate.core.exchanges import Failure, NewResult, PolicyStamp
from callgate.core.statistics import percentile
from callgate.core.verdicts import Ruling
from callgate.recording import queries
from callgate.recording.queries import Filter, listing
from callgate.recording.queries.timeline import timeline
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.recording.queries.story import BAD, GOOD, START, URGENT, benchmark, story
from tests.recording.samples import exchange, talk


@pytest.fixture
def filled(database):
    with ExitStack() as stack:

        def fill(*entries):
            write_all(database, entries)
            return stack.enter_context(open_store(database))

        yield fill


@pytest.fixture
def store(filled):
    return filled(*story())


def ids(store, **where):
    return [row.id for row in queries.list_exchanges(store, Filter(**where)).rows]


def counts(rate):
    return rate.hits, rate.total


def test_each_filter_chooses_its_exchanges_and_the_summary_counts_the_same(store):
    for where, expected in [
        ({"model": "small"}, ["blocked", "dropped"]),
        ({"tool": "get_weather"}, ["blocked", "weather"]),
        ({"verdict": "reasked"}, ["dropped", "mended"]),
        ({"code": "wrong_type"}, ["blocked", "repaired"]),
        ({"code": "http_429"}, ["throttled"]),
        ({"code": "latency"}, ["fault-latency"]),
        ({"tool": "get_weather", "verdict": "blocked"}, []),
        ({"tool": "get_weather", "code": "invalid_enum"}, []),
        ({"verdict": "withheld", "code": "wrong_type"}, ["blocked"]),
        ({"since": START + 60, "until": START + 180}, ["sorry", "throttled"]),
        ({"conversation_id": "talk", "failed": True}, ["throttled"]),
        ({"failed": True, "model": "m", "until": START + 480}, ["repaired", "mended", "throttled"]),
        ({"failed_results": True, "tool": "get_weather"}, ["fault-tool_error", "throttled"]),
        ({"faulted": True, "verdict": "blocked"}, ["fault-invented_enum"]),
        ({"text": "退款", "run": "chaos"}, []),
        ({"text": "退款"}, ["mended"]),
        ({"run": "' or 1=1 -- {} ? \ud800\0"}, []),
    ]:
        assert ids(store, **where) == expected, where
        assert queries.summarise(store, Filter(**where)).traffic.exchanges == len(expected), where
        assert sum(point.exchanges for point in queries.series(store, Filter(**where)).points) == len(expected), where


def test_pages_cross_windows_without_a_gap_or_a_repeat(store, monkeypatch):
    monkeypatch.setattr(listing, "_FIRST_WINDOW", 1)
    seen, before = [], None
    while page := queries.list_exchanges(store, limit=4, before=before):
        seen += [row.id for row in page.rows]
        if (before := page.older) is None:
            break
    assert seen == [one.id for one in story()][::-1]
    assert [seq for batch in queries.seqs_after(store, Filter(), 2) for seq in batch] == list(range(3, 14))


def test_the_summary_counts_each_fate_as_the_manual_says(store):
    found = queries.summarise(store)
    calls = found.calls
    assert calls.verdicts == {"allowed": 2, "reasked": 2, "withheld": 2, "blocked": 1, "repaired": 1, "unchecked": 1}
    assert counts(calls.first_valid) == (2, 7)
    assert counts(calls.delivered_valid) == (3, 5)
    assert calls.delivered_chain == pytest.approx(0.6**6)
    assert (counts(calls.repairs), counts(calls.reasks), calls.reask_tokens) == ((1, 5), (1, 2), 220)
    assert counts(calls.failed_results) == (1, 1)
    assert (counts(found.traffic.errors), counts(found.traffic.blocked)) == ((1, 13), (1, 13))
    assert found.codes == {"invalid_enum": 3, "wrong_type": 2}
    assert [(one.value, one.count) for one in found.invented] == [('"urgent"', 3)]
    worst = found.findings[0]
    assert (worst.tool, worst.model, worst.first_at, worst.last_at) == (
        "set_priority",
        "small",
        START + 300,
        START + 360,
    )
    assert [(one.model, counts(one.calls.first_valid)) for one in found.models] == [("m", (1, 3)), ("small", (1, 4))]
    assert [one.tool for one in queries.worst_tools(store)] == ["set_priority", "get_weather"]


def test_a_tools_summary_has_its_own_calls_and_results_alone(store):
    found = queries.summarise(store, Filter(tool="get_weather"))
    assert (counts(found.calls.first_valid), counts(found.calls.failed_results)) == ((2, 2), (1, 1))
    assert not found.findings


def test_injected_faults_count_against_nobody(store):
    found = queries.summarise(store, Filter(run="chaos"))
    assert len(found.faults) == found.traffic.exchanges == 5
    assert not any([found.findings, found.invented, found.errors, found.tools, found.calls.calls])
    assert found.traffic.errors.hits == found.traffic.blocked.hits == 0
    assert found.traffic.latency.p99_ms is None
    points = queries.series(store, Filter(run="chaos")).points
    assert not any(point.errors or point.blocked or point.first_valid.total or point.mean_ms for point in points)


def test_a_series_has_no_gaps_and_adds_up_to_the_summary(store):
    found, whole = queries.series(store, buckets=30), queries.summarise(store)
    assert found.step_s == 30
    assert [point.exchanges for point in found.points] == [1, 0] * 12 + [1]
    assert found.points[0].at <= START < found.points[1].at
    for name in ("first_valid", "delivered_valid"):
        parts = [counts(getattr(point, name)) for point in found.points]
        assert tuple(map(sum, zip(*parts, strict=True))) == counts(getattr(whole.calls, name))


def test_a_point_counts_what_a_filter_on_its_time_lists(filled):
    parts = (0, 0.0001, 0.4999, 0.5, 0.9994, 0.9996, 0.999999)
    store = filled(*(exchange(started_at=int(START) + second + part) for second in range(3) for part in parts))
    found = queries.series(store)
    listed = [len(ids(store, since=point.at, until=point.at + found.step_s)) for point in found.points]
    assert [point.exchanges for point in found.points] == listed == [len(parts)] * 3


def test_an_empty_recording_has_empty_answers(filled):
    store = filled()
    assert queries.summarise(store).first_at is None
    assert not any([ids(store), queries.series(store).points, queries.list_runs(store), queries.names(store).runs])
    assert not queries.compare(store, Filter(), store, Filter()).differences


def test_the_figures_are_those_of_the_exchanges_written(filled):
    made = list(synthetic.exchanges(900))
    store = filled(*made)
    whole = queries.summarise(store)
    first = [ruling.verdict for one in made for attempt in one.attempts[:1] for ruling in attempt.rulings]
    assert counts(whole.calls.first_valid) == (first.count("allowed"), len(first))
    assert whole.traffic.input_tokens == sum(attempt.usage.input_tokens for one in made for attempt in one.attempts)
    assert {one.model: one.traffic.exchanges for one in whole.models} == Counter(one.model for one in made)
    assert whole.traffic.latency.p95_ms == percentile(sorted(one.duration_ms for one in made if not one.failure), 0.95)


def test_a_timeline_shows_each_message_once(store):
    asked, throttled, again = timeline(store, "talk").steps
    assert [message.role for message in asked.messages] == ["system", "user"]
    assert [result.text for message in throttled.messages for result in message.results] == ["Error: no such station"]
    assert "slow down" in throttled.attempts[0].error_body
    assert (again.repeats, again.messages, again.attempts[0].text) == (True, (), "Не удалось узнать.")


def test_a_timeline_tells_results_apart_that_share_an_id(filled):
    def called(*names):
        calls = [{"id": "call_0", "function": {"name": name, "arguments": "{}"}} for name in names]
        results = [{"role": "tool", "tool_call_id": "call_0", "content": f"from {name}"} for name in names]
        return [{"role": "assistant", "tool_calls": calls}, *results]

    history = [{"role": "user", "content": "Go."}, *called("old"), *called("look", "pay")]
    recorded = (NewResult("look", "call_0", False), NewResult("pay", "call_0", True, injected=True))
    [step] = timeline(filled(exchange(history, conversation_id="x", results=recorded)), "x").steps
    shown = [(one.text, one.tool, one.injected is not None) for one in step.entries if one.kind == "result"]
    assert shown == [("from old", "old", False), ("from look", "look", False), ("from pay", "pay", True)]


def test_a_long_timeline_is_cut_around_the_exchange_asked_for(filled):
    made = list(talk(12, words=8, conversation_id="long"))
    found = timeline(filled(*made), "long", around=made[7].id, limit=4)
    assert [step.exchange.id for step in found.steps] == [one.id for one in made[4:8]]
    assert (found.earlier, found.later, len(found.steps[0].messages)) == (4, 4, 1)


def test_a_timeline_has_faults_outcomes_and_survives_missing_bodies(filled, database):
    bare = exchange("secret", calls=[GOOD], conversation_id="x", policy=PolicyStamp("d", "p", record="metadata"))
    store = filled(*story(), bare, exchange(b"not json", conversation_id="x"))
    with open_store(database, write=True) as writer:
        writer.set_outcome("fault-timeout", 0, "retried", ["sorry"], "it tried again")
    [fault] = timeline(store, "c-fault-timeout").steps[0].exchange.faults
    assert (fault.kind, fault.outcome, fault.evidence) == ("timeout", "retried", ("sorry",))
    assert [(step.messages, step.repeats) for step in timeline(store, "x").steps] == [((), False)] * 2


def test_search_marks_the_words_that_it_found(store):
    for text, expected in {
        "ПОГОДА в москве": ("weather", "user", "погода в Москве"),
        "退款": ("mended", "user", "退款"),
        "москва": ("weather", "call", "Москва"),
        "stat* error": ("throttled", "result", "Error"),
        "slow": ("throttled", "error", "slow"),
    }.items():
        hit = queries.search(store, text).hits[-1]
        assert (hit.exchange.id, hit.snippet.source, hit.snippet.match) == expected
    assert not queries.search(store, '" OR ( *').hits


def test_ids_are_found_by_prefix_and_a_whole_id_wins(filled):
    store = filled(*(exchange(name, id=name) for name in ("ab", "abc", "abd", "a%")))
    assert [match.id for match in queries.find(store, "a")] == ["a%", "ab", "abc", "abd"]
    assert [match.id for match in queries.find(store, "ab")] == ["ab"]
    assert [(match.kind, match.id) for match in queries.find(store, "c-a%")] == [("conversation", "c-a%")]


def calling(run, good, bad):
    rulings = [GOOD] * good + [Ruling(BAD, "flagged", (URGENT,))] * bad
    return [exchange(f"{run} {n}", calls=[ruling], run=run, started_at=time.time()) for n, ruling in enumerate(rulings)]


def test_only_a_large_difference_is_beyond_noise(filled):
    store = filled(*calling("a", 38, 2), *calling("alike", 36, 4), *calling("worse", 20, 20))
    assert not any(
        one.better for one in queries.compare(store, Filter(run="a"), store, Filter(run="alike")).differences
    )
    found = queries.compare(store, Filter(run="a"), store, Filter(run="worse")).differences
    real = [(one.measure, one.part, one.better) for one in found if one.beyond_noise]
    assert real == [("first_valid", "", "a"), ("delivered_valid", "", "a"), ("first_valid", "set_priority", "a")]


def test_benchmark_trials_are_filtered_counted_and_compared(filled):
    old = benchmark("old", {"l1-a": [True, True], "l3-b": [True, True]})
    store = filled(*old, *benchmark("new", {"l1-a": [True, None], "l3-b": [False, True]}))
    assert ids(store, failed=True, level=3) == ["new-l3-b-1-last"]
    assert ids(store, run="old", case="l1-a", trial=2) == ["old-l1-a-2-last", "old-l1-a-2-first"]
    trials = queries.summarise(store, Filter(run="new")).trials
    assert (counts(trials.passed), trials.errors, counts(trials.levels[3])) == ((2, 3), 1, (1, 2))
    assert [one.case for one in queries.compare(store, Filter(run="old"), store, Filter(run="new")).cases] == ["l3-b"]
    assert [(one.run, counts(one.passed)) for one in queries.list_runs(store)] == [("new", (2, 3)), ("old", (4, 4))]


def test_a_listed_error_has_the_upstreams_words_unless_its_bodies_are_damaged(database):
    failed = {"status": 429, "failure": Failure("upstream", "http_429", ""), "reply": b'{"error": "No\\nquota."}'}
    write_all(database, [exchange(**failed), exchange(**failed)])
    with open_store(database, write=True) as store:
        store.rows("update documents set data = ? where seq = 1", [b"junk"])
        assert [row.error.message for row in queries.list_exchanges(store).rows] == ["No quota.", ""]
