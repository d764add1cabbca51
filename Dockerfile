# Debian, not Alpine: the CEL library has no musl wheel.
FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY proxy proxy
COPY policies policies
COPY scenarios scenarios
RUN python -m venv /opt/callgate \
    && /opt/callgate/bin/pip install --no-cache-dir -c constraints.txt ".[otel,postgres]"

FROM python:3.11-slim-bookworm
RUN groupadd --gid 10001 callgate \
    && useradd --uid 10001 --gid 10001 --no-create-home --no-log-init callgate \
    && install -d -o 10001 -g 10001 -m 0700 /data
COPY --from=build /opt/callgate /opt/callgate
ENV PATH=/opt/callgate/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    CALLGATE_HOST=0.0.0.0 \
    CALLGATE_DB=/data/callgate.db \
    CALLGATE_LOG_FORMAT=json
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8440
# It reads the port and TLS from the variables, so set those, not the flags.
HEALTHCHECK --interval=15s --timeout=5s --start-period=20s CMD ["python", "-c", "\
import http.client as http, os, ssl, sys; \
port = int(os.environ.get('CALLGATE_PORT') or 8440); \
tls = {'context': ssl._create_unverified_context()} if os.environ.get('CALLGATE_TLS_CERT') else {}; \
proxy = (http.HTTPSConnection if tls else http.HTTPConnection)('127.0.0.1', port, timeout=4, **tls); \
proxy.request('GET', '/healthz'); \
sys.exit(proxy.getresponse().status != 200)"]
ENTRYPOINT ["callgate"]
CMD ["serve"]
