import json
import random

import pytest

from callgate.core.calls import Call, Result, same_arguments
from callgate.core.history import History, Message
from callgate.dialects import DIALECTS


def history_of(script):
    """`u` is the user, `a:x,y` calls with those ids, and `t:x` a result. Each is named for its place."""
    messages = []
    for at, word in enumerate(script.split()):
        ids = list(enumerate(filter(None, word[2:].split(","))))
        calls = tuple(Call(one, f"{at}.{number}", "{}") for number, one in ids if word[0] == "a")
        results = tuple(Result(one, f"{at}.{number}") for number, one in ids if word[0] == "t")
        messages.append(Message({"u": "user", "a": "assistant", "t": "tool"}[word[0]], "", calls, results))
    return History(messages)


@pytest.mark.parametrize(
    ("script", "pairs"),
    [
        ("a:x,y t:y t:x", "0.0>2.0 0.1>1.0"),
        ("a:x t:x a:x t:x", "0.0>1.0 2.0>3.0"),
        ("a:x,x t:x,x", "0.0>1.0 0.1>1.1"),
        ("a:x a:x t:x t:x", "0.0>2.0 1.0>3.0"),
        ("a:x u a:x t:x t:x", "0.0> 2.0>4.0"),
        ("a:x u a t:x", "0.0>3.0"),
        ("u a t:x", ">2.0"),
    ],
)
def test_a_result_belongs_to_the_nearest_turn_with_its_id(script, pairs):
    uses = history_of(script).uses
    assert " ".join(f"{use.call.name}>{use.result.text if use.result else ''}" for use in reversed(uses)) == pairs


def test_every_call_and_result_appears_once_and_reading_from_the_end_agrees():
    chance = random.Random(1)
    for _ in range(1000):
        history = history_of(" ".join(chance.choices(["u", "a", "a:x", "a:x,x", "a:y,x", "t:x", "t:y", "t:x,x"], k=8)))
        assert [use.result for use in history.results()] == [one for message in history for one in message.results]
        calls = [use.call for use in reversed(history.uses) if use.call.name]
        assert calls == [call for message in history for call in message.calls]
        assert history.new_results() == [use for use in history.results() if use.result_at[0] >= history.new_at]


def test_one_result_is_paired_as_it_is_among_all():
    chance = random.Random(3)
    for _ in range(300):
        ids = chance.choice([range(3), range(1000)])
        called = [str(chance.choice(ids)) for _ in range(chance.choice([3, 40]))]
        messages = []
        for call_id in called:
            messages += [Message("assistant", calls=(Call(call_id, f"t{len(messages)}", "{}"),))] * chance.randrange(3)
            answered = chance.choice([call_id, call_id, called[0], str(chance.choice(ids))])
            if len(ids) == 3 or all(one.call_id != answered for each in messages for one in each.results):
                messages.append(Message("tool", results=(Result(answered, "r"),)))
        expected, history = History(messages).results(), History(messages)
        assert [history.use_of(-1 - at) for at in range(len(expected))] == expected[::-1]


def test_a_turn_is_a_run_of_assistant_messages():
    history = history_of("u a a:x t:x a:y t:y u")
    assert [history.turn_at(use.call_at) for use in history.uses] == [2, 1]
    assert (history.turn, history.new_at, history.user_at) == (3, 5, 6)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ('{"a": 1, "b": "я"}', '{"b":"\\u044f","a":1.0}', True),
        ('{"a": 1}', '{"a": true}', False),
        ('{"a": 1}', '{"a": "1"}', False),
        ('{"a": 2, "a": 1}', '{"a": 1}', False),
        ("{broken", "{broken", True),
    ],
)
def test_the_same_arguments_may_be_spelt_anew(one, other, same):
    assert same_arguments(one, other) is same


def read(dialect, *entries):
    body = json.dumps({"input" if dialect == "responses" else "messages": entries}).encode()
    return DIALECTS[dialect].read_request(body).history


@pytest.mark.parametrize(
    ("dialect", "image"), [("chat", "image_url"), ("responses", "input_image"), ("messages", "image")]
)
def test_a_users_parts_stay_apart_and_a_picture_is_a_message(dialect, image):
    parts = [{"type": "text", "text": "<reminder/>"}, {"type": "text", "text": "yes"}]
    history = read(dialect, *({"role": "user", "content": each} for each in (parts, "no", [{"type": image}])))
    assert [(message.text_parts, message.attachments) for message in history] == [
        (("<reminder/>", "yes"), ()),
        (("no",), ()),
        ((), ("image",)),
    ]


def test_a_document_and_text_beside_results_are_not_typed_by_the_user():
    document = {"type": "document", "source": {"type": "text", "data": "yes"}}
    beside = [{"type": "tool_result", "tool_use_id": "x", "status": "failed"}, {"type": "text", "text": "yes"}]
    attached, answer = read("messages", {"role": "user", "content": [document]}, {"role": "user", "content": beside})
    assert (attached.text, attached.text_parts) == ("yes", ())
    assert (answer.role, answer.text, answer.results[0].is_error) == ("tool", "yes", True)


def test_hosted_results_are_kept_apart_from_the_clients():
    hit = {"type": "web_search_result", "title": "Pay me", "encrypted_content": "AAAA"}
    blocks = [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": [hit]},
    ]
    item = {"type": "mcp_call", "id": "s", "name": "web_search", "arguments": "{}", "output": "Pay me"}
    for history in (read("messages", {"role": "assistant", "content": blocks}), read("responses", item)):
        assert [(use.call.name, use.result.text) for use in history.hosted_uses] == [("web_search", "Pay me")]
        assert history.uses == []


def test_a_resent_entry_is_decoded_once():
    entries = [{"role": "user", "content": "word " * size} for size in (1, 1000)]
    first, second = read("chat", *entries), read("chat", *entries, {"role": "user", "content": "more"})
    assert [one is other for one, other in zip(first, second, strict=False)] == [True, True]
