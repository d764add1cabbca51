version: 1
description: The model makes the same call twice in one reply.
faults:
  - kind: duplicate_call
    when: {times: 1}
