version: 1
description: The provider throttles the first turn twice, and asks for a pause of a second.
faults:
  - kind: rate_limit
    retry_after_s: 1
    when: {turn: 1, times: 2}
