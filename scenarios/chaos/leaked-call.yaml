version: 1
description: A call arrives as markup in the text.
faults:
  - kind: leaked_call
    when: {times: 1}
