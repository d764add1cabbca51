"""The single-turn Python categories of the Berkeley Function Calling Leaderboard V4, as a suite."""

from callgate.bench.bfcl.loading import CREDIT, NAME, load_bfcl

__all__ = ["CREDIT", "NAME", "load_bfcl"]
