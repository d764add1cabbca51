version: 1
description: The first request gets a 500.
faults:
  - kind: server_error
    when: {times: 1}
