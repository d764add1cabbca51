import json
import random

import pytest

from callgate.core.calls import Result
from callgate.core.failures import as_json, looks_failed


@pytest.mark.parametrize(
    "text",
    [
        "Error: no such user",
        "\n ERROR 503",
        "Error invoking tool 'x' with kwargs",
        "An error occurred while running the tool. Please try again.",
        "Tool 'x' timed out after 3 seconds.",
        "Tool 'x' failed",
        "Tool execution was not approved.",
        "Invalid input for tool x",
        "Model tried to call unavailable tool 'x'",
        "httpx.ConnectError: refused",
        "Ошибка: нет связи",
        "错误：超时",
        '"Error: quoted"',
        '{"error": {"code": 500}}',
        '{"success": false}',
        str({"error": 'it\'s "declined"\x00', "retry": None}),
        str({"ok": False}),
        '\ufeff{"error": "no"}',
        '{"type": "text", "text": "Error: no"}',
        pytest.param('{"error": "no", "trace": "%s"}' % ("x" * 200_000), id="long"),
        "No such id\n\nFix the errors and try again.",
        "Tool call execution denied.",
        '{"content": [], "isError": true}',
    ],
)
def test_failures(text):
    assert looks_failed(Result("1", text))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Error rate is 0.1%",
        "Errors: 0",
        "The log says\nError: disk full",
        '{"error": null, "id": 1}',
        '{"job": {"error": "old"}}',
        '{"status": "failed", "payment": 7}',
        '{"error": "cut',
        "[]",
        str({"error": None, "note": "'error': True"}),
        '{"type": "text", "text": "No error"}',
    ],
)
def test_successes(text):
    assert not looks_failed(Result("1", text))


def test_the_clients_flag_counts():
    assert looks_failed(Result("1", "fine", is_error=True))


def test_what_python_prints_reads_as_the_same_value():
    chance = random.Random(4)
    for _ in range(500):
        text = "".join(chance.choices(["'", '"', "\\", "x", "\n", "\x01", "True", "я", "\u2028", " "], k=6))
        value = {"a": [text, True, None, 1.5], text: False}
        assert json.loads(as_json(str(value))) == value
