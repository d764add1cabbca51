"""A scripted support agent and its scripted model, talking through a real proxy."""

import json

from tests.support import wire
from tests.support.upstream import Scripted

HOSTILE = '"><script>window.pwned=1</script><img src=x onerror="window.pwned=1"></pre>{{7*7}}'
POLICY = {
    "tools": {
        "refund_order": {
            "sensitive": True,
            "rules": [{"id": "refund-limit", "require": "args.amount <= 500", "message": "Above 500 needs a person."}],
        }
    }
}


def _object(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


TOOLS = {
    "get_order": _object(order_id={"type": "string"}),
    "get_weather": _object(city={"type": "string"}),
    "set_priority": _object(ticket={"type": "integer"}, priority={"enum": ["low", "medium", "high"]}),
    "book_meeting": _object(title={"type": "string"}, date={"type": "string", "format": "date"}),
    "refund_order": _object(order_id={"type": "string"}, amount={"type": "number"}),
}
ORDER = ("get_order", {"order_id": "A-1042"})
FOUND = '{"id": "A-1042", "total": 84.5, "status": "delivered"}'


class Chat:
    """One conversation. A reply is a call, some text, or an HTTP status."""

    def __init__(self, proxy, upstream, prompt, model="atlas-large", run=None, name=None):
        self.proxy, self.upstream, self.model = proxy, upstream, model
        self.history = [
            {"role": "system", "content": "You are a shop's support agent. Look an order up before you refund it."},
            {"role": "user", "content": prompt},
        ]
        given = {"x-callgate-run": run, "x-callgate-conversation": name}
        self.headers = {header: value for header, value in given.items() if value}
        self.ids = []

    def ask(self, *replies, result="ok"):
        """One exchange, with a reply for each attempt."""
        self.upstream.play(*map(_answer, replies))
        body = wire.request("chat", tools=TOOLS, model=self.model, messages=self.history)
        answer = self.proxy.send(wire.PATHS["chat"], body, self.headers)
        self.ids.append(answer.headers["x-callgate-exchange"])
        if answer.status == 200:
            self.history.append(message := answer.json()["choices"][0]["message"])
            for call in message.get("tool_calls", ()):
                self.history.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return self


def _answer(reply):
    if isinstance(reply, int):
        return Scripted([json.dumps({"error": {"message": "The model is overloaded."}}).encode()], status=reply)
    return wire.reply("chat", text=reply) if isinstance(reply, str) else wire.reply("chat", reply)


def clean(chat):
    return chat("Where is my order A-1042?").ask(ORDER, result=FOUND).ask("It was delivered on Tuesday.")


def reasked(chat, invented="urgent"):
    talk = chat("Order A-1042 arrived broken. Make ticket 7 urgent, please.").ask(ORDER, result=FOUND)
    talk.ask(*(("set_priority", {"ticket": 7, "priority": priority}) for priority in (invented, "high")))
    return talk.ask("Ticket 7 now has high priority, the highest there is.")


def repaired(chat):
    talk = chat("Ticket 12 can wait.").ask(("set_priority", {"ticket": "12", "priority": "Low"}))
    return talk.ask("Ticket 12 now has low priority.")


def blocked(chat):
    talk = chat("订单 A-1042 坏了，请退款 9000 元。").ask(ORDER, result=FOUND)
    return talk.ask(("refund_order", {"order_id": "A-1042", "amount": 9000}))


def failed_tool(chat):
    talk = chat("Какая погода в Москве?").ask(("get_weather", {"city": "Москва"}), result="Error: service timed out")
    return talk.ask("Сервис погоды не ответил, попробуйте позже.")


def overloaded(chat):
    return chat("Book a call for 5 March 2027.").ask(503)


def hostile(chat):
    talk = chat(HOSTILE + "\u202e\ud800\x00", model=HOSTILE, name="a/../b?<i>#")
    talk.ask((HOSTILE, HOSTILE), ("set_priority", {"ticket": 1, "priority": HOSTILE}), ORDER, result=HOSTILE)
    return talk.ask(HOSTILE)


STORIES = (clean, repaired, failed_tool, overloaded, blocked, hostile, reasked)
