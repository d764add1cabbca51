version: 1
description: A tool is throttled once.
faults:
  - kind: tool_rate_limit
    when: {times: 1}
