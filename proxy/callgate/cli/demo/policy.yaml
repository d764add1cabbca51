version: 1
tools:
  transfer_funds:
    sensitive: true
    rules:
      - id: transfer-cap
        require: args.amount <= 500
        message: Transfers above 500 need a person.
