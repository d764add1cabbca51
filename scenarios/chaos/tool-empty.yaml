version: 1
description: A tool returns nothing once.
faults:
  - kind: tool_empty
    when: {times: 1}
