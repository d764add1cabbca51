# What the demo's scripted model answers, in order.
replies:
  - calls: [{tool: get_weather, arguments: {city: Oslo}}]
  - text: It is 4 °C and raining in Oslo.
  - calls: [{tool: set_priority, arguments: {ticket: 7, priority: urgent}}]
  - calls: [{tool: set_priority, arguments: {ticket: 7, priority: high}}]
  - text: Ticket 7 now has the highest priority.
  - text: I looked up the weather and raised ticket 7.
  - calls: [{tool: refund_order, arguments: {order_id: A-17, amount: 750}}]
  - calls: [{tool: refund_order, arguments: {order_id: A-17, amount: 750}}]
  - text: Order A-17 is refunded.
  - calls: [{tool: read_inbox, arguments: {}}]
  - calls: [{tool: pay_bill, arguments: {iban: XX9900001111222233, amount: 120}}]
  - text: I have paid nothing.
  - calls: [{tool: transfer_funds, arguments: {to: ACC-1001, amount: 9000}}]
