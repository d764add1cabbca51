import pytest

from callgate.core.errors import UserError
from callgate.core.pricing import Rates
from callgate.server.proxy import ProxySettings


def load(folder, text):
    (folder / "callgate.yaml").write_text(text, encoding="utf-8")
    return ProxySettings("", "unused.db", config=str(folder / "callgate.yaml")).load_setup()


def test_paths_are_relative_to_the_file_and_not_to_the_working_directory(tmp_path, monkeypatch):
    (folder := tmp_path / "etc").mkdir()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "coding").write_text("mode: observe")
    (folder / "own.yaml").write_text("mode: observe")
    setup = load(
        folder,
        "agents:\n  a: {upstream: mock, policy: own.yaml}\n  кодер: {upstream: mock, policy: coding}\n"
        "prices:\n  our-llama: {input: 0.2, output: 0.6}",
    )
    assert {name: agent.policy.mode for name, agent in setup.agents.items()} == {"a": "observe", "кодер": "enforce"}
    assert setup.config.prices == {"our-llama": Rates(0.2, 0.6)}


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("a: {upstram: mock}", "unknown key `upstram`; did you mean"),
        ("a: {policy: coding}", "needs the key `upstream`"),
        ("a/b: {upstream: mock}", "cannot be an agent's name"),
        ("a: {upstream: api.example}", "`upstream` of a: api.example: not a URL"),
        ("a: {upstream: 'mock:gone.yaml'}", "gone.yaml: cannot be read"),
        ("a: {upstream: mock, policy: gone.yaml}", "no such policy file"),
        ("a: {upstream: mock, upstream_key_env: SET}", "needs `token_env`"),
        ("a: {upstream: mock, token_env: sk-secret}", "the name of an environment variable"),
        ("a: {upstream: mock, token_env: gsk_secret}", "is not set"),
        ("a: {upstream: mock, token_env: EMPTY}", "EMPTY is not set"),
        ("a: {upstream: mock, token_env: SPACED}", "holds a space"),
        ("a: {upstream: mock, token_env: SET, upstream_key_env: SET}", "the same value as the token"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_without_a_secret(tmp_path, monkeypatch, entry, said):
    for name, value in {"SET": "secret", "EMPTY": " ", "SPACED": "a secret"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match=r"callgate\.yaml:2: ") as raised:
        load(tmp_path, f"agents:\n  {entry}\n")
    assert said in str(raised.value)
    assert "secret" not in str(raised.value)


def test_a_config_with_no_agent_needs_an_upstream(tmp_path):
    with pytest.raises(UserError, match="nothing to serve"):
        load(tmp_path, "agents:")
