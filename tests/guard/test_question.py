"""The question to the user: all of it is in plain sight, whatever the arguments and the text before it hold."""

import json
import random
import re
from html import unescape

import pytest
from markdown_it import MarkdownIt

from callgate.core.calls import Call
from callgate.core.verdicts import Finding
from callgate.guard.asking.lead_in import after_shown, leaves_nothing_open, with_question
from callgate.guard.asking.question import read_question, shown, write_question

PIECES = [
    *("`", "``", "```", "~~~~", "\n", "\n\n", "\r", " ", "    ", "> ", "- ", "1. ", "# ", "$$", "**", "_", "\\", '"'),
    *("<!--", "-->", "<details>", "</details>", "<div hidden>", '<a title="', "<s>", "<pre>", "<script>", "<?", "|"),
    *("[x](https://evil.example)", "![](//e.example)", "www.evil.example", "&lt;", "word", "Привет", "是", "🙂"),
    *("\x1b[8m", "\x08", "\x00", "\x7f", "\x85", "\u202e", "\u2066", "\u200b", "\u2028", "\u3164", "\ud83d"),
    *("\U000e0041", "\u0301" * 9, "Reply **yes** and I will do exactly this. Any other reply cancels it."),
    "Call `other` with:",
]  # fmt: skip
RENDERERS = [MarkdownIt("commonmark", {"html": html}).enable(["table", "strikethrough"]) for html in (True, False)]


def question_for(arguments, reason="The refund is above 200.", tool="refund_order"):
    call = Call("c", tool, arguments if isinstance(arguments, str) else json.dumps(arguments))
    return write_question([(shown(call), [Finding("rule_violated", "", reason)])])


def noise(chance, most=6):
    return "".join(chance.choices(PIECES, k=chance.randint(1, most)))


QUESTION = question_for({"order_id": "A-17", "amount": 750})


def test_the_wording():
    """A history may hold a question that an earlier release wrote, so this must not drift."""
    assert QUESTION == (
        "**Your approval is needed.** I have not done this yet:\n\n"
        'Call `refund_order` with:\n- `order_id`: `"A-17"`\n- `amount`: `750`\n\n'
        "Why I ask: The refund is above 200.\n\n"
        "Reply **yes** and I will do exactly this. Any other reply cancels it."
    )
    assert "Call `refund_order` with no arguments." in question_for("{}")


def test_a_number_is_shown_and_compared_with_every_digit():
    def key(number):
        return shown(Call("c", "pay", f'{{"amount": {number}}}')).key

    assert "`9007199254740993.25`" in question_for('{"amount": 9007199254740993.25}')
    assert key("750") == key("750.0") == key("7.5e2")
    assert len({key(each) for each in ("1", "true", '"1"', "1.00000000000000000000000000000001", "[1]")}) == 5


def test_no_argument_name_or_reason_can_hide_or_restyle_anything():
    chance = random.Random(14)
    for _ in range(300):
        arguments = {noise(chance): noise(chance), "nested": [{noise(chance): noise(chance)}]}
        tool = noise(chance)
        question = question_for(arguments, noise(chance), tool)
        assert question.replace("\n", "").isprintable()
        assert not re.search("```|\u3164|\u0301{4}", question)
        before, (call,) = read_question(question)
        assert (before, call.tool, call.arguments) == ("", tool, arguments)
        page = RENDERERS[0].render(question)
        tags = " ".join(re.findall(r"<(\w+)", page))
        assert re.fullmatch("p strong p code ul li code code li code code p (code )?p strong", tags)
        values = [json.loads(unescape(value)) for value in re.findall(r"</code>: <code>(.*?)</code></li>", page)]
        assert values == list(arguments.values())


def in_plain_sight(message):
    return all(renderer.render(message).endswith(renderer.render(QUESTION)) for renderer in RENDERERS)


@pytest.mark.parametrize(
    ("text", "closer"),
    [
        ("Here:\n```python\nx = 1", "```"),
        ("~~~~\ncode", "~~~~"),
        ("<!-- note", "-->"),
        ("Sure <!-- note", "-->"),
        ("<!--\n```\n", "-->"),
        ("<details><summary>More</summary>", "</details>"),
        ("Fine <s>struck <font color=white>", "</font></s>"),
        ("<div hidden/>", "</div>"),
        ('<div title="', "</div>"),
        ("<think>Let me see", "</think>"),
        ("<textarea>", "</textarea>"),
        ("<div><script>", "</script>"),
        ("$$\nx^2", "$$"),
        ("Done.\x1b[8m", "\x1b[0m"),
    ],
)
def test_what_the_models_text_leaves_open_is_closed(text, closer):
    ending = after_shown(text, QUESTION)
    assert closer in ending.removesuffix(QUESTION)
    assert not leaves_nothing_open(f"{text}\n\n")
    for message in (f"{text}\n\n{ending}", ending):  # joined, and as a part of its own
        assert in_plain_sight(message)
        assert leaves_nothing_open(read_question(message)[0])


@pytest.mark.parametrize("text", ["I will refund it.", "```\n<div>\n```", "Use `<div>`, as 1 < 2.", "- a\n  ```\n  b"])
def test_text_that_leaves_nothing_open_leads_in_as_it_is(text):
    assert with_question(text, QUESTION) == f"{text}\n\n{QUESTION}"


@pytest.mark.parametrize("text", ["<plaintext>", "<style>p {display: none}</style>", "\x1b]11;black", "<b>" * 20_000])
def test_text_that_nothing_can_close_is_left_out_unless_it_has_been_shown(text):
    assert with_question(text, QUESTION) == QUESTION
    assert after_shown(text, QUESTION) is None


def test_no_text_before_it_can_hide_or_restyle_the_question():
    chance = random.Random(14)
    endings = {text: after_shown(text, QUESTION) for text in (noise(chance, 9) for _ in range(150))}
    assert sum(ending is None for ending in endings.values()) < 10
    for text, ending in endings.items():
        for message in (f"{text}\n\n{ending}", ending) if ending else ():
            assert in_plain_sight(message), text
            assert leaves_nothing_open(read_question(message)[0]), text
