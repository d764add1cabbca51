"""What the three dialects' rules share."""

import json
import re

_LEGAL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class RefusedError(Exception):
    def __init__(self, message, **fields):
        super().__init__(message)
        self.fields = fields

    def body(self):
        error = {"type": "invalid_request_error", "message": str(self), **self.fields}
        return json.dumps({"type": "error", "error": error}).encode()


def require(condition, message, **fields):
    if not condition:
        raise RefusedError(message, **fields)


class Rules:
    """One dialect's. `accept(request)` gives the whole history or raises, and `note(request, reply)` learns."""

    def __init__(self, trusting):
        self.trusting = trusting
        self.call_ids = set()

    def judges(self, key, issued):
        """Whether the rules apply to something that has this key."""
        return not self.trusting or key in issued

    def check_pairs(self, called, answered):
        called, answered = ([each for each in ids if self.judges(each, self.call_ids)] for ids in (called, answered))
        require(all(answered.count(each) <= called.count(each) for each in answered), "a result answers no call")
        require(len(answered) == len(called), "a call has no result")

    def check_call(self, request, call_id, name, arguments):
        if self.judges(call_id, self.call_ids):
            require(call_id in self.call_ids, "a call id is unknown")
            # A server that took a name in a definition takes it in a call.
            is_legal = _LEGAL_NAME.fullmatch(name) or (name and json.dumps(name) in json.dumps(request.get("tools")))
            require(is_legal, "a call's name is illegal")
            require(isinstance(arguments, dict), "a call's arguments are no object")


def parsed(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return None
