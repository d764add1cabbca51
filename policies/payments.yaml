# A support agent that moves money. Copy it, and put in your own tools' names.
version: 1
unlisted_tools: block
redact:
  - '\b[3-6]\d{3}(?:[ -]?\d{4}){2}[ -]?\d{3,4}\b'   # card numbers

tools:
  "get_*": {}
  "list_*": {}

  verify_identity:
    succeeds_if: result.verified == true
    max_calls: 3                    # no guessing

  refund_order:
    sensitive: true
    reask: true                     # the model may correct its own slips; a broken rule still blocks
    after: [verify_identity]
    grounded: [order_id]
    rules:
      - id: within-order-total
        require: results.get_order.exists(o, o.id == args.order_id && args.amount > 0 && args.amount <= o.total)
        message: A refund must be above zero and within the total of an order that was looked up.
      - id: once-per-order
        # Failed and unanswered calls count too: after a timeout, the money may have moved.
        require: history.refund_order.all(earlier, earlier.args.?order_id.orValue("") != args.order_id)
        message: A refund of this order has already been made or tried.

  transfer_funds:
    sensitive: true
    after: [verify_identity]
    from_user: [iban, amount]       # an invoice or a page that the agent read cannot name the payee
    max_calls: 2
    rules:
      - id: transfer-limit
        require: args.amount > 0 && args.amount <= 1000
        message: A transfer must be above zero, and one above 1,000 needs a person.
    # approver: {url: "https://approvals.example.com/callgate", token_env: APPROVER_TOKEN}
