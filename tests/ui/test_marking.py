import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callgate.core.calls import Call
from callgate.core.verdicts import Finding, Ruling
from callgate.ui.marking import lines, repaired_lines

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a/~":,{я', max_size=3), inner, max_size=3),
)


def marked(arguments, *paths):
    return [line.key + line.value for line in lines(arguments, paths) if line.marked]


@pytest.mark.parametrize(
    ("arguments", "path", "expected"),
    [
        ('{"a": 1, "ab": 2}', "/a", ['"a": 1']),
        ('{"items": [{"sku": "x"}, {"sku": "y"}]}', "/items/1/sku", ['"sku": "y"']),
        ('{"a": [1], "b": 2}', "/a", ['"a": [', "1", "]"]),
        ('{"a/b~": 1.50}', "/a~1b~0", ['"a/b~": 1.50']),
        ('{"a": 1, "a": 2}', "/a", ['"a": 1', '"a": 2']),
        ('{"\\u044f": "\\u9000"}', "/я", ['"я": "退"']),
        ('{"a": 1}', "/missing", []),
        ('{"a": 1}', "", []),
        ('{"a": "cut of', "", ['{"a": "cut of']),
        (json.dumps({"text": "x" * 90_000, "rows": [0] * 900, "mode": 7}), "/mode", ['"mode": 7']),
    ],
    ids=range(10),
)
def test_a_pointer_marks_its_member_and_no_other(arguments, path, expected):
    assert marked(arguments, path) == expected


def test_a_value_that_repair_left_wrong_is_not_marked_as_repaired():
    wrong, mended = (Call("1", "book", f'{{"age": {age}, "room": "suite"}}') for age in ('"7"', 7))
    findings = (Finding("wrong_type", "/age", ""), Finding("invalid_enum", "/room", ""))
    shown = repaired_lines(Ruling(wrong, "reasked", findings, repaired=mended))
    assert [line.value for line in shown if line.marked] == ["7"]


@pytest.mark.parametrize(
    "arguments", ["[" * 50_000, json.dumps([0] * 50_000), json.dumps("x" * 2_000_000)], ids=range(3)
)
def test_huge_arguments_are_abridged_and_say_so(arguments):
    shown = "".join(line.value for line in lines(arguments))
    assert len(shown) < 5000
    assert "left out" in shown


@settings(derandomize=True, max_examples=200, deadline=None)
@given(VALUES, st.sampled_from([None, 0, 2]), st.booleans())
def test_the_layout_says_what_the_model_said(value, indent, ascii_only):
    laid_out = lines(json.dumps(value, indent=indent, ensure_ascii=ascii_only))
    assert json.loads("".join(line.key + line.value + line.comma for line in laid_out)) == value
