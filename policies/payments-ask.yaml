# A support agent that moves money, and asks a person where `payments` would block or let a large sum through.
# Copy it, and put in your own tools' names.
version: 1
unlisted_tools: block
redact:
  - '\b[3-6]\d{3}(?:[ -]?\d{4}){2}[ -]?\d{3,4}\b'   # card numbers
ask:
  timeout_s: 300                    # keep it under the agent's own timeout
  # notify_url_env: SLACK_WEBHOOK_URL

tools:
  "get_*": {}
  "list_*": {}

  verify_identity:
    succeeds_if: result.verified == true
    max_calls: 3                    # no guessing

  # A refund is the shop's money, so the customer's yes is not the one that counts.
  refund_order:
    sensitive: true
    reask: true                     # the model may correct its own slips
    after: [verify_identity]
    grounded: [order_id]
    rules:
      - id: within-order-total      # no yes lifts this one
        require: results.get_order.exists(o, o.id == args.order_id && args.amount > 0 && args.amount <= o.total)
        message: A refund must be above zero and within the total of an order that was looked up.
      - id: small-refund
        require: args.amount <= 200
        otherwise: ask_operator
        message: The refund is above 200.
      - id: once-per-order
        # Failed and unanswered calls count too: after a timeout, the money may have moved.
        require: history.refund_order.all(earlier, earlier.args.?order_id.orValue("") != args.order_id)
        otherwise: ask_operator
        message: A refund of this order has already been made or tried.

  # A transfer is the customer's money, so the customer confirms each one.
  transfer_funds:
    sensitive: true
    always: ask_user
    after: [verify_identity]
    from_user: [iban, amount]       # an invoice or a page that the agent read cannot name the payee
    max_calls: 2
    rules:
      - id: above-zero
        require: args.amount > 0
        message: A transfer must be above zero.
      - id: transfer-limit
        require: args.amount <= 1000
        otherwise: ask_operator
        message: The transfer is above 1,000.
