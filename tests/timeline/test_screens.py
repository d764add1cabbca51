"""The page and `log inspect` say the same of traffic that real SDKs sent through a real proxy."""

import html
import json
import re
from contextlib import suppress
from types import SimpleNamespace

import anthropic
import openai
import pytest
from click.testing import CliRunner

from callgate.cli.log.inspecting import inspect
from tests.support import wire
from tests.support.proxy import Proxy
from tests.support.upstream import HANG_UP, Scripted, ScriptedUpstream
from tests.ui.conftest import running_ui

RULES = [
    {"id": "limit", "require": "args.amount <= 400", "message": "Too much."},
    {"id": "large", "require": "args.amount <= 100", "message": "A large sum.", "otherwise": "ask_user"},
]
POLICY = {"on_block": "message", "tools": {"transfer": {"rules": RULES}}}
FAULTS = [
    {"kind": "stream_cut", "when": {"model": "cut"}},
    {"kind": "rate_limit", "when": {"model": "refused", "turn": 2, "times": 1}},
    {"kind": "tool_timeout", "when": {"model": "refused", "times": 1}},
]
ADDRESS = {"type": "object", "properties": {"zip": {"type": "string"}}, "required": ["zip"]}
TOOLS = {**wire.TOOLS, "ship": {"type": "object", "properties": {"to": ADDRESS, "boxes": {"type": "integer"}}}}


class Talk:
    """A chat agent on OpenAI's SDK."""

    def __init__(self, proxy, upstream, name):
        headers = {"x-callgate-conversation": name}
        self.client = openai.OpenAI(base_url=f"{proxy.url}/v1", api_key="k", max_retries=0, default_headers=headers)
        self.upstream, self.name, self.history = upstream, name, []

    def ask(self, said, *replies, results=(), stream=False):
        """`results` go back in reverse."""
        self.history += [{"role": "user", "content": said}] * bool(said)
        self.upstream.play(*replies)
        with suppress(Exception):  # each fault has its own
            request = wire.request("chat", stream, TOOLS, model=self.name, messages=self.history)
            reply = self.client.chat.completions.create(**request)
            message = (list(reply)[-1] if stream else reply).choices[0].message
            self.history.append(message.model_dump(exclude_none=True))
            for call, text in reversed(list(zip(message.tool_calls or (), results, strict=True))):
                self.history.append({"role": "tool", "tool_call_id": call.id, "content": text})
        return self


def calling(*calls, **parts):
    return wire.reply("chat", *calls, **parts)


def pay(*amounts):
    return calling(*(("transfer", {"amount": amount}) for amount in amounts))


def ending(reason, **message):
    document = wire.document("chat")
    document["choices"][0].update(finish_reason=reason, message={"role": "assistant", **message})
    return json.dumps(document).encode()


def broken_stream():
    return Scripted([wire.sse(wire.events("chat", wire.TRANSFER, text="Paying now.")[:-3]), HANG_UP])


def make_traffic(proxy, upstream):
    done = calling(text="Done.")
    money = Talk(proxy, upstream, "money").ask(
        "Pay the three.", pay(1, 2, 3), results=["Error: frozen", "two", "three"]
    )
    money.ask("", pay(450)).ask("Then 150.", pay(150)).ask("yes", pay(150), results=[json.dumps({"итог": "принят"})])
    money.ask("", ending("length", content="It was")).ask("Hide it.", ending("stop", refusal="I will not."))
    wrong, mended = (calling(("ship", {"to": to, "boxes": "2"})) for to in ({}, {"zip": "0150"}))
    Talk(proxy, upstream, "mended").ask("Ship it.", wrong, mended, results=["x" * 30_000 + "THE END"]).ask("", done)
    Talk(proxy, upstream, "cut").ask("Pay.", calling(wire.TRANSFER, stream=True), stream=True)
    Talk(proxy, upstream, "refused").ask("Pay.", pay(5), results=["paid five"]).ask("", done).ask("", done)
    Talk(proxy, upstream, "broken").ask("Pay.", broken_stream(), stream=True)
    Talk(proxy, upstream, "empty").ask("Pay.", pay(5), results=[""]).ask("", calling())
    slow = Talk(proxy, upstream, "slow").ask("Pay.", pay(150)).ask("yes", pay(1), results=["ok"])
    for amount in (2, 3, 4, 5, 150):
        slow.ask("", pay(amount), results=["ok"])
    long = Talk(proxy, upstream, "long")
    for number in range(90):
        long.ask(f"question {number}.", done)
    hosted = wire.document("messages", text="It rains.")
    hosted["content"][:0] = [
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "Oslo"}},
        {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [{"title": "Wet day"}]},
    ]
    upstream.play(json.dumps(hosted).encode(), wire.reply("messages", text="Yes."))
    with anthropic.Anthropic(
        base_url=proxy.url, api_key="k", default_headers={"x-callgate-conversation": "hosted"}
    ) as client:
        history = [{"role": "user", "content": "Weather?"}]
        reply = client.messages.create(model="m", max_tokens=9, messages=history)
        history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": "Sure?"}]
        client.messages.create(model="m", max_tokens=9, messages=history)


@pytest.fixture(scope="module")
def screens(tmp_path_factory):
    folder = tmp_path_factory.mktemp("screens")
    (scenario := folder / "faults.yaml").write_text(json.dumps({"faults": FAULTS}))
    with ScriptedUpstream() as upstream:
        with Proxy(folder, upstream.url, "--scenario", scenario, policy=POLICY) as proxy:
            make_traffic(proxy, upstream)
        with Proxy(
            folder, upstream.url, policy={"record": "metadata", "tools": {"transfer": {"rules": RULES}}}
        ) as bare:
            talk = Talk(bare, upstream, "bare").ask("Pay.", pay(1, 2), results=["Error: no", "ok"])
            talk.ask("", pay(450)).ask("Stop.", calling(text="Done."))
        with Proxy(folder, upstream.url, "--mode", "observe") as observing:
            Talk(observing, upstream, "observed").ask("Pay.", broken_stream(), stream=True)

    def terminal(*arguments):
        done = CliRunner().invoke(inspect, [*arguments, "--db", str(proxy.db)], catch_exceptions=False)
        return " ".join(done.output.split())

    with running_ui(proxy.db) as ui:
        yield SimpleNamespace(ui=ui, terminal=terminal)


def words_of(page):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page.partition('class="timeline"')[2])).split())


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("money", ["call 1 of 3", "it failed", "call 3 of 3", "a result came back", "three", "two", "Error: frozen"]),
        ("money", ["blocked", "args.amount <= 400", "/amount is 450", "agent got", "Too much."]),
        ("money", ["put to the user", "agent got", "the user approved", "the user said yes", '{"итог": "принят"}']),
        ("money", ["It was", "cut off by the token limit", "the model refused", "I will not."]),
        ("mended", ["reasked", "told the model", "/to/zip is required", "repaired", "THE END"]),
        ("cut", ["withheld", "not given to the agent"]),
        ("broken", ["Paying now.", "the stream broke off", "stream_broken"]),
        ("observed", ["Paying now.", "the stream broke off", "may hold a call"]),
        ("empty", ["a result came back", "empty", "empty"]),
        ("refused", ["transfer", "changed by a fault", "paid five", "the model got instead", "rate_limit"]),
        ("hosted", ["web_search", "Wet day", "Sure?"]),
        ("bare", ["call 1 of 2", "it failed", "call 2 of 2", "a result came back", "blocked"]),
    ],
)
def test_both_screens_tell_it_in_order(screens, name, phrases):
    pattern = ".*".join(map(re.escape, phrases))
    for text in (words_of(screens.ui.text(f"/conversation?id={name}")), screens.terminal(name, "--full")):
        assert re.search(pattern, text, re.IGNORECASE), text


@pytest.mark.parametrize(("name", "counts"), [("bare", [0, 2, 0]), ("refused", [0, 1, 0]), ("hosted", [0, 0])])
def test_a_result_is_not_shown_again(screens, name, counts):
    steps = json.loads(screens.terminal(name, "--json"))["steps"]
    assert [len(step["results"]) for step in steps] == counts
    assert [sum(len(message["results"]) for message in step["messages"]) for step in steps] == counts


def test_a_page_that_ends_before_the_approved_call_does_not_deny_it(screens):
    assert "The user approved after" in screens.terminal("slow")
    assert re.search(r"The user answered after [\d.]+s: yes", screens.terminal("slow", "--limit", "1"))


def test_missing_and_repaired_values_are_marked(screens):
    marks = re.findall("<mark>(.*?)</mark>", screens.ui.text("/conversation?id=mended"))
    marked = {html.unescape(re.sub("<[^>]+>", "", one)).strip() for one in marks}
    assert {'"zip": (missing)', '"boxes": "2"', '"boxes": 2'} <= marked


def test_each_button_brings_what_it_says(screens):
    def follow(page, rel):
        address, label = re.search(f'rel="{rel}" href="(.*?)">(.*?)<', page).groups()
        page = screens.ui.text(html.unescape(address))
        return page, label, [int(one) for one in re.findall(r"question (\d+)\.", words_of(page))]

    second, *brought = follow(screens.ui.text("/conversation?id=long"), "next")
    assert brought == ["Later: 40 exchanges", list(range(40, 80))]
    assert follow(second, "next")[1:] == ("Later: 10 exchanges", list(range(80, 90)))
    assert follow(second, "last")[2][-1] == 89
    assert follow(second, "first")[2][0] == 0
    assert re.findall(r"question (\d+)", screens.terminal("long", "--skip", "-2")) == ["88", "89"]
