version: 1
description: A tool fails once.
faults:
  - kind: tool_error
    when: {times: 1}
