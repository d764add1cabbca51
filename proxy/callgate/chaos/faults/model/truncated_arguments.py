"""The arguments stop in the middle, while the reply claims to be whole, as some servers' do at a token cap."""

from msgspec import structs

from callgate.chaos.faults.interface import Corruption, ModelKind, Target


def _corrupt(target: Target) -> Corruption | None:
    call = target.call
    if call is None or call.kind != "function":
        return None
    whole = call.arguments.strip()
    kept = whole[: max(len(whole) * 2 // 3, 1)]
    return Corruption(f"arguments cut after {len(kept)} characters", (structs.replace(call, arguments=kept),))


KIND = ModelKind(name="truncated_arguments", summary="the arguments' JSON is cut off", corrupt=_corrupt)
