version: 1
description: The model gives an argument the wrong type.
faults:
  - kind: wrong_type
    when: {times: 1}
