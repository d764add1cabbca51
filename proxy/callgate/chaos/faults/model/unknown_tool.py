"""A call to a tool that nobody offered, under a name close to one that was."""

from msgspec import structs

from callgate.chaos.faults.interface import Corruption, ModelKind, Target


def _corrupt(target: Target) -> Corruption | None:
    call = target.call
    if call is None or call.kind not in ("function", "custom"):
        return None
    for version in range(2, 10):
        renamed = structs.replace(call, name=f"{call.name}_v{version}")
        if target.request.tool_for(renamed) is None:
            return Corruption(f"renamed to {renamed.name}", (renamed,))
    return None


KIND = ModelKind(name="unknown_tool", summary="the call names a tool that was not offered", corrupt=_corrupt)
