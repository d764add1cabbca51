"""Judges what a model did against what a case of a YAML suite expects."""
