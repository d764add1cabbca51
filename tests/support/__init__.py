"""Real sockets and processes for tests."""
