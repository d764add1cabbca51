"""The agent loop: asks the model, runs its calls on the case's tools, and goes on until it answers."""

from msgspec import Struct

from callgate.bench.call_formats import split_thinking
from callgate.bench.cases import Script, Toolbox
from callgate.bench.endpoint import BlockedError, Endpoint, EndpointError
from callgate.bench.history import History
from callgate.bench.results import Ending
from callgate.bench.transcripts import PlayedTurn, Step, Transcript


class Play(Struct, frozen=True):
    transcript: Transcript
    ending: Ending = "finished"
    reason: str = ""  # why it ended early


class _StepLimitError(Exception):
    pass


_ENDINGS: dict[type[Exception], Ending] = {
    BlockedError: "blocked",
    EndpointError: "endpoint_error",
    _StepLimitError: "step_limit",
}


async def play(script: Script, history: History, endpoint: Endpoint, max_steps: int) -> Play:
    toolbox = script.toolbox() if script.toolbox else None
    played: list[PlayedTurn] = []
    for messages in script.turns:
        history.say(messages)
        steps: list[Step] = []
        try:
            answer = await _play_turn(steps, toolbox, history, endpoint, max_steps)
        except (BlockedError, EndpointError, _StepLimitError) as error:
            return Play((*played, PlayedTurn(tuple(steps))), _ENDINGS[type(error)], str(error))
        played.append(PlayedTurn(tuple(steps), answer))
    return Play(tuple(played))


async def _play_turn(
    steps: list[Step], toolbox: Toolbox | None, history: History, endpoint: Endpoint, max_steps: int
) -> str:
    """Adds to `steps` as it goes, so that they outlast an error."""
    for _ in range(max_steps):
        reply = await endpoint.ask(history.body())
        calls = tuple(call for call in reply.calls if call.choice == 0)
        if not (calls and toolbox):
            history.add_last(reply)
            steps += [Step(calls)] if calls else []
            return split_thinking(reply.text)[1].strip()
        results = tuple(toolbox.run(call.name, call.arguments) for call in calls)
        steps.append(Step(calls, results))
        history.add_results(reply, results + ("",) * (len(reply.calls) - len(calls)))
    raise _StepLimitError(f"still calling tools after {max_steps} replies to one message")
