import random

import pytest
from rich.cells import cell_len

from callgate.cli.log.rows import listed
from callgate.cli.printing import Column, table
from callgate.cli.shortening import shortened
from callgate.core.verdicts import Ruling
from callgate.recording import queries
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.recording import samples

TOOLS = {f"mcp__github_enterprise__{end}": end for end in ("list_issues", "list_commits", "create_issue")}
MODELS = {
    "us.anthropic.claude-3-5-sonnet-20241022-v2:0": "5-sonnet",
    "us.anthropic.claude-3-7-sonnet-20250219-v1:0": "7-sonnet",
    "us.anthropic.claude-3-5-haiku-20241022-v1:0": "5-haiku",
}
RUNS = {f"core-en-20261225-120000-us.anthropic.claude-3-5-haiku-{guard}": guard for guard in ("on", "off")}


@pytest.mark.parametrize("telling", [TOOLS, MODELS, RUNS, {"mcp__github_enterprise__list_issues": "list_issues"}])
def test_a_narrow_column_keeps_the_words_that_tell_real_names_apart(telling):
    _, *lines = table([Column("NAME", least=10), Column("N")], [[name, "1"] for name in telling], 19)
    for line, words in zip(lines, telling.values(), strict=True):
        assert words in line.plain
        assert line.cell_len <= 19


def test_no_two_names_ever_look_alike_and_those_that_fit_stay_whole():
    rng = random.Random(0)
    pieces = ["a", "b", "-", "__", ".", "…", " ", "查询", "20261225", "x" * 30, "claude"]
    for _ in range(300):
        names = {"".join(rng.choices(pieces, k=rng.randint(1, 9))) for _ in range(rng.randint(1, 8))}
        forms = shortened(names, room := rng.randint(8, 30))
        assert len(set(forms.values())) == len(names)
        assert all(forms[name] == name for name in names if cell_len(name) <= room)
        assert cell_len(shortened([one := min(names)], room)[one]) <= room


def test_a_list_in_eighty_columns_shows_which_model_called_which_tool(tmp_path):
    made = [
        samples.exchange(calls=[Ruling(samples.call(name=tool), "allowed")], model=model)
        for tool, model in zip(TOOLS, MODELS, strict=True)
    ]
    write_all(db := str(tmp_path / "names.db"), made)
    with open_store(db) as store:
        _, *lines = listed(queries.list_exchanges(store).rows[::-1], 80)
    for line, tool, model in zip(lines, TOOLS.values(), MODELS.values(), strict=True):
        assert (tool in line.plain, model in line.plain, line.cell_len <= 80) == (True, True, True), line.plain
