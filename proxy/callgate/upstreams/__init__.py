"""Where attempts go: a real endpoint, the mock or a recording."""
