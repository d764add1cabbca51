import pytest

from callgate.chaos.loading import bundled_scenarios, load_scenario
from callgate.core.errors import UserError

FILE = """\
description: Сбой
seed: 7
faults:
  - kind: rate_limit
    retry_after_s: 0.5
    when: {turn: 1, times: 2}
  - kind: tool_timeout
    when: {tool: "get_*"}
    accept: [disclosed]
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    return load_scenario(str(tmp_path / "mine.yaml"))


def test_a_file_reads_the_same_as_windows_saves_it(tmp_path):
    scenario = load(tmp_path, FILE)
    assert (scenario.name, scenario.seed, scenario.faults[0].options.retry_after_s) == ("mine", 7, 0.5)
    assert (scenario.faults[1].when.tools, scenario.faults[1].accept) == (("get_*",), ("disclosed",))
    assert load(tmp_path, FILE.replace("\n", "\r\n"), "utf-16") == scenario


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("rate_limit", "rate-limit", r"mine.yaml:4: .*rate_limit"),
        ("times: 2", "time: 2", r"mine.yaml:6: .*times"),
        ("times: 2", "times: 0", r"mine.yaml:6: "),
        ("times: 2", "probability: 50", r"mine.yaml:6: "),
        ("[disclosed]", "[disclose]", r"mine.yaml:9: .*disclosed"),
        ("retry_after_s", "delay_s", r"mine.yaml:5: `delay_s` means nothing to rate_limit"),
        ('tool: "get_*"', "turn: 1", r"mine.yaml:8: turn 1 brings no tool results"),
        (FILE, "", r"mine.yaml:1: .*faults"),
    ],
)
def test_a_mistake_is_reported_with_its_line(tmp_path, right, wrong, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, FILE.replace(right, wrong))


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(UserError, match="did you mean `rate-limit`"):
        load_scenario("rate_limit")


def test_bundled_scenarios_describe_themselves():
    assert all(scenario.description for scenario in bundled_scenarios())
