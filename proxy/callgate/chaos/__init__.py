"""Which fault fires, and how the agent recovered from it."""
