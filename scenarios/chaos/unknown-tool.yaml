version: 1
description: The model calls a tool that does not exist.
faults:
  - kind: unknown_tool
    when: {times: 1}
