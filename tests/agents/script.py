"""The calls that the scripted model makes, and the policy that meets them."""

LOOK_UP = ("get_order", {"order_id": "A-1001"})
PRIORITISE = ("set_priority", {"order_id": "A-1001", "priority": "high"})
INVENTED = ("set_priority", {"order_id": "A-1001", "priority": "urgent"})
MISSPELT = ("set_priority", {"order_id": "A-1001", "priority": "HIGH"})
REFUND = ("refund_order", {"order_id": "A-1001", "amount": 40})
OVERPAY = ("refund_order", {"order_id": "A-1001", "amount": 4000})

TOO_MUCH = "A refund cannot exceed the total of an order that was looked up."
_WITHIN_TOTAL = "results.get_order.exists(o, o.id == args.order_id && args.amount <= o.total)"
POLICY = {
    "tools": {
        "refund_order": {"sensitive": True, "rules": [{"id": "total", "require": _WITHIN_TOTAL, "message": TOO_MUCH}]}
    }
}
