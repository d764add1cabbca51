"""Faults in a tool's result, on its way to the model."""
