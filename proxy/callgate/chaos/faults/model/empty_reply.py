"""A successful reply with nothing in it."""

from callgate.chaos.faults.interface import Corruption, ModelKind, Target


def _corrupt(target: Target) -> Corruption:
    return Corruption("reply emptied", text="")


KIND = ModelKind(name="empty_reply", summary="no text and no calls", corrupt=_corrupt, needs="a reply")
