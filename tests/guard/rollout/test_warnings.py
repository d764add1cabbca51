import pytest

from callgate.guard.loading import build_policy, read_policy
from callgate.guard.rollout.warnings import file_warnings


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("tools:\n  pay: {after: [verify]}", "has no `succeeds_if`"),
        ("tools:\n  pay: {after: [verify]}\nunlisted_tools: block", "may not be called"),
        ("tools:\n  'p*': {after: [prove]}", "follow itself"),
        ("tools:\n  pay: {deny: true, max_calls: 1}", "no effect, since the tool is denied"),
        ("tools:\n  shell_ls: {deny: false}\n  'shell_*': {deny: true}", "makes no exception"),
        ("tools:\n  pay: {mode: observe}", "it has none"),
        ("tools:\n  pay: {mode: observe, succeeds_if: result.ok}", "only observed"),
        ("tools:\n  pay:\n", "is empty"),
        ("tools:\n  pay: {approver: {url: 'https://a.test', token_env: UNSET}}", "UNSET is not set"),
        ("tools:\n  pay: {approver: {url: 'http://a.test', token_env: SET}}", "unencrypted"),
        ("tools:\n  '*': {max_calls: 9}\nunlisted_tools: block", "stops none"),
        ("tools:\n  sh: {deny: true, mode: observe}\nunlisted_tools: block", "still lists the tool"),
        ("tools:\n  pay: {rules: [{require: 'calls.pya == []'}]}\nunlisted_tools: block", "`pya` is not listed"),
        ("tools:\n  pay: {schema: {properties: {to: {format: iban}}}}", "allows any text"),
        ("tools:\n  pay refund: {deny: true}", "U+0020"),
        ("version: 1\nredact: ['/[0-9]{16}/']", "slashes"),
        ("version: 1\nblock_message: Sorry.", "on_block: message"),
        ("tools: {pay: {deny: true}}\nmode: observe", "nothing is blocked"),
        ("tools: {pay: {sensitive: true}}\nrecord: metadata", "stateful turns"),
    ],
)
def test_a_likely_mistake_gets_one_warning_with_its_line(tmp_path, text, words):
    (tmp_path / "policy.yaml").write_text(text)
    document = read_policy(str(tmp_path / "policy.yaml"))
    ((line, message),) = file_warnings(document, build_policy(document), {"SET"})
    assert line == 2
    assert words in message
