import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

WITHOUT_SDK = "import sys; sys.modules['openai'] = None; "


@pytest.mark.parametrize(("prelude", "client"), [("", "the openai SDK"), (WITHOUT_SDK, "plain HTTP")])
def test_the_demo_shows_each_scene_and_what_was_recorded(tmp_path, prelude, client):
    command = [sys.executable, "-c", prelude + "from callgate.cli import main; main()", "demo", "--db", "demo.db"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False)
    assert (result.returncode, result.stderr) == (0, "")
    for shown in (client, "scripted model", "ran get_weather", "ran set_priority", "injected rate_limit", "HTTP 422"):
        assert shown in result.stdout
    assert result.stdout.index("Your approval is needed") < result.stdout.index("ran refund_order")
    assert "ran transfer_funds" not in result.stdout
    assert "read_inbox returned in turn" in " ".join(result.stdout.split())
    assert "ran pay_bill" not in result.stdout
    assert "kept in demo.db" in result.stdout
    with closing(sqlite3.connect(tmp_path / "demo.db")) as db:
        verdicts = [verdict for (verdict,) in db.execute("select verdict from calls order by id")]
        assert verdicts == ["allowed", "reasked", "allowed", "asked", "approved", "allowed", "asked", "blocked"]
        assert db.execute("select kind, outcome from faults").fetchall() == [("rate_limit", "retried")]
