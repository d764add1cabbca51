"""The read-only browser view of a recording."""
