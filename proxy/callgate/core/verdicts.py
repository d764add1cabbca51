"""What the guard says of a call: findings, and a verdict."""

from typing import Literal, TypeAlias, get_args

from msgspec import Struct, structs

from callgate.core.calls import Call

Verdict: TypeAlias = Literal[
    "allowed", "repaired", "flagged", "unchecked", "approved", "reasked", "asked", "blocked", "withheld"
]
DELIVERED: frozenset[Verdict] = frozenset({"allowed", "repaired", "flagged", "unchecked", "approved"})

Mode: TypeAlias = Literal["enforce", "observe"]
# Whom callgate asks: the user in the conversation, or an operator while the exchange waits.
Person: TypeAlias = Literal["user", "operator"]

# What a model can put right when told: repair, else re-ask, else block.
Mistake: TypeAlias = Literal[
    "unknown_tool",
    "malformed_arguments",
    "missing_argument",
    "undeclared_argument",
    "wrong_type",
    "invalid_enum",
    "invalid_format",
    "constraint_violated",
    "tool_choice_violated",
    "ungrounded_argument",
    "missing_prerequisite",
    "repeated_failure",
]
MISTAKES: frozenset[Mistake] = frozenset(get_args(Mistake))

Code: TypeAlias = Literal[
    Mistake,
    # Refusals: block, since asking again would coach the model round the rule.
    "tool_denied",
    "rule_violated",
    "destructive_command",
    "sql_not_allowed",
    "untrusted_target",
    "review_failed",
    "call_limit_exceeded",
    "halted_after_failure",
    "approval_required",
    "approval_refused",
    "truncated_call",
    # Doubt: block a protected tool, pass any other as unchecked.
    "cannot_check",
    # Advice: recorded, never blocks.
    "missing_call",
    "leaked_call",
]


OriginKind: TypeAlias = Literal["user", "field", "prose", "none"]


class Origin(Struct, frozen=True):
    """Where a value came from. For `prose` in a result, the rest says which was the first to hold it."""

    kind: OriginKind
    tool: str = ""
    turn: int = 0  # in which that tool was called
    call_id: str = ""
    found: str = ""  # the value as that result spells it
    words: str = ""  # a few words round it, without markup or matches of `redact`


class Finding(Struct, frozen=True):
    """One thing that a check found wrong with a call or a reply."""

    code: Code
    path: str  # a JSON Pointer into the arguments; empty for the whole call
    message: str  # does not repeat the tool's name: `/priority is "urgent"; allowed: "low", "high"`
    rule: str = ""  # the id of the policy rule that raised it
    value: str = ""  # the offending value as (cut) JSON, where there is one
    enforced: bool = True  # False for advice, and for checks that are only observed
    ask: Person | None = None  # whose yes lets the call pass in spite of it; None if nobody's does
    origin: Origin | None = None  # of an untrusted target
    expression: str = ""  # of a broken rule, as the policy has it; the client is never told
    reads: tuple[str, ...] = ()  # a JSON Pointer to each argument that the expression names


class Ruling(Struct, frozen=True):
    """The verdict on one call, with the findings behind it."""

    call: Call  # as proposed
    verdict: Verdict
    findings: tuple[Finding, ...] = ()  # of a repaired call: what repair put right
    repaired: Call | None = None
    sensitive: bool = False
    ask: Person | None = None  # who was asked about it; of a flagged call, who would have been

    @property
    def final(self) -> Call:
        return self.repaired or self.call

    def lost(self) -> "Ruling":
        """The ruling on a call whose reply broke off on its way to the agent."""
        is_lost = self.verdict in DELIVERED and not self.call.has_run
        return structs.replace(self, verdict="withheld") if is_lost else self
