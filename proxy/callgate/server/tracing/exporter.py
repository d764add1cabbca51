"""The process that turns batches of exchanges into spans and posts them. It reports in lines on standard output."""

import logging
import os
import signal
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

import msgspec
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult

from callgate.core.exchanges import Trial
from callgate.recording import wire
from callgate.server.tracing import READY, SENT, TracingSettings
from callgate.server.tracing.spans import SpanMaker

_BATCH = msgspec.msgpack.Decoder(list[tuple[bytes, bytes]])


class _Reporter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


class _OnlyResource(Resource):
    """The SDK groups spans by their resource, and its own hash writes the resource as JSON for each span."""

    def __hash__(self) -> int:
        return 0


def _say(text: str) -> None:
    with suppress(OSError):
        os.write(1, " ".join(text.split())[:300].encode(errors="replace") + b"\n")


def main() -> None:
    """Runs until its input ends."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager signals all processes, and more is yet to come
    source = sys.stdin.buffer
    settings = msgspec.json.decode(source.readline(), type=TracingSettings)
    logging.basicConfig(handlers=[logging.NullHandler()])  # the SDK quotes a malformed header, with its secret
    try:
        exporter = OTLPSpanExporter(settings.url)
        maker = SpanMaker(_resource(), TracerProvider(shutdown_on_exit=False).sampler, settings.with_content)
    except (OSError, ValueError) as error:
        return _say(f"check the OTEL_ variables: {error}")
    logging.getLogger("opentelemetry").addHandler(_Reporter(logging.WARNING))
    _say(READY)
    while len(head := source.read(wire.LENGTH.size)) == wire.LENGTH.size:
        try:
            spans: list[ReadableSpan] = []
            for data, body in _BATCH.decode(source.read(*wire.LENGTH.unpack(head))):
                if not isinstance(entry := wire.read_record(wire.WireRecord(data, body)), Trial):
                    spans += maker.spans_of(entry.expanded())
            if spans and exporter.export(spans) is SpanExportResult.SUCCESS:
                _say(SENT)
        except Exception as error:  # its words may quote an exchange
            _say(f"a batch failed with {type(error).__name__}")
    return None


def _resource() -> Resource:
    """The standard variables come first."""
    given, ours = Resource.create(), {}
    if str(given.attributes["service.name"]).startswith("unknown_service"):
        ours["service.name"] = "callgate"
    with suppress(PackageNotFoundError):
        ours["service.version"] = str(given.attributes.get("service.version") or version("callgate"))
    return _OnlyResource({**given.attributes, **ours}, given.schema_url)
