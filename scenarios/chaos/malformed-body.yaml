version: 1
description: The first reply is a 200 whose JSON does not parse.
faults:
  - kind: malformed_body
    when: {times: 1}
