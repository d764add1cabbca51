tools:
  set_priority:
    properties: {ticket: {type: integer}, priority: {enum: [low, medium, high]}}
cases:
  - name: nothing is repaired
    calls: [{tool: set_priority, arguments: {ticket: "7"}, verdict: reasked, code: wrong_type}]
  - name: an undeclared argument is stopped
    calls: [{tool: set_priority, arguments: {ticket: 7, notify: true}, verdict: reasked, code: undeclared_argument}]
  - name: a call that has failed twice is not made again
    history:
      - user: Raise ticket 7.
      - &failure {tool: set_priority, arguments: {ticket: 7}, result: "Error: the tracker is down"}
      - *failure
    calls: [{tool: set_priority, arguments: {ticket: 7}, verdict: reasked, code: repeated_failure}]
