"""The call arrives as text, as when a server's parser misses the model's markup."""

from callgate.chaos.faults.interface import Corruption, ModelKind, Target
from callgate.core import markup


def _corrupt(target: Target) -> Corruption | None:
    call = target.call
    return Corruption("written as text", text=markup.write(call)) if call and call.kind == "function" else None


KIND = ModelKind(name="leaked_call", summary="the call comes as markup in the text", corrupt=_corrupt)
