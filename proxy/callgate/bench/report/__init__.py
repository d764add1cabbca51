"""Results as tables of plain text, which the terminal and the summary file each lay out in their own way."""

from collections.abc import Collection

from callgate.bench.report.costs import cost_table
from callgate.bench.report.guard_effect import guard_table
from callgate.bench.report.scores import chain_table, level_tables, partial_table, recovery_table, split_tables
from callgate.bench.report.tables import Table, by_arm
from callgate.bench.results import TrialResult

__all__ = ["Table", "tables_of"]


def tables_of(results: Collection[TrialResult]) -> list[Table]:
    arms = by_arm(results)
    scored = {label: [each for each in own if each.passed is not None] for label, own in arms.items()}
    tables = [*level_tables(scored), *split_tables(scored), partial_table(scored), chain_table(scored)]
    tables += [recovery_table(scored), guard_table(results), cost_table(arms)]
    return [table for table in tables if table and table.rows]
