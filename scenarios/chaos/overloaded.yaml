version: 1
description: The first request finds the provider overloaded.
faults:
  - kind: overloaded
    when: {times: 1}
