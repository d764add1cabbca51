"""Reads a tool's result as data: JSON, a value as Python prints it, or YAML. Nothing in it is ever evaluated."""

from callgate.guard.results.reading import Reading, as_compact_json, as_data, read

__all__ = ["Reading", "as_compact_json", "as_data", "read"]
