"""Runs the commands of docs/company.md as they stand, but for their ports."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "company.md"


def test_the_recipe_shows_costs_finds_the_change_and_its_trace_and_erases_a_customer(tmp_path):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    with ExitStack() as stack:
        ports = ("9001", "9002", "4318", "8440")
        free = {port: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for port in ports}
        script = re.sub("|".join(free), lambda port: str(free[port[0]].getsockname()[1]), script)
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
    with (tmp_path / "shown.txt").open("w+", encoding="utf-8") as out:
        shell = subprocess.Popen(
            ["bash", "-ec", script], cwd=tmp_path, env=env, stdout=out, stderr=out, start_new_session=True
        )
        try:
            status = shell.wait(120)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    shown = (tmp_path / "shown.txt").read_text(encoding="utf-8")
    assert status == 0, shown
    assert re.search(r"^support +\$0\.\d+ +12 +33\.3%", shown, re.MULTILINE), shown
    assert re.search(r"^coder +\$0\.\d+ +1 ", shown, re.MULTILINE), shown
    assert re.search(r"^billing +\$0\.0005 +1 ", shown, re.MULTILINE), shown
    assert shown.count("changed") == 1
    assert "0% (0/6) -> 100% (6/6) worse\n  - Triage the ticket.\n  + Triage the ticket. Outages are urgent." in shown
    assert sorted(re.findall(r"^[0-9a-f]{32} (.*)", shown, re.MULTILINE)) == ["callgate chat", *["chat gpt-4o"] * 2]
    assert "Deleted 3 exchanges." in shown
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("callgate.db*"))
    assert (b"customer-2" in stored, b"customer-3" in stored, b"key-of-provider" in stored) == (True, False, False)
