"""Asking the user in the conversation: the question, what keeps it in plain sight, and the yes that answers it."""
