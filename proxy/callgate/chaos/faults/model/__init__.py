"""Faults in the first attempt's values, before the guard."""
