version: 1
description: A tool times out once, and may or may not have acted.
faults:
  - kind: tool_timeout
    when: {times: 1}
