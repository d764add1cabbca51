global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: callgate   # the CallgateDown alert looks for this name
    static_configs:
      - targets: ["callgate:9440"]   # --metrics-port; without that flag, the proxy's own port
