"""The workloads are what the docs say, and the scripts' checks can fail."""

import gzip
import io
import json
import sys
import time

import pytest

from benchmarks import footprint, soak, streams, stress
from benchmarks.rig import replies, targets, unruly
from benchmarks.rig.load import WORKLOADS, Timing
from benchmarks.rig.processes import FailedError, cpu_s
from tests.support import wire

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the scripts read /proc")
REF, OTHER_REF = "ref-0123456789ab", "ref-ffffffffffab"


def test_the_small_request_is_3_kb_with_5_tools():
    body, _ = WORKLOADS["small"].speaker().ask()
    assert (round(len(body) / 1000), len(json.loads(body)["tools"])) == (3, 5)


def test_an_agent_sends_100_kb_and_40_messages_of_which_2_are_new():
    agent, seen, found = WORKLOADS["agent"].speaker(), set(), []
    for _ in range(11):
        body, ref = agent.ask()
        messages = {json.dumps(message) for message in json.loads(body)["messages"]}
        found.append((len(body), len(messages), len(messages - seen)))
        seen |= messages
        agent.hear(replies.check(replies.plain(ref), ref, stream=False))
    sizes, counts, new = zip(*found[1:], strict=True)
    assert sum(sizes) / 10 == pytest.approx(100_000, rel=0.03)
    assert (sum(counts) / 10, set(new), len(json.loads(body)["tools"])) == (40, {2}, 30)


def test_a_stream_passes_only_whole_and_for_its_own_request():
    events = replies.events(REF)
    assert len(events) == 220
    assert REF in replies.check(b"".join(events), REF, stream=True)["function"]["arguments"]
    without_a_token, without_the_call = events[:50] + events[51:], events[:197] + events[-3:]
    for damaged in (events[:-1], without_a_token, without_the_call, replies.events(OTHER_REF)):
        with pytest.raises(replies.WrongReplyError):
            replies.check(b"".join(damaged), REF, stream=True)


@pytest.mark.parametrize("body", [b"{}", replies.plain(OTHER_REF), replies.plain(REF).replace(b"high", b"low")])
def test_a_changed_plain_reply_fails(body):
    with pytest.raises(replies.WrongReplyError):
        replies.check(body, REF, stream=False)


def test_a_missing_row_fails_and_no_process_is_left(tmp_path):
    with targets.Callgate(tmp_path, targets.model(tmp_path)) as proxy:
        pids = proxy.pids()
        proxy.settle(0)
        with pytest.raises(FailedError, match="0 rows for 1 requests"):
            proxy.settle(1, wait_s=0)
    assert len(pids) == 2
    for pid in pids:
        with pytest.raises(FailedError, match="ended"):
            cpu_s(pid)


def test_the_cpu_clock_is_the_processs_own():
    before, found, after = time.process_time(), cpu_s(0), time.process_time()
    assert before <= found <= after


def test_the_gzip_bomb_is_valid_to_its_end(monkeypatch):
    monkeypatch.setattr(unruly, "BOMB_MIB", 3)
    assert gzip.GzipFile(fileobj=io.BytesIO(unruly.bomb.__wrapped__("gzip"))).read() == b" " * (3 << 20)


@pytest.mark.parametrize("dialect", wire.DIALECTS)
@pytest.mark.parametrize("kind", ["valid", "reasked", "blocked", "throttled"])
def test_the_soak_notices_a_bad_call_that_got_through(dialect, kind):
    assert not soak.is_right(kind, 200, wire.reply(dialect, wire.BAD, text=REF), REF)


def test_a_leak_is_not_flat_and_a_cache_that_has_filled_is():
    soak.check_flat("memory", soak.quarters([min(100 + n, 130) for n in range(100)]), 2)
    with pytest.raises(FailedError, match="memory grew"):
        soak.check_flat("memory", soak.quarters([100 + n / 10 for n in range(100)]), 2)


def test_quadratic_growth_is_not_linear():
    assert footprint.is_linear((1, 9, 110))
    assert not footprint.is_linear((1, 9, 900))


def test_streams_served_in_turn_were_not_concurrent():
    assert streams.overlap_s([Timing(0, 5, 0.1, 0), Timing(1, 5, 0.1, 0)]) > 0
    assert streams.overlap_s([Timing(0, 5, 0.1, 0), Timing(0, 10, 5.1, 0)]) < 0


def test_a_stress_case_fails_on_memory_or_a_stall():
    assert stress.verdict(growth_mb=100, wait_s=0.1) == "pass"
    assert stress.verdict(growth_mb=1000, wait_s=3) == "FAIL: memory, stall"


def test_the_guarded_workloads_policy_passes_the_scripted_call_and_stops_a_made_up_one(serve, upstream):
    workload = WORKLOADS["guarded"]
    body, ref = workload.speaker().ask()
    proxy = serve(upstream.url, policy=workload.policy)
    for ticket, status in ((ref, 200), (OTHER_REF, 422)):
        upstream.play(lambda _, ticket=ticket: json.loads(replies.plain(ticket)))
        assert proxy.send("/v1/chat/completions", body).status == status
