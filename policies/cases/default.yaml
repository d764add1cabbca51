tools:
  set_priority:
    properties: {ticket: {type: integer}, priority: {enum: [low, medium, high]}}
    required: [ticket, priority]
cases:
  - name: a valid call passes
    calls: [{tool: set_priority, arguments: {ticket: 7, priority: high}, verdict: allowed}]
  - name: spelling is repaired
    calls: [{tool: set_priority, arguments: {ticket: "7", priority: High}, verdict: repaired}]
  - name: an invented value is re-asked, and holds back the rest of its reply
    calls:
      - {tool: set_priority, arguments: {ticket: 7, priority: urgent}, verdict: reasked, code: invalid_enum}
      - {tool: set_priority, arguments: {ticket: 8, priority: low}, verdict: withheld}
  - name: an undeclared argument is only flagged
    calls: [{tool: set_priority, arguments: {ticket: 7, priority: low, notify: true}, verdict: flagged}]
