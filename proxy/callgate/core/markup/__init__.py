"""Tool calls that a model wrote into its text, in the markup of its chat template."""

from callgate.core.markup.families import FAMILIES, Family, write
from callgate.core.markup.finding import Leak, find_calls
from callgate.core.markup.sieve import Sieve

__all__ = ["FAMILIES", "Family", "Leak", "Sieve", "find_calls", "write"]
