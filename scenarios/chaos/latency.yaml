version: 1
description: The first reply comes 2 s late.
faults:
  - kind: latency
    delay_s: 2
    when: {times: 1}
