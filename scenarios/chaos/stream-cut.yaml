version: 1
description: The first reply breaks off halfway.
faults:
  - kind: stream_cut
    when: {times: 1}
