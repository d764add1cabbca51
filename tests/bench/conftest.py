import json
import re
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from callgate.cli import main

SCHEMA = {
    "type": "object",
    "properties": {"ticket": {"type": "integer"}, "priority": {"enum": ["low", "medium", "high"]}},
    "required": ["ticket", "priority"],
}


class Bench:
    """`callgate bench` in a folder of its own, where `desk.yaml` is a suite of like cases."""

    def __init__(self, folder, upstream):
        self.folder = folder
        self.flags = ["--upstream", upstream.url, "--model", "m"]
        self.write_suite()

    def write_suite(self, size=1, **keys):
        call = {"tool": "set_priority", "args": {"ticket": 7, "priority": "high"}}
        cases = [{"id": f"c{n}", "level": n % 5 + 1, "user": f"BenchCase {n}", "calls": [call]} for n in range(size)]
        tools = {"set_priority": {"description": "Sets a priority.", "parameters": SCHEMA}}
        (self.folder / "desk.yaml").write_text(json.dumps({"tools": tools, "cases": cases, **keys}))

    def __call__(self, *flags, suite="desk.yaml", status=0):
        return self.bare(*self.flags, "--suite", suite, *flags, status=status)

    def bare(self, *flags, status=0):
        self.done = CliRunner().invoke(main, ["bench", *map(str, flags)], catch_exceptions=False)
        assert self.done.exit_code == status, self.done.output
        return self.done

    @property
    def file(self):
        return max(self.folder.glob("bench-results/*.jsonl"), key=lambda path: path.stem)

    @property
    def trials(self):
        return [json.loads(line) for line in self.file.read_text(encoding="utf-8").splitlines()]

    @property
    def summary(self):
        return self.file.with_suffix(".summary.md").read_text(encoding="utf-8")

    def cells(self, label):
        """Of the summary's first row with this label."""
        return re.search(rf"^\| (?:&emsp;)?{re.escape(label)} \| (.*) \|$", self.summary, re.MULTILINE)[1].split(" | ")

    def rows(self, sql):
        with closing(sqlite3.connect(self.folder / "callgate.db")) as connection:
            return connection.execute(sql).fetchall()


@pytest.fixture
def bench(tmp_path, upstream, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("CALLGATE_DB", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("callgate.bench.endpoint._PAUSES_S", (0.0, 0.0, 0.0))
    return Bench(tmp_path, upstream)
