"""Trying a policy before it is enforced: warnings, cases, recorded traffic judged again, and a first draft."""
