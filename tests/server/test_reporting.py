"""Metrics and log lines."""

import json

from tests.support import wire
from tests.support.proxy import eventually
from tests.support.upstream import Scripted
from tests.support.wire import BAD, GOOD

CHAT = wire.PATHS["chat"]


def test_every_attempt_call_finding_and_result_is_counted(serve, upstream):
    proxy = serve(upstream.url, policy={"tools": {"transfer": {"sensitive": True}}})
    called = wire.document("chat", wire.WEATHER)["choices"][0]["message"]
    failed = {"role": "tool", "tool_call_id": called["tool_calls"][0]["id"], "content": "Error: no route"}
    streams = [wire.reply("chat", call, stream=True) for call in (BAD, GOOD)]
    upstream.play(*streams, wire.reply("chat", ("transfer", {"amount": 900})), Scripted([b"{}"], 500))
    proxy.send(CHAT, wire.request("chat", stream=True))
    proxy.send(CHAT, wire.request("chat", messages=[called, failed]))
    proxy.send(CHAT, wire.request("chat"))
    eventually(lambda: proxy.metric("exchanges_total") == 3)
    assert [proxy.metric("exchanges_total", blame=blame, model="m") for blame in ("none", "model", "upstream")] == [
        1,
        1,
        1,
    ]
    assert [proxy.metric("tool_calls_total", tool="set_priority", verdict=v) for v in ("reasked", "allowed")] == [1, 1]
    assert proxy.metric("findings_total", code="invalid_enum", tool="set_priority") == 1
    assert proxy.metric("reasks_total") == proxy.metric("reasks_total", outcome="fixed") == 1
    assert proxy.metric("sensitive_blocks_total", tool="transfer") == 1
    assert proxy.metric("tool_results_total", tool="get_weather", outcome="failed") == 1
    assert proxy.metric("tokens_total", direction="input") == 300
    counts = [proxy.metric(f"{name}_seconds_count") for name in ("upstream", "first_token", "overhead")]
    assert counts == [4, 2, 3]
    assert proxy.metric("recording_up") == 1


def test_invented_names_cannot_grow_the_metrics_or_crowd_out_real_ones(serve, upstream):
    proxy = serve(upstream.url, policy={"max_reasks": 0})
    upstream.play(wire.reply("chat", *[(f"invented_{n}", {}) for n in range(400)]), wire.reply("chat", GOOD))
    for number in range(80):
        proxy.send(CHAT, wire.request("chat", model=f'model "{number}"\n\ud83d'))
    exposition = proxy.send("/metrics").body.decode()
    assert "invented_" not in exposition
    assert exposition.count("callgate_upstream_seconds_count") == 51
    assert proxy.metric("tool_calls_total", tool="set_priority") >= 78


def test_the_terminal_gets_one_line_an_exchange_with_nothing_that_it_would_obey(serve, upstream):
    proxy = serve(upstream.url)
    upstream.play(wire.reply("chat", BAD), wire.reply("chat", GOOD))
    answer = proxy.send(CHAT, wire.request("chat", model="m\x1b[2J\nfake"))
    proxy.stop()
    line = proxy.log.splitlines()[-1]
    assert line.endswith(r"chat m\x1b[2J\nfake  set_priority reasked (invalid_enum), set_priority allowed")
    assert answer.headers["x-callgate-exchange"][:10] in line


def test_json_logs_are_json_on_every_line_and_hold_no_arguments(serve, upstream):
    proxy = serve(upstream.url, env={"CALLGATE_LOG_FORMAT": "json"})
    upstream.play(wire.reply("chat", BAD))
    proxy.send(CHAT, wire.request("chat"))
    proxy.stop()
    *notices, line = map(json.loads, proxy.log.splitlines())
    assert {notice["event"] for notice in notices} == {"notice"}
    assert (line["status"], line["attempts"], line["error"]) == (422, 3, {"blame": "model", "code": "invalid_enum"})
    assert line["calls"][-1] == {"attempt": 3, "tool": "set_priority", "verdict": "blocked", "codes": ["invalid_enum"]}
    assert "urgent" not in proxy.log


def test_arguments_that_a_model_wrote_into_a_name_stay_out_of_the_log(serve, upstream):
    proxy = serve(upstream.url)
    upstream.play(wire.reply("chat", ('get_weather(city="Oslo")', {})))
    proxy.send(wire.PATHS["chat"], wire.request("chat"))
    proxy.stop()
    assert "get_weather… blocked" in proxy.log
    assert "Oslo" not in proxy.log
