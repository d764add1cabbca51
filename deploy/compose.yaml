# callgate, Prometheus and Grafana, each published on loopback only:
#   CALLGATE_UPSTREAM=https://api.openai.com/v1 docker compose -f deploy/compose.yaml up --build
# For several agents, edit config/callgate.yaml, put their tokens and keys in agents.env beside this file, and:
#   CALLGATE_CONFIG=/etc/callgate/callgate.yaml docker compose -f deploy/compose.yaml up --build
name: callgate

services:
  callgate:
    build: ..
    environment:
      CALLGATE_UPSTREAM: ${CALLGATE_UPSTREAM:-}   # your agent's old base URL, or mock
      CALLGATE_POLICY: ${CALLGATE_POLICY:-}   # a bundled name, or /policies/FILE.yaml
      CALLGATE_CONFIG: ${CALLGATE_CONFIG:-}
      CALLGATE_OTLP_ENDPOINT: ${CALLGATE_OTLP_ENDPOINT:-}
      CALLGATE_METRICS_PORT: "9440"
      CALLGATE_KEEP: 30d
    env_file: [{path: agents.env, required: false}]
    ports: ["127.0.0.1:8440:8440"]
    volumes:
      - recording:/data
      - ../policies:/policies:ro
      - ./config:/etc/callgate:ro
    stop_grace_period: 30s   # 10 s for streams, then the recording drains
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"   # as a viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/callgate.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  recording:
  prometheus:
