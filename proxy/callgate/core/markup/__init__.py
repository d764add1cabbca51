"""Tool calls that a model wrote into its text, in the markup of its chat template."""

from callgate.core.markup.families import FAMILIES, Family, write
from callgate.core.markup.finding import Leak, Sieve, find_calls

__all__ = ["FAMILIES", "Family", "Leak", "Sieve", "find_calls", "write"]
