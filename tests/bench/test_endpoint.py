import socket

import pytest

from tests.bench.models import RIGHT, answering, error, last, reply
from tests.support.upstream import HANG_UP, Scripted

KEY = "sk-0123456789abcdef"


def test_an_unreachable_endpoint_is_one_line_and_leaves_no_results(bench):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        done = bench.bare("--upstream", f"http://127.0.0.1:{reserved.getsockname()[1]}", "--model", "m", status=2)
    [line] = done.output.splitlines()
    assert line.endswith("connection refused (check --upstream)")
    assert not list(bench.folder.glob("bench-results/*"))


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (error(401, f"Incorrect: {KEY}"), "OPENAI_API_KEY"),
        (error(404, "The model `m` does not exist."), "check --model"),
        (error(400, "Model Not Exist"), "check --model"),
        (error(400, "'temperature' does not support 0 with this model"), "--temperatures default"),
        (Scripted([b"<html>Welcome</html>"]), "check --upstream"),
    ],
)
def test_a_wrong_setup_fails_on_the_first_answer(bench, upstream, monkeypatch, answer, advice):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    bench.write_suite(5)
    upstream.play(answer)
    [line] = bench("--concurrency", 1, status=2).output.splitlines()
    assert advice in line
    assert KEY not in line
    assert len(upstream.received) == 1


def test_passing_errors_are_retried_and_lasting_ones_stay_out_of_the_rate(bench, upstream, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    bench.write_suite(3, scoring="first_call")
    upstream.play(
        error(429, "Too many requests with this valid API key", **{"retry-after": "0.01"}),
        Scripted([b"{", HANG_UP]),
        reply(RIGHT),
        lambda received: error(500, f"boom {KEY}") if last(received)["content"] == "BenchCase 1" else reply(text="No."),
    )
    bench("--concurrency", 1, "--fail-under", 0.5)
    assert [(trial["passed"], trial["retries"]) for trial in bench.trials] == [(True, 2), (None, 3), (False, 0)]
    assert bench.cells("total") == ["50.0% (9-91) 1/2"]
    assert (bench.cells("endpoint errors"), bench.cells("model failures")) == (["1"], ["1"])
    assert KEY not in bench.file.read_text() + bench.summary + bench.done.output


def test_an_endpoint_that_stays_down_stops_the_benchmark_with_a_report(bench, upstream):
    bench.write_suite(30, scoring="first_call")
    upstream.play(reply(RIGHT), error(401))
    done = bench("--concurrency", 1, status=2)
    assert "stopped after 10 endpoint errors in a row" in done.stderr
    assert len(bench.trials) == 11
    assert "Incomplete: 29 of 30" in bench.summary


def test_an_unknown_second_model_is_found_on_the_first_case(bench, upstream):
    bench.write_suite(5)
    upstream.play(lambda sent: answering(reply(RIGHT))(sent) if sent.json()["model"] == "m" else error(404))
    assert "callgate: typo: HTTP 404" in bench("--model", "typo", "--concurrency", 1, status=2).stderr
    assert len(bench.trials) == 1


def test_many_cases_that_are_too_long_do_not_stop_the_rest(bench, upstream):
    bench.write_suite(14, scoring="first_call")
    upstream.play(reply(RIGHT), *[error(400, "the request exceeds the context size")] * 12, reply(RIGHT))
    bench("--concurrency", 1)
    assert [trial["passed"] for trial in bench.trials] == [True, *[None] * 12, True]


def test_scattered_errors_that_end_together_are_no_outage(bench, upstream, monkeypatch):
    monkeypatch.setattr("callgate.bench.endpoint._PAUSES_S", (1.0,))
    bench.write_suite(24, scoring="first_call")
    upstream.play(lambda sent: reply(RIGHT) if int(last(sent)["content"].split()[1]) % 2 else error(500))
    bench("--concurrency", 24)
    assert (bench.cells("total"), bench.cells("endpoint errors")) == (["100.0% (76-100) 12/12"], ["12"])


def test_a_reply_without_choices_is_the_endpoints_failure_and_an_empty_one_the_models(bench, upstream):
    bench.write_suite(2, scoring="first_call")
    upstream.play(reply(text=""), {"choices": []})
    bench("--concurrency", 1)
    assert [(trial["passed"], trial["retries"]) for trial in bench.trials] == [(False, 0), (None, 3)]
