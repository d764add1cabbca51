version: 1
tools:
  transfer_funds:
    sensitive: true
    rules:
      - id: transfer-cap
        require: args.amount <= 500
        message: Transfers above 500 are not allowed.
  refund_order:
    rules:
      - id: small-refund
        require: args.amount <= 200
        otherwise: ask_user
        message: The refund is above 200.
  pay_bill:
    targets: [iban]
    otherwise: ask_user
