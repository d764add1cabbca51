version: 1
description: The provider throttles the demo's fifth turn once.
faults:
  - kind: rate_limit
    retry_after_s: 1
    when: {turn: 5, times: 1}
