"""Numbers and stock phrases as every screen writes them."""

from callgate.core.verdicts import DELIVERED, Ruling

NOTHING = "-"


def whom_asked(ruling: Ruling) -> str:
    """The part that a person has in a call's fate. Empty if nobody has one."""
    if not ruling.ask:
        return ""
    if ruling.verdict == "approved":
        return f"the {ruling.ask} said yes"
    return f"would ask the {ruling.ask}" if ruling.verdict in DELIVERED else f"put to the {ruling.ask}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def percent(share: float | None) -> str:
    """A share as a percentage. It is never rounded to 0% or 100%, which would say that nothing went wrong."""
    if share is None:
        return NOTHING
    if share == 0 or share > 1 - 1e-12:
        return f"{share:.0%}"
    return "<0.1%" if share < 0.0005 else f"{min(share, 0.999):.1%}"


def elapsed(duration_ms: float | None) -> str:
    if duration_ms is None:
        return NOTHING
    if duration_ms < 999.5:
        return f"{duration_ms:.{duration_ms < 10:d}f}ms"
    return f"{duration_ms / 1000:,.{2 if duration_ms < 10_000 else 0}f}s"


def dollars(known_usd: float | None, unpriced: int = 0) -> str:
    """A cost, of which a part may be unknown. It never rounds to nothing what is not."""
    if known_usd is None or (unpriced and not known_usd):
        return "unknown"
    amount = f"${known_usd:,.{2 if known_usd >= 1 or not known_usd else 4}f}"
    return ("<$0.0001" if 0 < known_usd < 0.00005 else amount) + " + unknown" * bool(unpriced)


def compact(amount: float) -> str:
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if amount >= size * 0.9995:
            return f"{amount / size:.3g}{unit}"
    return f"{amount:.3g}"


def duration(length_s: float | None) -> str:
    """A person's wait: `0.4s`, `42s`, `3m 05s` or `2h 10m`."""
    if length_s is None:
        return NOTHING
    if length_s < 9.95:
        return f"{max(length_s, 0):.1f}s"
    minutes, seconds = divmod(round(length_s), 60)
    if minutes < 60:
        return f"{minutes}m {seconds:02d}s" if minutes else f"{seconds}s"
    return f"{minutes // 60:,}h {minutes % 60:02d}m"
