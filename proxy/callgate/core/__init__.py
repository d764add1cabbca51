"""The project's words as frozen values, and what dialects, guard and chaos share."""
