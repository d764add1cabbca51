import json
import random

import pytest

from callgate.core.calls import Call, Tool
from callgate.core.markup import Sieve, find_calls, write

TOOLS = {"f": Tool("f", b'{"properties": {"zip": {"type": "string"}, "n": {"type": "integer"}}}')}
ARGUMENTS = {"zip": "101", "n": 2}
JSON = json.dumps({"name": "f", "arguments": ARGUMENTS})
HERMES = f"<tool_call>\n{JSON}\n</tool_call>"
MARKUP = [
    ("hermes", HERMES),
    ("hermes", write(Call("", "f", json.dumps(ARGUMENTS)))),
    (
        "qwen_coder",
        "<tool_call>\n<function=f>\n<parameter=zip>\n101\n</parameter>\n<parameter=n>\n2\n</parameter>"
        "\n</function>\n</tool_call>",
    ),
    (
        "anthropic",
        '<function_calls><invoke name="f"><parameter name="zip">101</parameter><parameter name="n">2</parameter>'
        "</invoke></function_calls>",
    ),
    ("mistral", f"[TOOL_CALLS] [{JSON}]"),
    ("mistral", f"[TOOL_CALLS]f[ARGS]{json.dumps(ARGUMENTS)}"),
    (
        "deepseek",
        '<｜DSML｜tool_calls><｜DSML｜invoke name="f"><｜DSML｜parameter name="zip" string="true">'
        "101</｜DSML｜parameter>"
        '<｜DSML｜parameter name="n" string="false">2</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜tool_calls>',
    ),
]


def read(text, **options):
    leak = find_calls(text, TOOLS, **options)
    return leak.family, [json.loads(call.arguments) for call in leak.calls], leak.text


@pytest.mark.parametrize(("family", "markup"), MARKUP)
def test_each_family_among_prose_and_as_one_fence(family, markup):
    assert read(f"First. {markup}\nThen. {markup}\n") == (family, [ARGUMENTS] * 2, "First. \nThen.")
    assert read(f"```xml\n{markup}\n```") == (family, [ARGUMENTS], "")
    assert find_calls(markup, TOOLS, families=["raw_json"]) is None


@pytest.mark.parametrize(
    "text", [JSON, f" [{JSON}]\n", f"```json\n{JSON}\n```", JSON.replace("arguments", "parameters")]
)
def test_raw_json(text):
    assert read(text) == ("raw_json", [ARGUMENTS], "")


@pytest.mark.parametrize(
    "text",
    [
        f"For example:\n```\n{HERMES}\n```",
        f"~~~\n{HERMES}\n~~~\nis the form.",
        f"Write `<tool_call>{JSON}</tool_call>`.",
        "Models use the <tool_call> tag, or [TOOL_CALLS] here.",
        f"Like this: {JSON}",
        JSON.replace('"f"', '"other"'),
        '{"name": "f"}',
        '{"name": "f", "arguments": {}, "why": "an answer"}',
    ],
)
def test_examples_and_answers_are_not_calls(text):
    assert find_calls(text, TOOLS) is None


def test_odd_but_readable_markup():
    assert read(f"<tool_call>{JSON}")[1] == [ARGUMENTS]
    assert read('<tool_call>{"name": "f", "arguments": {"zip": "</tool_call>"}}</tool_call>')[1] == [
        {"zip": "</tool_call>"}
    ]
    assert read(f"```\ncode\n```\n{HERMES}")[2] == "```\ncode\n```"
    twice = find_calls('<tool_call>{"name": "f", "arguments": {"n": 1, "n": 2}}</tool_call>', TOOLS)
    assert twice.calls[0].arguments == '{"n":1,"n":2}'


@pytest.mark.parametrize("text", [HERMES[:30], "<tool_call>" + "[" * 100_000, "<tool_call>{" * 100_000], ids=len)
def test_broken_markup_is_reported_and_kept(text):
    leak = find_calls(text, TOOLS)
    assert (leak.complete, leak.calls, leak.text) == (False, (), text)


def test_the_sieve_lets_prose_and_code_through_at_once():
    sieve = Sieve()
    assert [sieve(piece) for piece in ("If a", " <", " b ", "<tool", "s>", " <tool_call>{", "x")] == [
        "If a",
        "",
        " < b",
        "",
        " <tools>",
        "",
        "",
    ]
    assert Sieve()("```python\nx =") == "```python\nx ="
    assert Sieve()('{"answer": 1') == '{"answer": 1'


def test_the_sieve_never_shows_what_is_later_removed_however_the_text_is_split():
    rng = random.Random(4)
    pieces = [
        *(markup for _, markup in MARKUP),
        JSON,
        JSON,
        "```",
        "```json",
        "\n",
        " ",
        "\n",
        "Да",
        "<tool",
        "[",
        "]",
        "`",
    ]
    leaks = 0
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 5)))
        size, sieve = rng.choice([1, 2, 7, 1000]), Sieve()
        shown = "".join(sieve(text[at : at + size]) for at in range(0, len(text), size))
        assert text.startswith(shown)
        if leak := find_calls(text, TOOLS):
            leaks += 1
            assert leak.text.startswith(shown), text
    assert leaks > 1000


@pytest.mark.parametrize(
    ("opening", "closing"), [("```JSON\r", "```"), ("```html", "```"), ("~~~", "~~~"), ("````", "````")]
)
@pytest.mark.parametrize("markup", [JSON, HERMES])
def test_any_fence_may_be_the_whole_reply(opening, closing, markup):
    text = f"{opening}\n{markup}\n{closing}"
    assert read(text)[1:] == ([ARGUMENTS], "")
    assert "".join(map(Sieve(), text)) == ""
