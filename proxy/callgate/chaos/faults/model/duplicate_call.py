"""One call twice in a reply, under two ids."""

from string import ascii_letters, digits

from msgspec import structs

from callgate.chaos.faults.interface import Corruption, ModelKind, Target

_ID_CHARS = 9  # the only length that Mistral accepts


def _corrupt(target: Target) -> Corruption | None:
    call = target.call
    if call is None or not call.id or call.kind not in ("function", "custom"):
        return None
    twin = structs.replace(call, id="".join(target.random.choices(ascii_letters + digits, k=_ID_CHARS)), slot=None)
    return Corruption("sent twice", (call, twin))


KIND = ModelKind(name="duplicate_call", summary="the same call comes twice in one reply", corrupt=_corrupt)
