import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator
from msgspec.structs import replace

from callgate.core.errors import UserError
from callgate.core.yamlfile import published_schema
from callgate.guard.loading import load_policy


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("sensitve: true", "unknown key `sensitve`; did you mean `sensitive`?"),
        ("sensitive: yes", "write `true`"),
        ("deny:", "has no value"),
        ("grounded: to", 'write `["to"]`'),
        ("grounded: ['items[*].sku']", "write it like"),
        ("from_user: [/to]", "write it like"),
        ("after: ['a, b']", "neither a tool's name nor a glob"),
        ("after: ['verify_.*']", "neither a tool's name nor a glob"),
        ("approver: {url: 'https://me:secret@a.test'}", "use `token_env`"),
        ("rules: [{require: 'args.a >'}]", "not valid CEL"),
        ("rules: [{require: 'arg.a > 1'}]", "it can use `args`"),
        ("rules: [{require: 'size(args)'}]", "not true or false"),
        ("rules: [{id: a, require: 'true'}, {id: a, require: 'true'}]", "another rule"),
        ("""rules: [{require: 'args.a.matches("(")'}]""", "patterns are RE2"),
        ("""rules: [{require: 'matches(string(args.a), r"^(?!x)")'}]""", "no look-around"),
        ("""rules: [{require: 'args.a.all(x, !x.matches("[a" + "-"))'}]""", "patterns are RE2"),
        ("""succeeds_if: 'result.a.matches("a{2,1}")'""", "patterns are RE2"),
        ("schema: {properties: {a: {pattern: '('}}}", "cannot be used"),
        ("schema: {patternProperties: {'[': {}}}", "cannot be used"),
        ("schema: {properties: {a: {pattern: 'a{2,1}'}}}", "cannot be used"),
        ("succeeds_if: args.a", "it can use `result`"),
        ("schema: {properties: {a: {maximun: 5}}}", "did you mean `maximum`?"),
        ("schema: {amount: {maximum: 5}}", "arguments go under `properties`"),
        ("schema: {properties: {a: {format: datetime}}}", "did you mean `date-time`?"),
        ("schema: {properties: {a: {type: strng}}}", "cannot be used"),
        ("schema: {properties: {a: {enum: }}}", "has no value"),
        ("schema: {$ref: 'other.json'}", "cannot be used"),
        ("schema: {maximum: 5}", "has no effect here"),
        ("schema: {properties: {a: {type: array, maxLength: 5}}}", "has no effect here"),
        ("schema: {properties: {a: {exclusiveMinimum: true}}}", "give it a number"),
        ("schema: {then: {required: [a]}}", "no `if`"),
        ("schema: {properties: {a: {}, additionalProperties: false}}", "not under it"),
        ("succeeds_if: result.a // folded && result.b", "comment hides"),
        ("schema: {properties: {a: {pattern: “^a$”}}}", "curly quotes"),
        ("after: ['verify()']", "neither a tool's name nor a glob"),
        ("schema: gone.json", "no schema file"),
        (f"schema: {'a' * 300}", "no schema file"),
        ("approver: {url: 'localhost:9000'}", "http://"),
        ("approver: {url: 'http://a.test', token_env: $TOKEN}", "bare name"),
    ],
)
def test_a_mistake_in_an_entry_is_refused_with_its_line(guard, entry, words):
    with pytest.raises(UserError, match=r"policy\.yaml:3: ") as refusal:
        guard.policy(f"tools:\n  pay:\n    {entry}\n")
    assert words in str(refusal.value)


@pytest.mark.parametrize("key", ["redact", "failure_patterns"])
@pytest.mark.parametrize("pattern", ["'('", "'[[:digit:]]+'", r"'\d*'", r"'\b'", r'"\bkey"'])
def test_a_pattern_that_cannot_work_is_refused(guard, key, pattern):
    with pytest.raises(UserError, match=r"policy\.yaml:3: "):
        guard.policy(f"{key}:\n  - fine\n  - {pattern}\n")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("# to do", "pay.yaml:1: the file is {}"),
        ("type: object\nproperties:\n  to: {type: string}\n  amount:\n    maximum: n/a", "pay.yaml:5: "),
    ],
)
def test_a_schema_file_that_checks_nothing_or_cannot_be_used_is_refused_at_its_line(guard, tmp_path, content, words):
    (tmp_path / "pay.yaml").write_text(content)
    with pytest.raises(UserError) as refusal:
        guard.policy("tools: {pay: {schema: pay.yaml}}")
    assert words in str(refusal.value)


def test_a_name_may_start_with_a_tilde_and_one_that_no_file_can_have_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mine.yaml").write_text("mode: observe")
    assert load_policy("~/mine.yaml").mode == "observe"
    with pytest.raises(UserError, match="no such policy file"):
        load_policy("a" * 300)


def test_the_bundled_default_is_what_no_file_gives():
    bundled, built_in = load_policy("default"), load_policy()
    assert replace(bundled, stamp=built_in.stamp, files=()) == built_in


def test_a_schema_file_is_watched_and_is_part_of_the_policys_id(guard, tmp_path):
    stamps = set()
    for limit in (1, 9):
        (tmp_path / "pay.yaml").write_text(f"properties: {{amount: {{maximum: {limit}}}}}")
        policy = guard.policy("tools: {pay: {schema: pay.yaml}}")
        stamps.add(policy.stamp.id)
    assert len(stamps) == 2
    assert [path.name for path in policy.files] == ["policy.yaml", "pay.yaml"]


def test_an_override_of_the_mode_says_when_it_disarms(guard):
    denying = {"tools": {"pay": {"deny": True}}}
    assert guard.policy(denying).restrictive
    assert guard.policy(denying, mode="observe").disarmed
    assert not guard.policy({}, mode="observe").disarmed
    assert guard.policy({**denying, "mode": "observe"}, mode="enforce").restrictive


@pytest.mark.parametrize("name", ["policy", "cases"])
def test_the_published_schemas_are_valid(name):
    Draft202012Validator.check_schema(published_schema("guard", name))


def test_without_a_file_no_parser_of_files_or_rules_is_loaded():
    code = "import sys, callgate.guard.judge, callgate.guard.loading as l; l.load_policy(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"yaml", "jsonschema", "cel_expr_python"}.isdisjoint(modules)


def test_slashes_in_a_string_and_a_plain_comment_hide_nothing(guard):
    require = "args.to.startsWith('https://a') && args.to.matches(r'//\\w') // the shop\n && args.amount < 5"
    policy = {"tools": {"pay": {"rules": [{"require": require}]}}}
    assert guard.rule(policy, "pay", {"to": "https://a", "amount": 4}) == "allowed"
    assert guard.rule(policy, "pay", {"to": "https://a", "amount": 5}) == "blocked rule_violated"


@pytest.mark.parametrize(
    "require",
    ['args.a.matches("(" + args.b + ")")', 'args.a.matches("(" + "a)")', """args.a != 'x.matches("(")'"""],
)
def test_what_is_only_part_of_a_pattern_is_not_refused(guard, require):
    assert guard.rule({"tools": {"pay": {"rules": [{"require": require}]}}}, "pay", {"a": "a", "b": "a"}).startswith(
        ("allowed", "flagged")
    )
