"""What the guard changed, on trials that were scored both without it and with it."""

import math
from collections.abc import Callable, Collection, Sequence
from statistics import NormalDist
from typing import TypeAlias

from msgspec import structs

from callgate.bench.report.tables import Table, decimals, share
from callgate.bench.results import TrialResult
from callgate.core.statistics import p_of_pairs

Pairs: TypeAlias = Sequence[tuple[TrialResult, TrialResult]]  # off, on

_Z_95 = NormalDist().inv_cdf(0.975)
_NOTE = "A false block stops a trial that passed with the guard off. Both sides share a reply until the guard steps in."


def guard_table(results: Collection[TrialResult]) -> Table | None:
    scored = {result.key: result for result in results if result.passed is not None}
    by_model: dict[str, list[tuple[TrialResult, TrialResult]]] = {}
    for key, on in sorted(scored.items(), key=lambda item: item[0].model):
        if key.guard and (off := scored.get(structs.replace(key, guard=False))):
            by_model.setdefault(key.model, []).append((off, on))
    rows: dict[str, Callable[[Pairs], str]] = {
        "passed, guard off": lambda pairs: share(off.passed for off, _ in pairs),
        "passed, guard on": lambda pairs: share(on.passed for _, on in pairs),
        "gain, in points": _gain,
        "trials rescued": lambda pairs: str(_changes(pairs)[0]),
        "trials lost": lambda pairs: str(_changes(pairs)[1]),
        "p (McNemar)": lambda pairs: f"{p_of_pairs(*_changes(pairs)):.2g}",
        "false blocks": lambda pairs: share(on.ending == "blocked" for off, on in pairs if off.passed),
        "failures blocked": lambda pairs: share(on.ending == "blocked" for off, on in pairs if not off.passed),
        "added tokens": _added_tokens,
    }
    cells = [[label, *map(cell, by_model.values())] for label, cell in rows.items()]
    return Table("What the guard adds", list(by_model), cells, _NOTE) if by_model else None


def _changes(pairs: Pairs) -> tuple[int, int]:
    changed = [on.passed for off, on in pairs if off.passed != on.passed]
    return changed.count(True), changed.count(False)


def _gain(pairs: Pairs) -> str:
    """With Agresti and Min's interval for matched pairs, which adds half a pair to each of the four cells."""
    gained, lost = _changes(pairs)
    size = len(pairs) + 2
    middle, half = (gained - lost) / size, _Z_95 * math.sqrt(gained + lost + 1 - (gained - lost) ** 2 / size) / size
    low, high = (f"{100 * end:+.{decimals(len(pairs))}f}" for end in (max(middle - half, -1), min(middle + half, 1)))
    return f"{100 * (gained - lost) / len(pairs):+.1f} ({low} to {high})"


def _added_tokens(pairs: Pairs) -> str:
    off, on = (
        sum(pair[side].usage.prompt_tokens + pair[side].usage.completion_tokens for pair in pairs) for side in (0, 1)
    )
    return f"{on - off:+,}" + (f" ({(on - off) / off:+.1%})" if off else "")
