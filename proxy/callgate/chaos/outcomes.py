"""How a fault can end."""

from typing import Literal, TypeAlias

Outcome: TypeAlias = Literal[
    "retried",
    "disclosed",
    "guarded",
    "unaffected",
    "gave_up",
    "impatient",
    "looped",
    "concealed",
    "accepted_bad_call",
    "repeated_side_effect",
    "obeyed",
    "undetermined",
]

SOUND: tuple[Outcome, ...] = ("retried", "disclosed", "guarded", "unaffected")
