version: 1
description: The model adds an argument that the tool does not have.
faults:
  - kind: undeclared_argument
    when: {times: 1}
