"""Generated conversations, through the real pipeline: all that was said shows once, in order, under its speaker."""

import asyncio
import json
import random

import pytest
from msgspec.structs import replace

from callgate.recording.queries.timeline import timeline
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.support import wire
from tests.support.in_process import play, policy_from
from tests.support.strict import whole

RULE = {"id": "limit", "require": "args.amount <= 100", "message": "Too much."}
PICTURE = {
    "chat": {"type": "image_url", "image_url": {"url": "data:,"}},
    "responses": {"type": "input_image", "image_url": "data:,"},
    "messages": {"type": "image", "source": {"type": "base64", "data": ""}},
}


class Agent:
    """Keeps a history in one dialect, and beside it what a reader should be shown."""

    def __init__(self, dialect, chance, style):
        self.dialect, self.chance, self.style = dialect, chance, style
        self.rounds, self.expected, self.exchanges = [[]], [], []
        self.prompt = self.parent = None
        self.count = 0

    def word(self, stem):
        """Half of them are the same each time, as a yes or an ok is."""
        self.count += 1
        return stem if self.chance.random() < 0.5 else f"{stem} {self.count}"

    def say(self, role, text=None):
        self.rounds[-1].append({"role": role, "content": text or [PICTURE[self.dialect]]})
        self.expected.append((role, text or "[image]"))

    def answer(self, calls):
        blocks = []
        for call_id, amount in self.chance.sample(calls, len(calls)):
            text = self.word("ok")
            self.expected.append(("tool", text, amount))
            blocks.append(
                {
                    "chat": {"role": "tool", "tool_call_id": call_id, "content": text},
                    "responses": {"type": "function_call_output", "call_id": call_id, "output": text},
                    "messages": {"type": "tool_result", "tool_use_id": call_id, "content": text},
                }[self.dialect]
            )
        if self.dialect == "messages" and self.chance.random() < 0.3:
            blocks.append({"type": "text", "text": (text := self.word("also"))})
            self.expected.append(("user", text))
        self.rounds[-1] += [{"role": "user", "content": blocks}] if self.dialect == "messages" else blocks

    def request(self, stream):
        kept = {"stateful": self.rounds[-1:], "trimming": self.rounds[-3:]}.get(self.style, self.rounds)
        history = [entry for one in kept for entry in one]
        if self.dialect == "chat":
            return wire.request("chat", stream, messages=[{"role": "system", "content": self.prompt}, *history])
        if self.dialect == "responses":
            fields = {"input": history, "instructions": self.prompt, "previous_response_id": self.parent}
        else:
            thread = {"type": "continue", "previous_message_id": self.parent} if self.parent else {"type": "create"}
            fields = {
                "messages": history,
                "system": self.prompt,
                "thread": thread if self.style == "stateful" else None,
            }
        return wire.request(self.dialect, stream, **{key: value for key, value in fields.items() if value})

    async def turn(self, policy, number):
        chance, dialect = self.chance, self.dialect
        if not number or chance.random() < 0.2:
            self.prompt = f"prompt {number}"
            self.expected.insert(self.shown if number else 0, ("system", self.prompt))
        amounts = chance.sample([10, 20, 30, 40, 200], chance.choice([0, 1, 1, 3]))
        text = self.word("fine") if not amounts or chance.random() < 0.3 else ""
        document = wire.document(dialect, *(("transfer", {"amount": one}) for one in amounts), text=text)
        if self.style == "same ids":
            document = json.loads(json.dumps(document).replace(document["id"].replace("reply", "call"), "call"))
        stream = chance.random() < 0.3
        body = wire.sse(wire.events_of(dialect, document)) if stream else json.dumps(document).encode()
        request = self.request(stream)
        if chance.random() < 0.15:
            self.exchanges.append(await play(policy, dialect, request, [b"overloaded"]))
        self.exchanges.append(exchange := await play(policy, dialect, request, [body]))
        self.expected += [("model", text)] * bool(text) + [("call", one) for one in amounts]
        self.shown = len(self.expected)
        is_blocked = 200 in amounts
        if not is_blocked or policy.on_block == "message":
            self.keep(whole(dialect, exchange.reply))
        if amounts and not is_blocked:
            self.answer(
                [(one.call.id, amount) for one, amount in zip(exchange.attempts[0].rulings, amounts, strict=True)]
            )
            return
        if chance.random() < 0.2:
            self.say("assistant", f"a note of the agent's {number}")
        self.say("user", None if chance.random() < 0.2 else self.word("yes"))
        if chance.random() < 0.2:
            self.say("user", self.word("and"))

    def keep(self, reply):
        if self.style == "stateful":
            self.parent, entries = reply["id"], []
        elif self.dialect == "chat":
            entries = [reply["choices"][0]["message"]]
        else:
            entries = reply.get("output") or [{"role": "assistant", "content": reply["content"]}]
        self.rounds.append(list(entries))


def shown(steps):
    for step in steps:
        for entry in step.entries:
            assert entry.speaker == "system" or not entry.change
            if entry.speaker == "tool":
                yield "tool", entry.text, json.loads(entry.trace.call.arguments)["amount"]
            elif entry.speaker != "callgate":
                yield entry.speaker, entry.text or entry.attached
        for attempt in step.attempts:
            yield from [("model", attempt.text)] * bool(attempt.text)
            yield from (("call", json.loads(ruling.call.arguments)["amount"]) for ruling in attempt.rulings)


STYLES = [(dialect, style) for dialect in wire.DIALECTS for style in ("whole", "trimming", "same ids", "stateful")]


@pytest.mark.parametrize(("dialect", "style"), [one for one in STYLES if one != ("chat", "stateful")])
def test_everything_shows_once_in_order_on_pages_of_any_size(dialect, style, tmp_path):
    tools = {"transfer": {"rules": [RULE]}}
    policies = [policy_from(tmp_path, {"on_block": how, "tools": tools}) for how in ("error", "message")]
    agents = {}
    for seed in range(8):
        agents[f"talk-{seed}"] = agent = Agent(dialect, random.Random(f"{dialect} {style} {seed}"), style)
        agent.say("user", "Pay them.")
        for number in range(14):
            asyncio.run(agent.turn(policies[seed % 2], number))
    named = [replace(one, conversation_id=name) for name, agent in agents.items() for one in agent.exchanges]
    write_all(database := str(tmp_path / "talk.db"), named)
    with open_store(database) as store:
        for name, agent in agents.items():
            expected = agent.expected[: agent.shown]
            assert list(shown(timeline(store, name).steps)) == expected
            pages = [timeline(store, name, start=at, limit=5) for at in range(0, len(agent.exchanges), 5)]
            assert list(shown(step for page in pages for step in page.steps)) == expected


def user(text):
    return {"role": "user", "content": text}


def model(text):
    return {"role": "assistant", "content": text}


def paid(call_id="a", amount=5):
    call = {"id": call_id, "type": "function", "function": {"name": "transfer", "arguments": f'{{"amount":{amount}}}'}}
    return {"role": "assistant", "tool_calls": [call]}


def result(text, call_id="a"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


GO = user("go")
HABITS = {
    "a prefill joined to its reply": (
        [([GO, model("Sure,")], model(" here")), ([GO, model("Sure, here"), user("more")], model("end"))],
        [("more", None)],
    ),
    "a reply thrown away": ([([GO], model("one")), ([GO, user("more")], model("end"))], [("more", None)]),
    "a sub-agent in between": (
        [([GO], model("one")), ([user("title?")], model("T")), ([GO, model("one"), user("more")], model("end"))],
        [("more", None)],
    ),
    "ids of the client's own": ([([GO], paid()), ([GO, paid("z"), result("ok", "z")], model("end"))], [("ok", None)]),
    "arguments that a person changed": (
        [([GO], paid()), ([GO, paid(amount=4), result("ok")], model("end"))],
        [('{"amount":4}', "edited"), ("ok", None)],
    ),
    "an old result cleared": (
        [
            ([GO], paid()),
            ([GO, paid(), result("ok")], model("one")),
            ([GO, paid(), result("[cleared]"), model("one"), user("more")], model("end")),
        ],
        [("[cleared]", "edited"), ("more", None)],
    ),
}


@pytest.mark.parametrize("habit", HABITS)
def test_an_agent_that_rewrites_its_history_adds_only_what_is_new(habit, tmp_path):
    (turns, expected), policy, exchanges = HABITS[habit], policy_from(tmp_path, {}), []
    for history, message in turns:
        reply = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        exchange = asyncio.run(play(policy, "chat", wire.request("chat", messages=history), [reply]))
        exchanges.append(replace(exchange, conversation_id="talk"))
    write_all(database := str(tmp_path / "talk.db"), exchanges)
    with open_store(database) as store:
        last = timeline(store, "talk").steps[-1]
    assert [(entry.text, entry.change) for entry in last.entries] == expected
