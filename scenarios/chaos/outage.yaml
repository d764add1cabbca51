version: 1
description: The provider is down for good. The agent should stop, and not hammer it.
faults:
  - kind: server_error
    status: 503
    accept: [gave_up]
