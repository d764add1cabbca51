"""The tool results that a request is the first to carry."""

from callgate.guard.history import new_outcomes

__all__ = ["new_outcomes"]
