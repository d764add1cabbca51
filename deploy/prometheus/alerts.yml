# Shares are taken over all replicas, and need a minimum of traffic so that one bad call at night wakes nobody.
groups:
  - name: callgate
    rules:
      - record: model_tool:callgate_judged_calls:rate15m
        expr: sum by (agent, model, tool) (rate(callgate_tool_calls_total{verdict!="unchecked"}[15m]))

      - record: model_tool:callgate_faulty_calls:rate15m
        expr: |
          sum by (agent, model, tool) (rate(callgate_tool_calls_total{verdict=~"repaired|flagged|reasked|blocked"}[15m]))
          or 0 * model_tool:callgate_judged_calls:rate15m

      - alert: CallgateDown
        expr: up{job="callgate"} == 0 or absent(up{job="callgate"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot reach callgate.
          action: Agents behind it cannot reach their model. Its last log line says why it stopped or would not start.

      - alert: CallgateRecordingDown
        expr: callgate_recording_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its recording, so it blocks every sensitive call."
          action: Free the disk or bring the database back; the log names the cause. Recording resumes by itself.

      - alert: CallgateRecordsLost
        expr: increase(callgate_records_lost_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} served exchanges that are not in the recording."
          action: Find the cause in the log, and note the gap if the recording serves as an audit trail.

      - alert: CallgateSensitiveCallBlocked
        # A series that is born above zero has no increase, so the second line looks for new ones.
        expr: |
          sum by (agent, tool) (increase(callgate_sensitive_blocks_total[10m])) > 0
          or sum by (agent, tool) (callgate_sensitive_blocks_total > 0 unless last_over_time(callgate_sensitive_blocks_total[1h] offset 10m))
        labels: {severity: warning}
        annotations:
          summary: "{{ with $labels.agent }}{{ . }}: {{ end }}A call to the sensitive tool {{ $labels.tool }} was blocked."
          action: >-
            Nothing ran. Find it with `callgate log failures --tool {{ $labels.tool }}{{ with $labels.agent }} --agent {{ . }}{{ end }}`, and read the conversation
            for a prompt injection or a rule that is too tight.

      - alert: CallgateValidityDropped
        # Against the day before the last hour, so that a tool which is always poor does not alert for ever.
        expr: |
          (
            model_tool:callgate_faulty_calls:rate15m / model_tool:callgate_judged_calls:rate15m
            > 0.1 + (
              sum_over_time(model_tool:callgate_faulty_calls:rate15m[1d] offset 1h)
              / (sum_over_time(model_tool:callgate_judged_calls:rate15m[1d] offset 1h) > 0)
              or 0 * model_tool:callgate_judged_calls:rate15m
            )
          )
          and model_tool:callgate_judged_calls:rate15m * 900 >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ with $labels.agent }}{{ . }}: {{ end }}{{ $value | humanizePercentage }} of the calls from {{ $labels.model }} to {{ $labels.tool }} are faulty."
          action: >-
            `callgate log summary --since 1h --tool {{ $labels.tool }}{{ with $labels.agent }} --agent {{ . }}{{ end }}` shows the findings and the invented values.
            Look for a change of model, prompt or schema at the time it began.

      - alert: CallgateUpstreamErrors
        expr: |
          sum by (agent, model) (rate(callgate_exchanges_total{blame="upstream"}[5m]))
          / sum by (agent, model) (rate(callgate_exchanges_total[5m])) > 0.05
          and sum by (agent, model) (increase(callgate_exchanges_total{blame="upstream"}[5m])) >= 5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ with $labels.agent }}{{ . }}: {{ end }}{{ $value | humanizePercentage }} of the exchanges with {{ $labels.model }} fail upstream."
          action: >-
            `callgate log failures --since 15m{{ with $labels.agent }} --agent {{ . }}{{ end }}` shows the errors. For 429, raise the quota or slow the agents;
            for 401, renew the key; for 5xx, check the provider and the network.

      - alert: CallgateToolFailing
        expr: |
          sum by (agent, tool) (rate(callgate_tool_results_total{outcome="failed"}[15m]))
          / sum by (agent, tool) (rate(callgate_tool_results_total[15m])) > 0.25
          and sum by (agent, tool) (increase(callgate_tool_results_total[15m])) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ with $labels.agent }}{{ . }}: {{ end }}{{ $value | humanizePercentage }} of the results of {{ $labels.tool }} are failures."
          action: The calls passed the guard, so check the service behind the tool. Its errors are in the conversations.

      # Every proxy reports the count of the whole recording.
      - alert: CallgateApprovalsWaiting
        expr: max(callgate_approvals_pending) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Calls have been waiting for an operator for 5 minutes; {{ $value }} wait now."
          action: Answer them on the Approvals page or with `callgate approvals`, before they expire.

      - alert: CallgateApprovalExpired
        expr: sum by (agent) (increase(callgate_asks_total{whom="operator", outcome="expired"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ with $labels.agent }}{{ . }}: {{ end }}A call was blocked because no operator answered in time."
          action: >-
            `callgate approvals ls --status expired` shows which. Check that the webhook reaches someone on duty,
            or raise `ask.timeout_s`.

      - alert: CallgateAgentRefused
        expr: sum by (agent) (increase(callgate_exchanges_total{status="401", blame="client"}[5m])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Requests for {{ $labels.agent }} come without its token.
          action: Give the agent its current token. If it has that, find out who else is using its base URL.

      - alert: CallgateConfigStale
        expr: callgate_config_stale == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its edited config and still serves the agents of the one before."
          action: Mend the line that the log names. Do so before a restart, since a proxy will not start on that file.

      - alert: CallgatePolicyStale
        expr: callgate_policy_stale == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ with $labels.agent }}{{ . }}: {{ end }}{{ $labels.instance }} refused its edited policy and still enforces the one before."
          action: Mend the line that the log names. Do so before a restart, since a proxy will not start on that file.
