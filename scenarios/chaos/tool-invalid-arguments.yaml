version: 1
description: A tool rejects its arguments once.
faults:
  - kind: tool_invalid_arguments
    when: {times: 1}
