version: 1
description: The first reply ends halfway, in the provider's error event.
faults:
  - kind: stream_error
    when: {times: 1}
