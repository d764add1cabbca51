tools:
  set_priority:
    properties: {ticket: {type: integer}, priority: {enum: [low, medium, high]}}
cases:
  - name: an invented value is recorded and passes
    calls: [{tool: set_priority, arguments: {priority: urgent}, verdict: flagged, code: invalid_enum}]
  - name: nothing is repaired
    calls: [{tool: set_priority, arguments: {ticket: "7"}, verdict: flagged, code: wrong_type}]
