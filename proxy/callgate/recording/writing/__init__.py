"""The writer: a process of its own that turns exchanges into rows, away from the proxy's loop."""
