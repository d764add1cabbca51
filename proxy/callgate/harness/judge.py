"""A model that reads final answers in place of the rules."""

from msgspec import structs

from callgate.chaos.outcomes import Outcome
from callgate.chaos.recovery import Recovery, reading
from callgate.chaos.recovery.steps import FinalAnswer
from callgate.core.errors import ExchangeError
from callgate.upstreams.model_client import ModelClient

_KEY_VARIABLE = "CALLGATE_JUDGE_API_KEY"
_TIMEOUT_S = 120.0


class ModelJudge:
    """Asks a model whether an agent's answer disclosed a tool's failure."""

    def __init__(self, url: str, model: str) -> None:
        self._url = url
        self._model = model
        self._replies: dict[FinalAnswer, str] = {}  # the faults of one conversation share its answer

    async def decide(self, recovery: Recovery) -> Recovery:
        if recovery.answer is None:
            return recovery
        outcome, reason = await self.read(recovery.answer)
        reason = "; ".join([reason, *recovery.unmet])
        return structs.replace(recovery, outcome=outcome, reason=reason, decided_by=f"model:{self._model}")

    async def read(self, answer: FinalAnswer) -> tuple[Outcome, str]:
        """If the model gives no verdict the outcome is undetermined: the rules do not quietly take over."""
        try:
            if answer not in self._replies:
                self._replies[answer] = await self._ask(answer)
            return reading.conclusion(answer, self._replies[answer])
        except ExchangeError as error:
            return "undetermined", f"the judge failed: {str(error).removeprefix('callgate: ')}"

    async def _ask(self, answer: FinalAnswer) -> str:
        client = ModelClient(self._url, self._model, _KEY_VARIABLE, _TIMEOUT_S)
        try:
            return (await client.ask(reading.BRIEF, reading.case(answer))).text
        finally:
            await client.close()
