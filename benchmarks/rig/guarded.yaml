# The policy of the `guarded` workload. Each check reads the history, and every call of the scripted model passes.
redact: ['\b(sk-[A-Za-z0-9_-]{20,}|gh[pousr]_[A-Za-z0-9]{30,}|AKIA[0-9A-Z]{16})\b']  # as in `coding`
tools:
  update_ticket:
    grounded: [ticket]
    targets: [ticket]
    max_calls: 1000
    rules:
      - id: once-for-each-ticket
        require: calls.update_ticket.all(c, c.ticket != args.ticket)
