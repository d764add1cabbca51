"""What the guard decided about one reply, and how that is put to the model and to the agent."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.errors import ErrorResponse
from callgate.core.schemas import MAX_FINDINGS
from callgate.core.strictjson import cut, well_formed
from callgate.core.verdicts import DELIVERED, MISTAKES, Finding, Ruling, Verdict
from callgate.guard.policy import REVIEW_SUFFIX, Approver, PolicyEntry

Action: TypeAlias = Literal["deliver", "reask", "ask_user", "ask_operator", "block"]
DueReview: TypeAlias = tuple[int, PolicyEntry]  # a ruling's index, and the entry whose `review` its call must meet

_MAX_ERROR_CHARS = 8000
_MAX_QUOTED_ARGUMENTS = 2000
_NOT_RUN = (
    "This call was not run, because another call in the same reply was rejected. Make it again if it is still needed."
)
_NOT_APPROVED = "I could not do that, because it was not approved."
_NOT_CHECKED = "I could not do that, because it could not be checked."


class Judgement(Struct, frozen=True):
    """What to do with a reply. To ask a person, each `asked` ruling says whom, and its enforced findings why."""

    action: Action = "deliver"
    rulings: tuple[Ruling, ...] = ()  # parallel to the reply's calls, then those extracted from its text
    findings: tuple[Finding, ...] = ()  # advice about the reply as a whole
    text: str | None = None  # the reply's text without markup, if calls were extracted
    approvals: tuple[tuple[int, Approver], ...] = ()  # needed before delivery, each with its ruling's index
    question: str = ""  # for `ask_user`
    reviews_due: tuple[DueReview, ...] = ()  # with their answers, the reply is to be judged again

    def approved(self) -> "Judgement":
        """The person has said yes. Any approvers are still to be asked."""
        rulings = (each if each.verdict in DELIVERED else replace(each, verdict="approved") for each in self.rulings)
        return replace(self, action="deliver", rulings=tuple(rulings))

    def unanswerable(self, why: str) -> "Judgement":
        """Blocks the reply because the person cannot be asked, and adds that to each call's reason."""

        def explained(ruling: Ruling) -> Ruling:
            if ruling.verdict != "asked":
                return ruling
            first, *rest = ruling.findings
            first = replace(first, message=f"{first.message} ({why})")
            return replace(ruling, verdict="blocked", findings=(first, *rest), ask=None)

        return replace(self, rulings=tuple(map(explained, self.rulings))).blocked()

    def unanswered(self) -> "Judgement":
        """The person has been asked and has not answered, so nothing has reached the agent."""
        held = (each if each.verdict == "asked" else withhold([each], "blocked")[0] for each in self.rulings)
        return replace(self, action="block", rulings=tuple(held), approvals=(), question="")

    def turned_down(self, finding: Finding) -> "Judgement":
        """Blocks each call that the person was asked about, or else the first, because of one more finding."""
        asked = [index for index, ruling in enumerate(self.rulings) if ruling.verdict == "asked"]
        return self._blocked_by(
            asked or [next(at for at, each in enumerate(self.rulings) if not each.call.has_run)], finding
        )

    def refused(self, index: int, finding: Finding) -> "Judgement":
        """Blocks the reply because of one more finding about one call."""
        return self._blocked_by([index], finding)

    def _blocked_by(self, indexes: Iterable[int], finding: Finding) -> "Judgement":
        rulings = list(self.blocked().rulings)
        for index in indexes:
            findings = (finding, *rulings[index].findings)[:MAX_FINDINGS]
            rulings[index] = replace(self.rulings[index], verdict="blocked", findings=findings)
        return replace(self, action="block", rulings=tuple(rulings), approvals=())

    def blocked(self) -> "Judgement":
        """Blocks the reply, as when a re-ask did not happen, or failed."""
        return replace(self, action="block", rulings=withhold(self.rulings, "blocked"), approvals=(), question="")

    def withheld(self) -> "Judgement":
        """Keeps the reply back, through no fault of the calls that had passed."""
        return self.blocked()

    def notes(self) -> list[str]:
        """The tool result that a re-ask gives for each ruling."""
        return [_note(ruling) for ruling in self.rulings]

    def block_error(self) -> ErrorResponse:
        causes: list[tuple[str, Finding]] = []
        room = _MAX_ERROR_CHARS
        stopped = [ruling for ruling in self.rulings if ruling.verdict in ("blocked", "reasked")]
        every = [(ruling, finding) for ruling in stopped for finding in ruling.findings if finding.enforced]
        # What made the block final comes first.
        every.sort(key=lambda cause: (bool(cause[1].ask), cause[1].code in MISTAKES, not cause[0].sensitive))
        for ruling, finding in every[:MAX_FINDINGS]:
            if room > 0:
                causes.append((well_formed(cut(ruling.call.full_name)), finding))
                room -= len(causes[-1][0]) + len(finding.path) + len(finding.message)
        tool, first = causes[0] if causes else ("", Finding("cannot_check", "", "the reply was withheld"))
        more = f" (and {len(every) - 1} more)" if len(every) > 1 else ""
        message = f"{tool}: {first.message}{more}" if tool else first.message
        return ErrorResponse(
            422, "tool_call_blocked", first.code, message, "model", retry=False, findings=tuple(causes)
        )


def told_to_user(error: ErrorResponse) -> str:
    """A block as the text of an assistant's message, which a customer may read.

    It says what is wrong with the call. It leaves out what was written by or for staff, and callgate's own errors.
    """
    for _, cause in error.findings[:1]:
        if cause.code == "approval_refused" or cause.ask == "operator" or cause.rule.endswith(REVIEW_SUFFIX):
            return _NOT_APPROVED
    return _NOT_CHECKED if error.code == "cannot_check" else error.message


def withhold(rulings: Iterable[Ruling], rejected: Verdict) -> tuple[Ruling, ...]:
    """The rulings of a reply that stays back, with the calls that had passed. One that has run keeps its verdict."""

    def held(ruling: Ruling) -> Ruling:
        if ruling.call.has_run:
            return ruling
        verdict: Verdict = rejected if ruling.verdict in ("reasked", "blocked") else "withheld"
        return replace(ruling, verdict=verdict, ask=ruling.ask if ruling.verdict == "approved" else None)

    return tuple(map(held, rulings))


def _note(ruling: Ruling) -> str:
    """What a re-ask says of one call. Only mistakes are explained, or the model would look for a way round a rule."""
    causes = [finding for finding in ruling.findings if finding.enforced and finding.code in MISTAKES]
    if ruling.verdict != "reasked" or not causes:
        return _NOT_RUN
    lines = ["Error: this call was rejected and not run.", *(f"- {finding.message}" for finding in causes)]
    if any(finding.code == "malformed_arguments" for finding in causes):
        lines.append(f"The arguments were: {cut(ruling.call.arguments, _MAX_QUOTED_ARGUMENTS)}")
    lines.append("Make a corrected call. If you lack what it needs, find that out or ask the user; do not guess.")
    return well_formed("\n".join(lines))
