"""A policy as values: what each entry demands, and what all the entries that match a tool demand together."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

from callgate.core.cache import remembered
from callgate.core.calls import Result
from callgate.core.exchanges import PolicyStamp
from callgate.core.failures import looks_failed
from callgate.core.schemas import Schema
from callgate.core.strictjson import MAX_DEPTH
from callgate.core.verdicts import Code, Finding, Mode, Person
from callgate.guard.expressions import Expression, parsed_result
from callgate.guard.names import Glob

if TYPE_CHECKING:
    from callgate.guard.shell.policy import ShellPolicy
    from callgate.guard.targets.trust import Trusted

ASKED: dict[str | None, Person] = {"ask_user": "user", "ask_operator": "operator"}
REVIEW_SUFFIX = "#review"
# Models invent names, so the memo of them is bounded.
_MAX_REMEMBERED = 4096
_MAX_REMEMBERED_CHARS = 256


class Approver(Struct, frozen=True):
    """An HTTP endpoint that approves or refuses each call."""

    url: str
    timeout_s: float = 60.0
    token_env: str | None = None
    when: Expression | None = None  # it is asked unless this is false


class Reviewer(Struct, frozen=True):
    """The OpenAI-compatible model that judges `review` rules."""

    url: str
    model: str
    key_env: str | None = None
    timeout_s: float = 30.0


class AskSettings(Struct, frozen=True):
    """The policy's `ask` key."""

    timeout_s: float = 600.0
    notify_url_env: str | None = None
    yes_patterns: tuple[re.Pattern[str], ...] = ()


class SqlLimits(Struct, frozen=True):
    """An entry's `sql` key."""

    arguments: tuple[str, ...]
    dialect: str
    statements: tuple[str, ...]
    tables: tuple[str, ...] | None
    functions: tuple[str, ...]


class TargetLimits(Struct, frozen=True):
    """An entry's `targets`, `new_targets` and `target_kinds`, with the keys that say what vouches for them."""

    paths: tuple[str, ...]
    new_paths: tuple[str, ...]
    kinds: tuple[str, ...]
    trusted: "tuple[Trusted, ...]"
    sources: tuple[Glob, ...] | None  # None for any tool


class Rule(Struct, frozen=True):
    """A CEL condition that a call must meet."""

    id: str
    require: Expression
    message: str
    enforced: bool
    otherwise: Person | None = None  # its own, or else its entry's


class PolicyEntry(Struct, frozen=True):
    """One key of `tools`."""

    glob: Glob
    enforced: bool = True  # False under the entry's own `mode: observe`
    deny: bool = False
    sensitive: bool = False
    reask: bool | None = None
    schema: Schema | None = None
    succeeds_if: Expression | None = None
    rules: tuple[Rule, ...] = ()
    grounded: tuple[str, ...] = ()
    from_user: tuple[str, ...] = ()
    after: tuple[Glob, ...] = ()
    max_calls: int | None = None
    approver: Approver | None = None
    otherwise: Person | None = None  # who is asked when one of its checks fails; None blocks
    always: Person | None = None
    shell: "ShellPolicy | None" = None
    sql: SqlLimits | None = None
    targets: TargetLimits | None = None
    untrusted: bool = False
    review: str = ""

    @property
    def review_id(self) -> str:
        """Names the `review` rule in findings, as a rule with no id goes by its entry."""
        return self.glob.text + REVIEW_SUFFIX

    def finding(self, code: Code, path: str, message: str, *, rule: str = "", value: str = "") -> Finding:
        """A finding of one of this entry's checks, to which its `mode` and its `otherwise` apply."""
        return Finding(code, path, message, rule, value, self.enforced, self.otherwise)

    @property
    def people(self) -> set[Person | None]:
        """Everyone whom it may ask about a call."""
        of_kinds = map(ASKED.get, self.shell.kinds.otherwise if self.shell else ())
        return {self.always, self.otherwise, *(rule.otherwise for rule in self.rules), *of_kinds}

    @property
    def protects(self) -> bool:
        guards = self.deny or self.approver or self.always or self.has_checks
        return (self.enforced and bool(guards)) or any(rule.enforced for rule in self.rules)

    @property
    def has_checks(self) -> bool:
        """Whether it has a check, beside its rules, that `otherwise` covers. Each makes its tools protected."""
        history_checks = self.sensitive or self.grounded or self.from_user or self.after or self.max_calls is not None
        return bool(history_checks or self.targets or self.shell or self.sql or self.review)


class ToolPolicy(Struct, frozen=True):
    """What holds for one tool. An entry that is only observed is among `entries`, and sets nothing else."""

    entries: tuple[PolicyEntry, ...]
    unlisted: bool  # and therefore denied
    sensitive: bool
    protected: bool
    reaskable: bool
    success_tests: tuple[Expression, ...]
    approvers: tuple[Approver, ...]


class Policy(Struct, frozen=True):
    """A loaded policy file: its settings, and its entries for tools."""

    stamp: PolicyStamp
    mode: Mode = "enforce"
    on_block: Literal["error", "message"] = "error"
    block_message: str | None = None
    repair: bool = True
    max_reasks: int = 2
    undeclared_arguments: Literal["flag", "block"] = "flag"
    unlisted_tools: Literal["allow", "block"] = "allow"
    leaked_calls: Literal["flag", "extract"] = "flag"
    max_failed_repeats: int = 3
    failure_patterns: tuple[re.Pattern[str], ...] = ()
    ask: AskSettings = AskSettings()
    reviewer: Reviewer | None = None
    entries: tuple[PolicyEntry, ...] = ()
    restrictive: bool = False  # never while the whole policy is only observed
    disarmed: bool = False  # an override turned a restrictive policy from enforcing to observing
    files: tuple[Path, ...] = ()
    max_depth: int = MAX_DEPTH  # of arguments; a limit of the proxy's and no key of the file
    _tool_policies: dict[tuple[str, ...], ToolPolicy] = field(default_factory=dict)
    _failure_tests: dict[tuple[Expression, ...], Callable[[Result], bool]] = field(default_factory=dict)

    def for_tool(self, names: tuple[str, ...]) -> ToolPolicy:
        if (tool_policy := self._tool_policies.get(names)) is None:
            tool_policy = self._combine([entry for entry in self.entries if entry.glob.matches(names)])
            if len(self._tool_policies) < _MAX_REMEMBERED and sum(map(len, names)) < _MAX_REMEMBERED_CHARS:
                self._tool_policies[names] = tool_policy
        return tool_policy

    def is_sensitive(self, name: str) -> bool:
        """Whether the policy calls the tool sensitive, enforced or not. `name` may be qualified."""
        return any(entry.sensitive for entry in self.for_tool(_names(name)).entries)

    def failed_as(self, names: tuple[str, ...], result: Result) -> bool:
        """Whether a result of the tool with these names is a failure."""
        return _failed(self.failure_patterns, self.for_tool(names).success_tests, result)

    def failure_test(self, names: tuple[str, ...]) -> Callable[[Result], bool]:
        """The same through the cache, for results that will come again."""
        tests = self.for_tool(names).success_tests
        if tests not in self._failure_tests:
            self._failure_tests[tests] = remembered(partial(_failed, self.failure_patterns, tests))
        return self._failure_tests[tests]

    def _combine(self, matching: Iterable[PolicyEntry]) -> ToolPolicy:
        entries = tuple(matching)
        enforced = [entry for entry in entries if entry.enforced]
        unlisted = not entries and self.unlisted_tools == "block"
        sensitive = any(entry.sensitive for entry in enforced)
        wishes = {entry.reask for entry in enforced}
        return ToolPolicy(
            entries,
            unlisted,
            sensitive,
            protected=unlisted or any(entry.protects for entry in entries),
            reaskable=False not in wishes and (True in wishes or not sensitive),
            success_tests=tuple(entry.succeeds_if for entry in enforced if entry.succeeds_if),
            approvers=tuple(dict.fromkeys(entry.approver for entry in enforced if entry.approver)),
        )


def _failed(patterns: Iterable[re.Pattern[str]], success_tests: tuple[Expression, ...], result: Result) -> bool:
    if result.running:
        return False
    if result.is_error or any(pattern.search(result.text) for pattern in patterns):
        return True
    if not success_tests:
        return looks_failed(result)
    variables = {"result": parsed_result(result.text)}
    return not all(test.evaluate(variables) is True for test in success_tests)


def _names(name: str) -> tuple[str, ...]:
    return (name, name.rpartition(".")[2]) if "." in name else (name,)
