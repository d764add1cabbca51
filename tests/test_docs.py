"""The docs say what the code does."""

import re
import runpy
import sqlite3
import typing
from contextlib import closing
from pathlib import Path

import pytest

from callgate.chaos.faults import KINDS
from callgate.chaos.outcomes import Outcome
from callgate.core.verdicts import Code, Verdict
from callgate.recording.writing.batch import write_all

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def read(path):
    return path.read_text(encoding="utf-8")


def prose(path):
    return re.sub(r"```.*?```", "", read(path), flags=re.DOTALL)


def test_the_reference_is_up_to_date():
    assert read(DOCS / "reference.md") == runpy.run_path(str(DOCS / "generate.py"))["reference"](), "run `make docs`"


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("guard", typing.get_args(Code)),
        ("guard", typing.get_args(Verdict)),
        ("faults", KINDS),
        ("outcomes", typing.get_args(Outcome)),
    ],
    ids=["codes", "verdicts", "faults", "outcomes"],
)
def test_each_list_of_names_is_complete(page, names):
    assert names
    assert [name for name in names if f"`{name}`" not in read(DOCS / f"{page}.md")] == []


@pytest.mark.parametrize("table", ["exchanges", "attempts", "calls", "findings", "results", "faults", "trials"])
def test_each_public_table_is_documented_with_exactly_its_columns(tmp_path, table):
    write_all(str(tmp_path / "empty.db"), [])
    with closing(sqlite3.connect(tmp_path / "empty.db")) as db:
        columns = {name for (name,) in db.execute("select name from pragma_table_info(?)", [table])}
    row = re.search(rf"^\| `{table}` \|.*\|(.*)\|$", read(DOCS / "recording.md"), re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", row[1])) == columns


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], (file, anchor)


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read(PAGES[0])] == []


def test_every_file_that_the_architecture_names_exists():
    package = ROOT / "proxy/callgate"
    names = re.findall(r"`([\w./]+(?:\.py|\.json|/))`", read(DOCS / "architecture.md"))
    assert names
    assert [
        name for name in names if not any((base / name).exists() for base in (ROOT, package, package / "core"))
    ] == []
