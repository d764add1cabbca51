"""The questions that people ask of a recording. The terminal and the browser show these same answers.

Each function takes an open `Store` and gives frozen values, by SQL that both engines run. Injected faults are
listed and counted as faults, and never as a model's, a tool's or a provider's failures.
`timeline` and `diffs` read bodies, so they need the dialects, which are slow to load. They are imported where used.
"""

from callgate.recording.queries.approvals import count_pending, list_approvals
from callgate.recording.queries.changes import Change, Mark, Shift, change_marks, list_changes, recent_change_marks
from callgate.recording.queries.comparing import ChangedCase, Comparison, Difference, compare
from callgate.recording.queries.costs import Cost, CostRow, Grouping, list_costs, total_cost, unpriced_models
from callgate.recording.queries.failing import FailingTool
from callgate.recording.queries.filters import Filter, Selection
from callgate.recording.queries.listing import (
    CallRow,
    ExchangeRow,
    FaultRow,
    FindingRow,
    Page,
    Total,
    count_listed,
    last_seq,
    list_exchanges,
    rows_of,
    seqs_after,
)
from callgate.recording.queries.names import Match, Names, find, names, recent_codes
from callgate.recording.queries.runs import RunRow, list_runs
from callgate.recording.queries.searching import Hit, Hits, Snippet, lacks_text, search
from callgate.recording.queries.series import Point, Series, series
from callgate.recording.queries.summary import ErrorCount, FindingCount, ModelStats, Summary, overview, summarise
from callgate.recording.queries.tools import CHAIN_STEPS, CallStats, ToolStats, worst_tools
from callgate.recording.queries.traffic import Latency, Traffic
from callgate.recording.queries.trials import TrialStats, list_trials

__all__ = [
    "CHAIN_STEPS",
    "CallRow",
    "CallStats",
    "Change",
    "ChangedCase",
    "Comparison",
    "Cost",
    "CostRow",
    "Difference",
    "ErrorCount",
    "ExchangeRow",
    "FailingTool",
    "FaultRow",
    "Filter",
    "FindingCount",
    "FindingRow",
    "Grouping",
    "Hit",
    "Hits",
    "Latency",
    "Mark",
    "Match",
    "ModelStats",
    "Names",
    "Page",
    "Point",
    "RunRow",
    "Selection",
    "Series",
    "Shift",
    "Snippet",
    "Summary",
    "ToolStats",
    "Total",
    "Traffic",
    "TrialStats",
    "change_marks",
    "compare",
    "count_listed",
    "count_pending",
    "find",
    "lacks_text",
    "last_seq",
    "list_approvals",
    "list_changes",
    "list_costs",
    "list_exchanges",
    "list_runs",
    "list_trials",
    "names",
    "overview",
    "recent_change_marks",
    "recent_codes",
    "rows_of",
    "search",
    "seqs_after",
    "series",
    "summarise",
    "total_cost",
    "unpriced_models",
    "worst_tools",
]
