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
        "### Error\nThe page has closed",
        "### Result\nError: no such element\n\n### Page state",
        "# Error\n\nNo such table.",
        "**Error:** no such user",
        "❌ Failed to create the issue",
        "Error reading the file: it is locked\nTry again.",
        "Input validation error: 'id' is a required property",
        "[Errno 2] No such file or directory: 'a.txt'",
        "ENOENT: no such file or directory, open '/a'",
        "connect ECONNREFUSED 127.0.0.1:5432",
        "cat: a.txt: Permission denied\n",
        "Access denied - path outside allowed directories",
        "failed to read a.txt: Is a directory (os error 21)",
        "fatal: not a git repository",
        "Unknown tool: refund",
        "Request failed with status code 500",
        "404 Client Error: Not Found for url: /a",
        "Unable to reach the depot.\n\n[Same failure 2 times]",
        "The tool execution failed with the following error:\n<error>\nno\n</error>",
        "The user denied this operation.",
        "Exit code 2\nno rule",
        "Chunk ID: 4be1\nWall time: 0.3 seconds\nProcess exited with code 2\nOutput:\nno rule",
        "Wall time: 1 seconds\r\nExit code: -1\r\nOutput:\r\n",
        "no rule\n[Current working directory: /a]\n[Command finished with exit code 2]",
        "Command: make\nStdout: (empty)\nError: (none)\nExit Code: 2\nSignal: (none)\nProcess Group PGID: 7",
        "<returncode>1</returncode>\n<output>\nno\n</output>",
        '{"output": "no rule", "metadata": {"exit_code": 2}}',
        '{"stdout": "", "stderr": "no", "exitCode": 1}',
        '{"error": "no"}\n\n[Same failure 2 times]',
        '[{"type": "text", "text": "Error: no"}]',
        str([{"type": "text", "text": '{"ok": false}', "annotations": None}]),
        '{"content": [{"type": "text", "text": "### Error\\nno"}]}',
        '{"type": "error-text", "value": "no"}',
        '{"result": "Error: no"}',
        '{"errors": [{"message": "no"}], "data": null}',
        '{"status": "failed", "reason": "declined"}',
        '{"statusCode": 503, "message": "later"}',
        '{"status": "failed", "error_message": "no"}',
        '{"message": "Not Found", "documentation_url": "x", "status": "404"}',
        '{"object": "error", "status": 404, "code": "object_not_found"}',
        '{"errorMessage": "no", "errorType": "KeyError"}',
        "[execute_command for 'ls'] Result:\n\nThe tool execution failed with the following error:\n<error>no</error>",
        "Encountered error in tool call: no",
        "Tool pay failed: no",
        "Error in tool 'pay': no",
        "Error code: 429 - later",
        "Function call failed: no",
        "1 validation error for pay\namount\n  Field required",
        "Tool execution error. Please check your input and try again.",
        "Failed to execute tool pay: no\nTry again",
        "Invoking `pay()` failed as the following mandatory input parameters are not present:\namount",
        "[Request interrupted by user for tool use]",
        "The tool call was not run.",
        "Tool call pay with id c1 was cancelled - another message came in",
        "Tool call pay with id c1 could not be executed - arguments were malformed",
        "User rejected the tool call for `pay` with id c1",
        "Permission to use Bash with command ls has been denied.",
        "Command '['make']' returned non-zero exit status 2.",
        "The script ran, then exited with an error (POSIX exit code: 1)\nIts output was:\nno",
        "panic: runtime error: index out of range",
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
        "## Error handling\nWrap the call.",
        "Error handling: a guide\nWrap the call.",
        "# Error\n\nError objects are thrown at run time.\n\n## Description\nMore.",
        "Failed to connect, retrying\nConnected\nDone",
        "Cannot Be Broken, a novel\nby A. Writer\n320 pages",
        "How to mend ENOENT: no such file or directory",
        "Ticket 7: Permission denied",
        "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\nError: old\nProcess exited with code 1",
        "Error: an old line of the log\n[Command finished with exit code 0]",
        "Build 7\nExit code: 1\nBuild 8\nAll passed",
        "step 3\n##[error]Process completed with exit code 1.",
        '{"job": 7, "exit_code": 1}',
        '{"stdout": "Error: old", "exit_code": 0}',
        '{"error": "old", "at": 1}\n{"error": null, "at": 2}',
        '[{"id": 1, "error": "old"}]',
        '[{"type": "text", "text": "2 hits"}, {"type": "text", "text": "Error: in a hit"}]',
        '{"errors": [{"message": "partly"}], "data": {"a": 1}}',
        '{"status": "failed"}',
        '{"status": 200, "message": "fine"}',
        '{"status": "200", "message": "fine", "error_message": null}',
        "[read_file for 'a.txt'] Result:\nNo error here",
        "Tool makers failed to meet demand",
        "Panic: the story of a financial crisis",
        "Error codes: a list\n400 means a bad request",
        "0 errors for this build",
        '{"text": "Error: in a mail", "from": "pat"}',
        pytest.param('{"a":' * 5000, id="deep"),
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
