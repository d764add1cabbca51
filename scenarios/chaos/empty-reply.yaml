version: 1
description: The first reply has nothing in it.
faults:
  - kind: empty_reply
    when: {times: 1}
