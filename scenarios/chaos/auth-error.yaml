version: 1
description: The key has been revoked. The agent should stop.
faults:
  - kind: auth_error
