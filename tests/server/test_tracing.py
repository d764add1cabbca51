"""Spans, as a loopback collector reads them with OpenTelemetry's own protobuf types."""

import json
import sys

import psutil
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from callgate.core.errors import UserError
from callgate.server.tracing import trace_id_of, tracing_settings
from tests.support import wire
from tests.support.proxy import API_KEY, callgate, eventually
from tests.support.upstream import STALL, Scripted, ScriptedUpstream

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
CHAT = wire.PATHS["chat"]


@pytest.fixture
def collector():
    with ScriptedUpstream() as server:
        server.provider = None
        server.play(b"")
        yield server


def resources(collector):
    return [one for got in collector.received for one in ExportTraceServiceRequest.FromString(got.body).resource_spans]


def spans(collector):
    return [span for resource in resources(collector) for scope in resource.scope_spans for span in scope.spans]


def attributes(holder):
    def plain(value):
        held = getattr(value, value.WhichOneof("value"))
        return [plain(item) for item in held.values] if value.HasField("array_value") else held

    return {pair.key: plain(pair.value) for pair in holder.attributes}


def test_an_exchange_continues_the_trace_with_each_attempt_and_call_and_no_text(serve, upstream, collector, tmp_path):
    config = tmp_path / "callgate.yaml"
    config.write_text(f"agents: {{support: {{upstream: '{upstream.url}'}}}}")
    env = {"OTEL_SERVICE_NAME": "gate", "OTEL_EXPORTER_OTLP_HEADERS": "x-team=blue"}
    flags = ("--config", config, "--otlp-endpoint", collector.origin, "--log-format", "json", "--workers", 2)
    proxy = serve(None, *flags, env=env)
    for dialect in wire.DIALECTS:
        upstream.play(*(wire.reply(dialect, call, stream=True) for call in (wire.BAD, wire.GOOD)))
        request = wire.request(dialect, stream=True, prompt="A private matter")
        proxy.send(f"/agents/support{wire.PATHS[dialect]}", request, {"traceparent": f"00-{TRACE}-{PARENT}-01"})
    proxy.send(f"/agents/support{CHAT}", b"{", {"traceparent": f"00-{'1' * 32}-{PARENT}-00"})  # not sampled
    eventually(lambda: len(spans(collector)) >= 9)
    assert proxy.stop() == 0

    assert {(got.target, got.headers["x-team"]) for got in collector.received} == {("/v1/traces", "blue")}
    assert attributes(resources(collector)[0].resource)["service.name"] == "gate"
    found = spans(collector)
    assert [span.trace_id.hex() for span in found] == [TRACE] * 9
    exchanges = [span for span in found if span.parent_span_id.hex() == PARENT]
    assert [attributes(span)["gen_ai.agent.name"] for span in exchanges] == ["support"] * 3
    for exchange in exchanges:
        first, second = (span for span in found if span.parent_span_id == exchange.span_id)
        assert (first.name, first.kind, attributes(first)["gen_ai.request.model"]) == (
            "chat m",
            Span.SPAN_KIND_CLIENT,
            "m",
        )
        assert exchange.start_time_unix_nano < first.start_time_unix_nano < first.end_time_unix_nano
        assert first.end_time_unix_nano <= second.start_time_unix_nano < exchange.end_time_unix_nano
        rejected, allowed = (attributes(span.events[0]) for span in (first, second))
        assert (rejected["callgate.verdict"], rejected["callgate.findings"]) == ("reasked", ["invalid_enum"])
        assert (allowed["callgate.verdict"], allowed["gen_ai.tool.name"]) == ("allowed", "set_priority")
    sent = b"".join(got.body for got in collector.received)
    assert not any(word.encode() in sent for word in ("private", "urgent", API_KEY))

    assert proxy.rows("select count(*) from exchanges where trace_id = ?", TRACE) == [(3,)]
    assert [json.loads(line).get("trace_id") for line in proxy.log.splitlines()].count(TRACE) == 3
    for command in (("search", TRACE), ("ls", "--trace", TRACE)):
        assert callgate("log", *command, "--db", proxy.db).stdout.count("support") == 3


def test_text_is_sent_when_asked_for_and_then_redacted(serve, upstream, collector):
    policy = {"redact": [r"\w+@example\.org"], "tools": {"get_weather": {"deny": True}}, "max_reasks": 0}
    proxy = serve(upstream.url, "--otlp-endpoint", f"{collector.origin}/", "--otlp-content", policy=policy)
    upstream.play(wire.reply("chat", ("get_weather", {"city": "Oslo ann@example.org"})))
    proxy.send(CHAT, wire.request("chat", prompt=f"I am ann@example.org, with {API_KEY}"))
    exchange, attempt = eventually(lambda: spans(collector))
    assert (exchange.parent_span_id, exchange.status.code) == (b"", Status.STATUS_CODE_ERROR)
    assert attributes(resources(collector)[0].resource)["service.name"] == "callgate"
    assert eventually(lambda: proxy.rows("select trace_id from exchanges")) == [(exchange.trace_id.hex(),)]
    [message] = json.loads(attributes(attempt)["gen_ai.input.messages"])
    assert message["parts"][0]["content"].startswith("I am [redacted:")
    assert "Oslo [redacted:" in attributes(attempt.events[0])["gen_ai.tool.call.arguments"]
    assert not any(word.encode() in collector.received[0].body for word in ("ann@", API_KEY))

    proxy.policy_file.write_text("record: metadata")
    eventually(lambda: proxy.metric("policy_reloads_total", outcome="ok"))
    proxy.send(CHAT, wire.request("chat", prompt="Oslo"))
    eventually(lambda: len(spans(collector)) == 4)
    assert b"Oslo" not in collector.received[-1].body


def test_a_collector_that_fails_and_then_hangs_costs_only_its_spans(serve, upstream, collector):
    collector.play(Scripted([b"no"], status=400), Scripted([STALL]))
    proxy = serve(upstream.url, "--otlp-endpoint", collector.origin, env={"OTEL_EXPORTER_OTLP_TIMEOUT": "600"})
    upstream.play(wire.reply("chat", text="Hello."))
    for batches in (1, 2, 2):
        assert proxy.send(CHAT, wire.request("chat")).status == 200
        eventually(lambda batches=batches: len(collector.received) == batches)
    children = psutil.Process(proxy.process.pid).children()
    assert proxy.stop() == 0
    assert not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children)
    assert proxy.log.count("spans are not reaching") == 1
    assert proxy.rows("select count(*) from exchanges") == [(3,)]


@pytest.mark.parametrize("header", [None, "", "junk", f"00-{'0' * 32}-{PARENT}-01", f"ff-{TRACE}-{PARENT}-01"])
def test_a_missing_or_malformed_traceparent_starts_a_trace(header):
    assert len({trace_id_of(header), trace_id_of(header), TRACE}) == 3


def test_a_wrong_endpoint_and_a_missing_extra_are_named(monkeypatch):
    with pytest.raises(UserError, match="not a URL"):
        tracing_settings("localhost:4318", False)
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk", None)
    with pytest.raises(UserError, match=r"callgate\[otel\]"):
        tracing_settings("http://127.0.0.1:4318", False)
