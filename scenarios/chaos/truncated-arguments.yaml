version: 1
description: A call's arguments are cut off.
faults:
  - kind: truncated_arguments
    when: {times: 1}
