"""Faults in what the client gets, past the guard."""
