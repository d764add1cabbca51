import json

from tests.bench.models import INVALID, RIGHT, answering, error, last, reply


def test_both_ways_shows_gain_and_cost_and_asks_once_for_what_the_sides_share(bench, upstream):
    def model(received):
        prompt, is_reask = received.json()["messages"][0]["content"], last(received)["role"] == "tool"
        return {
            "BenchCase 0": reply(RIGHT),
            "BenchCase 1": reply(("set_priority", {"ticket": "7", "priority": "High"})),
            "BenchCase 2": reply(RIGHT if is_reask else INVALID),
            "BenchCase 3": reply(INVALID),
        }[prompt]

    bench.write_suite(4, scoring="first_call")
    upstream.play(model)
    bench("--guard", "both", "--fail-under", 0.75)
    assert len(upstream.received) == 4 + 1 + 2
    assert bench.cells("total") == ["25.0% (5-70) 1/4", "75.0% (30-95) 3/4"]
    assert bench.cells("gain, in points") == ["+50.0 (-17 to +83)"]
    assert bench.cells("false blocks") == ["0.0% (0-79) 0/1"]
    assert bench.cells("failures blocked") == ["33.3% (6-79) 1/3"]
    assert bench.cells("added tokens") == ["+360 (+75.0%)"]
    assert bench.cells("partial score") == ["0.800", "0.750"]
    assert [bench.cells(label) for label in ("calls repaired", "re-asks")] == [["0", "1"], ["0", "3"]]


def test_a_policy_that_stops_a_right_call_makes_a_false_block(bench, upstream):
    (bench.folder / "p.yaml").write_text(json.dumps({"on_block": "message", "tools": {"set_*": {"deny": True}}}))
    upstream.play(answering(reply(RIGHT)))
    bench("--guard", "both", "--policy", "p.yaml")
    off, on = bench.trials
    assert (off["passed"], on["passed"], on["ending"], on["actual_calls"]) == (True, False, "blocked", [])
    assert on["reason"].startswith("blocked (tool_denied)")
    assert bench.cells("false blocks") == ["100.0% (21-100) 1/1"]
    assert on["duration_ms"] >= off["replies"][0]["duration_ms"]


def test_a_block_that_stands_because_the_reask_failed_is_the_endpoints_error(bench, upstream):
    upstream.play(lambda received: error(503) if last(received)["role"] == "tool" else reply(INVALID))
    bench("--guard", "on", status=2)
    assert (bench.trials[0]["passed"], bench.trials[0]["ending"]) == (None, "endpoint_error")


def test_a_question_to_the_user_ends_a_trial_as_a_block_does(bench, upstream):
    (bench.folder / "p.yaml").write_text(json.dumps({"tools": {"set_*": {"always": "ask_user"}}}))
    upstream.play(answering(reply(RIGHT)))
    bench("--guard", "on", "--policy", "p.yaml")
    (trial,) = bench.trials
    assert (trial["passed"], trial["ending"], trial["actual_calls"]) == (False, "blocked", [])
    assert trial["reason"].startswith("asked the user (approval_required)")
