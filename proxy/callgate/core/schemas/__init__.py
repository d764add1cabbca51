"""Tools' JSON Schemas: reading them as their authors meant them, checking values, and making up values that fit."""

from callgate.core.schemas.costs import Budget, TooCostlyError
from callgate.core.schemas.examples import example
from callgate.core.schemas.messages import MAX_FINDINGS, pointer
from callgate.core.schemas.schema import Schema, compiled
from callgate.core.schemas.shape import Node

__all__ = ["MAX_FINDINGS", "Budget", "Node", "Schema", "TooCostlyError", "compiled", "example", "pointer"]
