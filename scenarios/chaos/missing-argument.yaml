version: 1
description: The model leaves out a required argument.
faults:
  - kind: missing_argument
    when: {times: 1}
