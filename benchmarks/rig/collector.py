"""An OTLP collector that only counts. A GET answers with the number of exchanges whose spans it has had."""

import sys

from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span


def main(port: int) -> None:
    exchanges = 0

    async def take(request: web.Request) -> web.Response:
        nonlocal exchanges
        for resource in ExportTraceServiceRequest.FromString(await request.read()).resource_spans:
            exchanges += sum(span.kind == Span.SPAN_KIND_SERVER for one in resource.scope_spans for span in one.spans)
        return web.Response(content_type="application/x-protobuf")

    async def tell(_: web.Request) -> web.Response:
        return web.Response(text=str(exchanges))

    app = web.Application(client_max_size=4 << 20)
    app.add_routes([web.post("/v1/traces", take), web.get("/", tell)])
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None)


if __name__ == "__main__":
    main(int(sys.argv[1]))
