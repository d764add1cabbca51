"""Suites written in YAML: the bundled ones and the user's own."""

from callgate.bench.suites.loading import load_suite

__all__ = ["load_suite"]
