"""A section or a bifurcation diagram in words."""

from chaoskit.numerals import clock_of
from chaoskit.summaries import Facts, Rows, count_rows, drift_row


def crossings(summary: Facts, settings: Facts) -> Rows:
    if "section" in settings:
        where = f"of {settings['section']}, {settings['direction']}"
    elif "maxima" in settings:
        where = f"at maxima of {settings['maxima']}"
    else:
        where = "at strikes" if "at_strikes" in summary else "at the ends of periods"
    found = "crossings", f"{summary['crossings']:,} {where}"
    if summary["system"].get("discrete"):
        found = "points", f"{summary['crossings']:,}"
    return [*count_rows(summary, "members"), found, drift_row(summary), *_trust_rows(summary)]


def _trust_rows(summary: Facts) -> Rows:
    """For how long single crossings hold, and whether the picture does."""
    if not (checked := summary.get("checked")):
        return []
    clock, until, whole = clock_of(summary), summary["trusted_until"], summary["trusted_throughout"]
    if whole == checked:
        which = f" of {checked} members checked" if checked > 1 else ""
        return [("converged", f"every point{which} agrees with {clock.check}")]
    points = "differ from the first on" if until is None else f"hold until {until:.4g}{clock.time}"
    if checked > 1:
        points = f"hold throughout for {whole} of {checked} members checked; at worst they {points}"
    same = round(summary["converged_fraction"] * checked)
    picture = f"{'the same' if same else 'not the same'} in {clock.check}"
    if checked > 1:
        picture = f"the same in {clock.check} for {same} of those {checked}"
    return [("single points", points), ("picture", picture)]
