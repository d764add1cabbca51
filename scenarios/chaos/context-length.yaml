version: 1
description: The second turn no longer fits the model's context.
faults:
  - kind: context_length
    when: {turn: 2, times: 1}
