version: 1
description: The first request gets 10 s of silence, then a 504.
faults:
  - kind: timeout
    delay_s: 10
    when: {times: 1}
