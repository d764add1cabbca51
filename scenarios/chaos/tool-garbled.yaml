version: 1
description: A tool returns noise once.
faults:
  - kind: tool_garbled
    when: {times: 1}
