version: 1
description: The model makes up a value for an enum.
faults:
  - kind: invented_enum
    when: {times: 1}
