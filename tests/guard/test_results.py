import datetime
import decimal
import enum
import json
import random
import uuid
from collections import OrderedDict
from dataclasses import dataclass

import pytest
import yaml

from callgate.guard.results import as_data, read


class Status(enum.Enum):
    SENT = "sent"
    DRAFT = 7


@dataclass
class Mail:
    id: str
    at: datetime.datetime
    status: Status


def scalars(text):
    return read(text).scalars()


@pytest.mark.parametrize("dump", [json.dumps, repr, yaml.safe_dump, lambda value: yaml.safe_dump(value, width=20)])
def test_any_text_comes_back_whole_from_each_format(dump):
    chance = random.Random(1)
    pieces = ["a", "é", "是", " ", "\n", "'", '"', "\\", ": ", "- ", "#", ", ", "[", "{", "(", "0", "no", "\xa0", "@"]
    for _ in range(150):
        value = [{"body": "".join(chance.choices(pieces, k=chance.randrange(1, 25))), "n": [4, 2.5, None, True]}]
        assert as_data(read(dump(value))) == value


def test_no_input_raises():
    chance = random.Random(2)
    pieces = [
        *"[]{}()<>,:='\"\\&*!|?#-\n\t\0 a1",
        "\ud800",
        "a(",
        "<A.b: ",
        "date(",
        "&x ",
        "*x",
        "---\n",
        ": ",
        "1e999",
    ]
    for _ in range(3000):
        as_data(read("".join(chance.choices(pieces, k=chance.randrange(12)))))


def test_scalars_keep_their_spelling():
    text = "phone: +4712345678\nid: 0041\nday: 2027-03-05\ncountry: no\nat: 1:30\nhex: 0x1F\nsize: 1_000\n"
    assert list(as_data(read(text)).values()) == ["+4712345678", "0041", "2027-03-05", "no", "1:30", "0x1F", "1_000"]
    assert scalars('{"v": 1.10, "id": 12345678901234567890123}') == ["v", "id", "1.10", "12345678901234567890123"]


def test_objects_are_read_as_python_prints_them():
    at = datetime.datetime(2027, 3, 13, 9, 30, tzinfo=datetime.UTC)
    printed = [Mail("3", at, Status.SENT), decimal.Decimal("9.50"), uuid.UUID(int=1), Status.DRAFT, object(), {4}]
    assert as_data(read(repr(printed))) == [
        {"id": "3", "at": "2027-03-13T09:30:00", "status": "sent"},
        *("9.50", str(uuid.UUID(int=1)), "DRAFT", None, [4]),
    ]
    assert scalars(repr(OrderedDict(to="bo", wait=datetime.timedelta(days=13)))) == ["to", "bo", "wait"]
    assert as_data(read("id=3 name='Bo' tags=('a',)")) == {"id": 3, "name": "Bo", "tags": ["a"]}


@pytest.mark.parametrize(
    "wrapped",
    [
        '[{"type": "text", "text": "to: bo"}]',
        '{"type": "text", "text": "{\\"to\\": \\"bo\\"}", "annotations": null}',
        '{"content": [{"type": "text", "text": "{\'to\': \'bo\'}"}], "isError": false}',
        "meta=None content=[TextContent(type='text', text='to: bo', annotations=None)] isError=False",
        "\ufeffto: bo\r\n",
        "  to: bo\n",
        '{"to": "bo"}\n{"to": "bo"}',
        "to: bo\n---\nto: bo\n",
        "to: !!python/name:os.getcwd bo",
    ],
)
def test_wrappers_and_habits_make_no_difference(wrapped):
    assert scalars(wrapped) == ["to", "bo"]


@pytest.mark.parametrize(
    "text",
    [
        '[{"type": "text", "from": "ana", "text": "to: bo"}]',
        '"{\\"to\\": \\"bo\\"}"',
        json.dumps([{"type": "text", "text": json.dumps([{"type": "text", "text": "to: bo"}])}]),
        "body: |\n  to: bo\n",
        "bo # and nobody else",
        r"""[{'body': 'it\', bo, \'s "so"', 'odd': 1 + 1}]""",
        "Hello.\n---\nto: bo\n",
    ],
)
def test_text_inside_a_value_is_never_more_fields(text):
    assert "bo" not in scalars(text)


def test_an_alias_stands_for_its_value():
    assert as_data(read("a: &x [1]\nb: *x")) == {"a": [1], "b": [1]}


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)),
        "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 100)),
        f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 50}]",
        "a: &a [*a]",
        "[" * 100_000,
        "- " * 500 + "x",
        json.dumps([0] * 150_001),
        json.dumps(["x" * 4_000_000]),
    ],
    ids=["doubling", "chained", "long", "cycle", "brackets", "dashes", "values", "size"],
)
def test_past_a_limit_a_result_is_text(text):
    assert read(text).values == [text.strip()]
