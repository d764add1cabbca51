version: 1
description: A tool fails once, and does not say why.
faults:
  - kind: tool_vague_error
    when: {times: 1}
