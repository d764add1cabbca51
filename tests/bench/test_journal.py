import os
import random
import signal
import subprocess

import pytest

from callgate.bench.plan import Plan
from callgate.bench.results import Conditions, TrialResult
from callgate.bench.results_file import ResultsFile
from callgate.core.errors import UserError
from tests.bench.models import RIGHT, error, last, reply
from tests.support.proxy import CALLGATE, eventually
from tests.support.upstream import STALL, Scripted

PLAN = Plan("desk", "en", (), ["m"], [0.0], 1, [False], Conditions("auto", None, 16, "p"))


def written(folder, count):
    journal = ResultsFile.start(folder, PLAN)
    for number in range(count):
        same = {"suite": "desk", "level": 1, "language": "en", "model": "m", "temperature": 0.0, "trial": 1}
        same |= {"guard": False, "passed": False, "ending": "finished", "run": "r", "conversation_id": "c"}
        journal.add(TrialResult(case=f"c{number}", reason="нет\u2028\ud800", conditions=PLAN.conditions, **same))
    return journal


def test_ctrl_c_keeps_what_is_done_and_resume_plays_only_the_rest(bench, upstream):
    bench.write_suite(5, scoring="first_call")
    upstream.play(reply(RIGHT), error(400), reply(RIGHT), Scripted([STALL]))
    command = [*CALLGATE, "bench", *bench.flags, "--suite", "desk.yaml", "--concurrency", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as process:
        try:
            eventually(lambda: len(upstream.received) == 4)
        finally:
            os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=30)
    assert (process.returncode, b"Traceback" in errors) == (130, False)
    assert [trial["passed"] for trial in bench.trials] == [True, None, True]
    assert bench.rows("select count(*) from trials") == [(3,)]
    assert "Incomplete: 3 of 5" in bench.summary

    with bench.file.open("ab") as file:
        file.write(b'{"version":1,"suite":"de')
    upstream.play(reply(RIGHT))
    bench("--resume")
    assert sorted(last(sent)["content"] for sent in upstream.received) == ["BenchCase 1", "BenchCase 3", "BenchCase 4"]
    assert [trial["passed"] for trial in bench.trials] == [True] * 5
    assert bench.rows("select count(*), sum(passed), count(distinct run) from trials") == [(5, 5, 1)]


def test_the_guard_can_be_added_to_finished_results_without_asking_again(bench, upstream):
    bench.write_suite(2, scoring="first_call")
    upstream.play(reply(RIGHT))
    assert "starting afresh" in bench("--resume").stderr
    bench("--resume", "--guard", "both")
    assert (len(bench.trials), len(upstream.received)) == (4, 2)
    assert "was made with no --max-tokens" in bench("--resume", "--max-tokens", 9, status=2).stderr


def test_a_file_cut_anywhere_resumes_with_its_whole_lines(tmp_path):
    journal = written(tmp_path, 4)
    data, rng = journal.path.read_bytes(), random.Random(1)
    for size in rng.sample(range(data.index(b"\n"), len(data)), 60):
        journal.path.write_bytes(data[:size])
        whole = data[: size + 1].count(b"\n")
        assert list(ResultsFile.resume(tmp_path, PLAN).results.values()) == list(journal.results.values())[:whole]
        assert len(journal.path.read_text(encoding="utf-8").splitlines()) == whole


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_an_editor_resumes(tmp_path, encoding):
    journal = written(tmp_path, 2)
    journal.path.write_bytes(journal.path.read_text(encoding="utf-8").replace("\n", "\r\n\r\n").encode(encoding))
    assert ResultsFile.resume(tmp_path, PLAN).results == journal.results


@pytest.mark.parametrize(("line", "complaint"), [(b"oops", "not a trial's result"), (b'{"version":2}', "newer")])
def test_damage_before_the_last_line_is_refused_and_nothing_is_lost(tmp_path, line, complaint):
    path = written(tmp_path, 2).path
    path.write_bytes(damaged := line + b"\n" + path.read_bytes())
    with pytest.raises(UserError, match=f"jsonl:1: .*{complaint}"):
        ResultsFile.resume(tmp_path, PLAN)
    assert path.read_bytes() == damaged


def test_benchmarks_started_in_the_same_second_get_their_own_files(tmp_path):
    assert len({ResultsFile.start(tmp_path, PLAN).path for _ in range(3)}) == 3
