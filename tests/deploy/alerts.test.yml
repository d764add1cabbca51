# For `promtool test rules`. Each case reads ALERTS, so that an alert which should stay quiet is noticed too.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a proxy that stops answering
    interval: 1m
    input_series:
      - {series: 'up{job="callgate", instance="a"}', values: 1x5 0 1x5 0x9}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, agent, model, tool) (ALERTS{alertstate="firing"})', eval_time: 8m, exp_samples: []}
      - {expr: *firing, eval_time: 16m, exp_samples: [{labels: '{alertname="CallgateDown"}', value: 1}]}

  - name: a proxy that is not scraped at all
    interval: 1m
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="CallgateDown"}', value: 1}]}

  - name: an outage of the recording, and the end of it
    interval: 1m
    input_series:
      - &up {series: 'up{job="callgate", instance="a"}', values: 1x400}
      - {series: 'callgate_recording_up{instance="a"}', values: 1x4 0x4 1x30}
      - {series: 'callgate_records_lost_total{instance="a"}', values: 0x4 10+10x4 50x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="CallgateRecordingDown"}', value: 1}
          - {labels: '{alertname="CallgateRecordsLost"}', value: 1}
      - {expr: *firing, eval_time: 25m, exp_samples: []}

  - name: one sensitive block, even if it is the tool's first call; a restart or a gap in scraping is none
    interval: 1m
    input_series:
      - *up
      - {series: 'callgate_sensitive_blocks_total{tool="refund"}', values: 0x19 1x20 0x20}
      - {series: 'callgate_sensitive_blocks_total{tool="transfer"}', values: _x20 1x12 _x12 1x20}
      - {series: 'callgate_sensitive_blocks_total{tool="close"}', values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - expr: *firing
        eval_time: 22m
        exp_samples:
          - {labels: '{alertname="CallgateSensitiveCallBlocked", tool="refund"}', value: 1}
          - {labels: '{alertname="CallgateSensitiveCallBlocked", tool="transfer"}', value: 1}
      - {expr: *firing, eval_time: 50m, exp_samples: []}

  - name: validity drops for one tool, while another was always poor and a third is rarely called
    interval: 1m
    input_series:
      - *up
      - {series: 'callgate_tool_calls_total{model="m", tool="drops", verdict="allowed"}', values: 0+10x180 1806+6x60}
      - {series: 'callgate_tool_calls_total{model="m", tool="drops", verdict="reasked"}', values: _x181 4+4x60}
      - {series: 'callgate_tool_calls_total{model="m", tool="poor", verdict="allowed"}', values: 0+7x240}
      - {series: 'callgate_tool_calls_total{model="m", tool="poor", verdict="repaired"}', values: 0+3x240}
      - {series: 'callgate_tool_calls_total{model="m", tool="rare", verdict="blocked"}', values: 0x180 1+1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 180m, exp_samples: []}
    alert_rule_test:
      - alertname: CallgateValidityDropped
        eval_time: 210m
        exp_alerts:
          - exp_labels: {severity: warning, model: m, tool: drops}
            exp_annotations:
              summary: 40% of the calls from m to drops are faulty.
              action: >-
                `callgate log summary --since 1h --tool drops` shows the findings and the invented values.
                Look for a change of model, prompt or schema at the time it began.

  - name: a new model has no past, and is held to nine valid calls in ten
    interval: 1m
    input_series:
      - *up
      - {series: 'callgate_tool_calls_total{model="bad", tool="t", verdict="allowed"}', values: 0+8x40}
      - {series: 'callgate_tool_calls_total{model="bad", tool="t", verdict="blocked"}', values: 0+2x40}
      - {series: 'callgate_tool_calls_total{model="good", tool="t", verdict="allowed"}', values: 0+19x40}
      - {series: 'callgate_tool_calls_total{model="good", tool="t", verdict="blocked"}', values: 0+1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="CallgateValidityDropped", model="bad", tool="t"}', value: 1}]

  - name: upstream errors count; blocks and injected faults do not
    interval: 1m
    input_series:
      - *up
      - {series: 'callgate_exchanges_total{model="ailing", blame="none"}', values: 0+18x30}
      - {series: 'callgate_exchanges_total{model="ailing", blame="upstream"}', values: 0+2x30}
      - {series: 'callgate_exchanges_total{model="tested", blame="none"}', values: 0+100x30}
      - {series: 'callgate_exchanges_total{model="tested", blame="upstream"}', values: 0+2x30}
      - {series: 'callgate_exchanges_total{model="tested", blame="fault"}', values: 0+20x30}
      - {series: 'callgate_exchanges_total{model="tested", blame="model"}', values: 0+20x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="CallgateUpstreamErrors", model="ailing"}', value: 1}]}

  - name: a tool whose results fail
    interval: 1m
    input_series:
      - *up
      - {series: 'callgate_tool_results_total{tool="broken", outcome="ok"}', values: 0+2x40}
      - {series: 'callgate_tool_results_total{tool="broken", outcome="failed"}', values: 0+2x40}
      - {series: 'callgate_tool_results_total{tool="sound", outcome="ok"}', values: 0+9x40}
      - {series: 'callgate_tool_results_total{tool="sound", outcome="failed"}', values: 0+1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="CallgateToolFailing", tool="broken"}', value: 1}]}

  - name: a policy that stays broken, but not one that is mended at once
    interval: 1m
    input_series:
      - *up
      - {series: 'callgate_policy_stale{instance="a"}', values: 0 1 1 0x6 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - {expr: *firing, eval_time: 18m, exp_samples: [{labels: '{alertname="CallgatePolicyStale"}', value: 1}]}

  - name: one agent's trouble is not lost in another's traffic
    interval: 1m
    input_series:
      - *up
      - {series: 'callgate_exchanges_total{agent="small", model="m", blame="upstream"}', values: 0+2x30}
      - {series: 'callgate_exchanges_total{agent="large", model="m", blame="none"}', values: 0+900x30}
      - {series: 'callgate_exchanges_total{agent="large", model="m", status="401", blame="client"}', values: 0+2x30}
      - {series: 'callgate_config_stale{instance="a"}', values: 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="CallgateUpstreamErrors", agent="small", model="m"}', value: 1}
          - {labels: '{alertname="CallgateAgentRefused", agent="large"}', value: 1}
          - {labels: '{alertname="CallgateConfigStale"}', value: 1}

  - name: an approval that waits and expires, but not one that is answered soon
    interval: 1m
    input_series:
      - *up
      - {series: 'callgate_approvals_pending{instance="a"}', values: 0 1 1 0x6 1x9 0x20}
      - {series: 'callgate_asks_total{whom="operator", outcome="expired"}', values: 0x19 1x20}
      - {series: 'callgate_asks_total{whom="operator", outcome="approved"}', values: 0x2 1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - {expr: *firing, eval_time: 18m, exp_samples: [{labels: '{alertname="CallgateApprovalsWaiting"}', value: 1}]}
      - {expr: *firing, eval_time: 22m, exp_samples: [{labels: '{alertname="CallgateApprovalExpired"}', value: 1}]}
      - {expr: *firing, eval_time: 35m, exp_samples: []}
