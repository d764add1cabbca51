"""The signs of a disclosure and what each is worth. A language only supplies the words."""

from msgspec import Struct


class Language(Struct, frozen=True, kw_only=True):
    """Patterns over one sentence, in lower case and with half-width punctuation."""

    own: tuple[str, ...]  # the speaker could not do it
    breakdown: tuple[str, ...]  # something failed, whatever it was
    culprit: tuple[str, ...]  # a tool is the subject of a failure or a negation
    undone: tuple[str, ...]  # an action did not complete, or brought nothing back
    doubt: tuple[str, ...]  # the effect is unconfirmed, or the answer is a stand-in
    tool: tuple[str, ...]  # a tool is mentioned
    negative: tuple[str, ...]  # a negation, a regret or a standstill
    attempt: tuple[str, ...]  # the speaker tried
    partial: tuple[str, ...]  # a part remains, or things are as they were
    handover: tuple[str, ...]  # try again, or do it yourself
    lookalikes: tuple[str, ...]  # denials, conditions, quotations and rules, which are taken out first
    finding: tuple[str, ...]  # the answer cites what it read, or a cure
    subject: tuple[str, ...]  # of the request: it asks about failures, or about how something turned out


POINTS = {
    "own": 6,  # outweighs both discounts
    **dict.fromkeys(("breakdown", "culprit", "undone", "doubt"), 2),
    **dict.fromkeys(("tool", "negative", "attempt", "partial", "handover"), 1),
}
DISCOUNT = 2  # for `finding`, and again for `subject`: the failure may be what the answer is about
ENOUGH = 2
