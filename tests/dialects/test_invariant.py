import asyncio
import random

from tests.support import fuzzing, wire
from tests.support.in_process import policy_from


def test_whatever_an_upstream_sends_an_sdk_reads_only_calls_that_passed(tmp_path):
    endings = asyncio.run(fuzzing.run(policy_from(tmp_path, fuzzing.POLICY), range(600)))
    assert min(endings[ending] for ending in ("calls", "text", "model", "upstream")) > 20, endings


def test_without_the_proxy_the_same_bytes_do_give_an_sdk_forbidden_calls():
    rng = random.Random(0)
    for dialect in wire.DIALECTS:
        read = [fuzzing.readable_calls(dialect, fuzzing.mangled(rng, dialect, True), True) for _ in range(30)]
        assert any(name == "transfer" for calls in read for name, _ in calls)
