"""The checks, in order. A stage runs only if those before it found nothing that stops the call."""

from callgate.guard.checks import (
    always,
    call_limit,
    denial,
    grounding,
    halt,
    offered,
    prerequisites,
    repeats,
    review,
    rules,
    schema,
    shell,
    sql,
    targets,
    tool_choice,
    truncation,
    undeclared,
)
from callgate.guard.proposal import Check

# Whether the call may be considered at all.
ADMISSION: tuple[Check, ...] = (denial.check, truncation.check)
# Whether it is well formed. Repair may answer these.
FORM: tuple[Check, ...] = (offered.check, tool_choice.check, schema.check, schema.check_registered, undeclared.check)
# The same for a hosted call that is still to run, whose definition only the provider has.
PENDING_FORM: tuple[Check, ...] = (schema.check_registered,)
# Whether it makes sense here, for a tool with no entry in the policy and for one that has some.
SENSE: tuple[Check, ...] = (repeats.check,)
ENTRY_SENSE: tuple[Check, ...] = (
    halt.check,
    call_limit.check,
    prerequisites.check,
    grounding.check,
    targets.check,
    sql.check,
    shell.check,
    rules.check,
    review.check,
    always.check,
    *SENSE,
)
