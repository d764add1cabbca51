import re

import pytest

from callgate.core.calls import Result
from callgate.core.failures import looks_failed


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
    ],
)
def test_successes(text):
    assert not looks_failed(Result("1", text))


def test_the_clients_flag_and_the_users_patterns_count():
    assert looks_failed(Result("1", "fine", is_error=True))
    assert looks_failed(Result("1", "card declined"), [re.compile("declined")])
