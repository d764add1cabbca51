version: 1
description: The first request's connection drops with no reply.
faults:
  - kind: connection_reset
    when: {times: 1}
