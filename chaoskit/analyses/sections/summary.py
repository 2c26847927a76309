"""A section or a bifurcation diagram in words."""

from chaoskit.numerals import clock_of
from chaoskit.summaries import Facts, Rows, count_rows, drift_row


def crossings(summary: Facts, settings: Facts) -> Rows:
    """The summary of a section or a bifurcation diagram: its points, and how far they hold."""
    if summary["system"].get("discrete"):
        found = "points", f"{summary['crossings']:,}"
    else:
        found = "crossings", f"{summary['crossings']:,} {_where(summary, settings)}"
    return [*count_rows(summary, "members"), found, drift_row(summary), *_trust_rows(summary)]


def _where(summary: Facts, settings: Facts) -> str:
    if "section" in settings:
        return f"of {settings['section']}, {settings['direction']}"
    if "maxima" in settings:
        return f"at maxima of {settings['maxima']}"
    return "at strikes" if "at_strikes" in summary else "at the ends of periods"


def _trust_rows(summary: Facts) -> Rows:
    """For how long single crossings hold, and whether the picture does."""
    checked = summary.get("checked")
    if not checked:
        return []
    clock = clock_of(summary)
    until = summary["trusted_until"]
    whole = summary["trusted_throughout"]
    if whole == checked:
        which = f" of {checked} members checked" if checked > 1 else ""
        return [("converged", f"every point{which} agrees with {clock.check}")]
    points = "differ from the first on" if until is None else f"hold until {until:.4g}{clock.time}"
    if checked > 1:
        points = f"hold throughout for {whole} of {checked} members checked; at worst they {points}"
    same = round(summary["converged_fraction"] * checked)
    if checked > 1:
        picture = f"the same in {clock.check} for {same} of those {checked}"
    elif same:
        picture = f"the same in {clock.check}"
    else:
        picture = f"not the same in {clock.check}"
    return [("single points", points), ("picture", picture)]
