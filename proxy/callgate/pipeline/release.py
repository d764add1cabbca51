"""The last two gates before a call is released: its approver, and a sensitive call's place in the recording."""

from callgate.core import strictjson
from callgate.core.verdicts import Finding, Ruling
from callgate.guard.judgement import Judgement
from callgate.pipeline.ledger import Ledger
from callgate.pipeline.settings import Dependencies

_NOT_RECORDED = Finding("cannot_check", "", "the recording is down, and a sensitive call is recorded before it is run")


async def approved(judgement: Judgement, ledger: Ledger, parts: Dependencies) -> Judgement:
    """Asks one at a time, so that nobody is asked about a reply that is already blocked."""
    for index, approver in judgement.approvals:
        question = _question(judgement.rulings[index], ledger)
        before = parts.clock.monotonic()
        refusal = await parts.approvals.ask(approver.url, question, approver.timeout_s, approver.token_env)
        ledger.waited_s += parts.clock.monotonic() - before
        if refusal is not None:
            return judgement.refused(index, Finding("approval_refused", "", strictjson.cut(refusal)))
    return judgement


def _question(ruling: Ruling, ledger: Ledger) -> bytes:
    call = ruling.final
    try:
        arguments = strictjson.loads(call.arguments)
    except strictjson.MalformedError:
        arguments = call.arguments
    return strictjson.encode(
        {
            "exchange_id": ledger.id,
            "run": ledger.incoming.run,
            "conversation_id": ledger.incoming.conversation_id,
            "model": ledger.model,
            "tool": call.full_name,
            "tool_call_id": call.id,
            "arguments": arguments,
        }
    )


async def committed(judgement: Judgement, ledger: Ledger, parts: Dependencies) -> Judgement:
    """The ledger must already hold this judgement."""
    for index, ruling in enumerate(judgement.rulings):
        if ruling.sensitive and ruling.call.kind != "hosted":
            is_durable = await parts.recorder.commit(ledger.exchange(status_if_none=200))
            return judgement if is_durable else judgement.refused(index, _NOT_RECORDED)
    return judgement
