version: 1
description: The first reply stops halfway for 5 s.
faults:
  - kind: stream_stall
    delay_s: 5
    when: {times: 1}
