import json
import random

import pytest

from callgate.core.calls import Call, Tool
from callgate.core.markup import Sieve, find_calls, write

TOOLS = {"f": Tool("f", b'{"properties": {"zip": {"type": "string"}, "n": {"type": "integer"}}}')}
ARGUMENTS = {"zip": "101", "n": 2}
JSON = json.dumps({"name": "f", "arguments": ARGUMENTS})
HERMES = f"<tool_call>\n{JSON}\n</tool_call>"
TEXT = json.dumps(ARGUMENTS)
QWEN = "<function=f><parameter=zip>101</parameter><parameter=n>2</parameter></function>"
INVOKE = '<invoke name="f"><parameter name="zip">101</parameter><parameter name="n">2</parameter></invoke>'
DSML = INVOKE.replace("<", "<｜DSML｜").replace("<｜DSML｜/", "</｜DSML｜")
KIMI = f"<|tool_call_begin|>functions.f:0<|tool_call_argument_begin|>{TEXT}<|tool_call_end|>"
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
    ("qwen_coder", QWEN),
    ("qwen_coder", f"{QWEN}\n</tool_call>"),
    ("anthropic", INVOKE),
    ("anthropic", f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>"),
    ("deepseek", DSML),
    *(
        ("deepseek", f"<｜DSML｜tool_calls>\n{DSML}\n</｜DSML｜tool_calls>".replace("｜", bar))
        for bar in ("｜｜", "|", "||", "‖", " | ")
    ),
    (
        "deepseek",
        f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>f<｜tool▁sep｜>{TEXT}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    ),
    (
        "glm",
        "<tool_call>f\n<arg_key>zip</arg_key>\n<arg_value>101</arg_value>"
        "<arg_key>n</arg_key><arg_value>2</arg_value>\n</tool_call>",
    ),
    ("gemma", '<|tool_call>call:f{zip:<|"|>101<|"|>,n:2}<tool_call|>'),
    ("gemma", '<|tool_call>call:f(zip: "101", n: 2)<tool_call|>'),
    ("gemma", "<start_function_call>call:f{zip:<escape>101<escape>, n:2}<end_function_call>"),
    ("kimi", KIMI),
    ("kimi", f"<|tool_calls_section_begin|> {KIMI} <|tool_calls_section_end|>"),
    ("harmony", f"<|channel|>commentary to=functions.f <|constrain|>json<|message|>{TEXT}<|call|>"),
    ("harmony", f"<|start|>assistant<|channel|>analysis to=functions.f code<|message|>{TEXT}<|call|>"),
    ("harmony", f"<|start|>assistant to=functions.f<|channel|>commentary json<|message|>{TEXT}<|call|>"),
    ("harmony", f"to=functions.f json{TEXT}"),
    ("llama", f"<function=f>{TEXT}</function>"),
    ("llama", f"<function=f {TEXT}</function>"),
    ("llama", f"<|python_tag|>{JSON}"),
]


def read(text, **options):
    leak = find_calls(text, TOOLS, **options)
    return leak.family, [json.loads(call.arguments) for call in leak.calls], leak.text


@pytest.mark.parametrize(("family", "markup"), MARKUP)
def test_each_family_among_prose_and_as_one_fence(family, markup):
    assert read(f"First. {markup}\nThen. {markup}\n") == (family, [ARGUMENTS] * 2, "First. \nThen.")
    assert read(f"```xml\n{markup}\n```") == (family, [ARGUMENTS], "")
    assert read(f"{markup}\n{markup}") == (family, [ARGUMENTS] * 2, "")
    assert read(f"I ran `ls`{markup}")[1:] == ([ARGUMENTS], "I ran `ls`")
    assert find_calls(markup, TOOLS, families=["raw_json"]) is None
    for example in (f"Write `{markup}`.", f"Write ``{markup}``.", f"So:\n```\n{markup}\n```"):
        assert find_calls(example, TOOLS) is None


@pytest.mark.parametrize("markup", [markup for _, markup in MARKUP])
def test_markup_that_is_cut_short_never_gives_part_of_a_call(markup):
    for length in range(len(markup)):
        if (leak := find_calls(markup[:length], TOOLS)) and leak.calls:
            assert [json.loads(call.arguments) for call in leak.calls] == [ARGUMENTS]


def test_values_are_kept_as_they_were_written():
    gemma = '<|tool_call>call:f{zip:<|"|>say "a}",\n\\d<|"|>,at:{<|"|>a b<|"|>:[-1.5,true,null,{}]}}'
    assert read(gemma)[1] == [{"zip": 'say "a}",\n\\d', "at": {"a b": [-1.5, True, None, {}]}}]
    assert read("<tool_call>f<arg_key>zip</arg_key><arg_value>a\n</arg_value></tool_call>")[1] == [{"zip": "a\n"}]
    assert read("<tool_call>f</tool_call>")[:2] == ("glm", [{}])
    assert read(f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>f\n```json\n{TEXT}\n```<｜tool▁call▁end｜>")[1] == [
        ARGUMENTS
    ]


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
        "It looks like <tool_call>name</tool_call>, or <function=NAME> in Qwen.",
        '<invoke name="build"><parameter name="target">all</parameter></invoke>',
        "Harmony sends it to=functions.f in the <|channel|>commentary channel.",
        "<|channel|>final<|message|>It is 4.",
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
    assert Sieve()("```python\nx = 1") == "```python\nx = 1"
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
