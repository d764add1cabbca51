"""Whatever happens to a recording, its figures are those of a full count."""

import random
import shutil
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import astuple, replace

from benchmarks.scale import FullCount
from callgate.core.exchanges import NewResult
from callgate.core.statistics import SortedRuns, percentile
from callgate.recording import queries, rollups
from callgate.recording.engines import connect
from callgate.recording.queries import Filter
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.recording.queries import mixed
from tests.recording.queries.mixed import START
from tests.recording.samples import exchange, files_of
from tests.support import wire
from tests.support.proxy import eventually


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(rollups, "BLOCK", 32)
    monkeypatch.setattr(rollups, "SPAN", 2)


def figures(store, where):
    costs = [queries.list_costs(store, by, where) for by in ("agent", "run", "day")]
    zones = [queries.overview(store, where, buckets=12, zone=ZoneInfo(name)) for name in ("UTC", "Asia/Kathmandu")]
    return zones, costs, queries.unpriced_models(store, where), [set(each) for each in astuple(queries.names(store))]


def assert_as_a_full_count(database, *filters):
    with open_store(database) as store, FullCount(connect(database, "read")) as uncached:
        for where in filters or [Filter()]:
            assert figures(store, where) == figures(uncached, where), where


def rolled_up(database):
    with open_store(database) as store:
        return sorted(store.rollup_heads())


@pytest.mark.parametrize("pause_s", [0.3, 4000])
def test_filters_and_times_that_cut_blocks(database, pause_s):
    made = mixed.traffic(130, pause_s=pause_s)
    write_all(database, made)
    assert rolled_up(database) == [-2, -1, 0, 1, 2, 3]
    chance, starts = random.Random(pause_s), sorted(one.started_at for one in made)
    others = [{}, {"agent": "support"}, {"model": ("large", "")}, {"tool": "pay"}, {"run": "a"}, {"code": "wrong_type"}]
    cut = [
        Filter(since=chance.choice(starts[:40]), until=chance.choice([None, *starts[90::20]]), **other)
        for other in others
    ]
    assert_as_a_full_count(database, Filter(), *cut)


def test_a_summary_reads_the_rollups_and_a_changed_definition_reads_none(database, monkeypatch):
    write_all(database, mixed.traffic(70))
    with open_store(database, write=True) as store:
        before = queries.summarise(store).calls
        store.rows("delete from call_rows where seq < 64")
        assert queries.summarise(store).calls == before
        monkeypatch.setattr(rollups, "_digest", lambda: "other")
        assert queries.summarise(store).calls.calls < before.calls / 2
    write_all(database, [])
    assert rolled_up(database) == [-1, 0, 1]


def test_late_changes_and_prunes(database):
    made, chance = mixed.traffic(100), random.Random(1)
    write_all(database, made)
    final = [replace(mixed.one(chance, one.id, one.started_at), duration_ms=1000.0) for one in made[5::20]]
    write_all(database, final)
    with open_store(database, write=True) as store:
        faulted = next(one for one in made[:5] + made[6:25] if one.injections)
        store.set_outcome(faulted.id, 0, "retried")
        assert "retried" in [one.outcome for one in queries.summarise(store).faults]
        assert_as_a_full_count(database)
        for which in ({"conversation_id": "talk-3"}, {"before": START + 40 * 60}, {"agent": "support"}):
            assert store.prune(**which).exchanges
            assert_as_a_full_count(database)
    assert rolled_up(database) == [-1, 1, 2]


def test_a_prune_leaves_no_invented_value_in_a_rollup(tmp_path):
    write_all(db := str(tmp_path / "callgate.db"), mixed.traffic(70))
    with open_store(db, write=True) as store:
        assert store.value("select count(*) from rollups where instr(data, ?)", ["срочно".encode()])
        theirs = store.rows(
            "select conversation_id from exchanges join finding_rows using (seq) where value like '%ср%'"
        )
        store.prune(conversation_id=tuple(one for (one,) in theirs))
    assert "срочно".encode() not in files_of(db)


def test_a_rollup_that_a_change_overtakes_is_not_stored(database, monkeypatch):
    made, count = mixed.traffic(40), rollups._parts

    def overtaken(engine, block):
        parts = count(engine, block)
        with closing(connect(database, "write")) as other, other.writing(wait_s=5):
            other.rows("update exchanges set model = 'late' where seq = 3")
            rollups.forget(other, [3])
        return parts

    monkeypatch.setattr(rollups, "_parts", overtaken)
    write_all(database, made)
    assert not rolled_up(database)
    assert_as_a_full_count(database)


def test_replicas_share_the_work(database):
    def replica(seed):
        made = mixed.traffic(40, seed)
        for start in range(0, 40, 10):
            write_all(database, [*made[start : start + 10], replace(made[0], duration_ms=1000.0 + start)])

    write_all(database, [])
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(replica, range(3)))
    assert_as_a_full_count(database)
    write_all(database, [])
    assert rolled_up(database) == [-1, 0, 1, 2]


def test_an_older_recording_has_the_same_figures_before_and_after_its_upgrade(tmp_path, monkeypatch):
    monkeypatch.setattr(rollups, "BLOCK", 3)
    db = str(shutil.copy(Path(__file__).parents[1] / "released_demo.db", tmp_path))
    with open_store(db) as store:
        before = figures(store, Filter())
        assert (queries.summarise(store).traffic.exchanges, store.rollup_heads()) == (7, {})
    write_all(db, [])
    assert rolled_up(db) == [-1, 0, 1]
    with open_store(db) as store:
        assert figures(store, Filter()) == before


def test_a_running_proxy_makes_rollups_at_its_start_and_as_blocks_fill(serve, upstream, database, monkeypatch):
    def skip_to(seq):
        with open_store(database, write=True) as store:
            store.rows("update recording set last_seq = ?", [seq])

    monkeypatch.undo()
    write_all(database, mixed.traffic(5))
    skip_to(rollups.BLOCK)
    proxy = serve(upstream.url, db=database)
    eventually(lambda: rolled_up(database) == [0])
    skip_to(rollups.BLOCK * 5 // 2)
    upstream.play(wire.reply("chat", text="Hello."))
    proxy.send(wire.PATHS["chat"], wire.request("chat"))
    eventually(lambda: rolled_up(database) == [0, 1])
    assert_as_a_full_count(database)


def test_percentiles_of_sorted_runs_are_exact():
    chance = random.Random(0)
    for sizes in ([], [1], [0, 3, 2], [5000, 1, 700], [40] * 200):
        for draw in (chance.random, lambda: chance.randrange(4)):
            runs = [array("d", sorted(draw() for _ in range(size))) for size in sizes]
            merged = sorted(value for run in runs for value in run)
            for share in (0, 0.5, 0.95, 0.99, 1):
                assert SortedRuns(runs).percentile(share) == percentile(merged, share)


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kathmandu"])
def test_days_begin_at_local_midnight_through_a_change_of_the_clocks(tmp_path, zone):
    start, zone = datetime.fromisoformat("2026-10-28T03:00Z").timestamp(), ZoneInfo(zone)
    times = [start + n * 5000 for n in range(140)]
    write_all(db := str(tmp_path / "days.db"), [exchange(started_at=at) for at in times])
    with open_store(db) as store:
        points = queries.series(store, buckets=10, zone=zone).points
    assert {datetime.fromtimestamp(point.at, zone).strftime("%H:%M") for point in points} == {"00:00"}
    assert [point.exchanges for point in points] == [sum(one.at <= at < one.until for at in times) for one in points]
    assert sum(point.exchanges for point in points) == len(times)


@pytest.mark.parametrize("start", [70, 144])
def test_a_tool_that_starts_failing_gets_its_start_and_a_steady_one_its_first_failure(database, start):
    def results(n):
        return NewResult("pay", "a", n >= start or n == 9), NewResult("look_up", "b", n % 7 == 3)

    write_all(database, [exchange(started_at=START + n, results=results(n)) for n in range(150)])
    with open_store(database) as store:
        pay, look_up = queries.summarise(store).failing_tools
    assert (pay.tool, pay.since, pay.before.hits, pay.after.value) == ("pay", START + start, 1, 1.0)
    assert (look_up.since, look_up.after) == (START + 3, None)
