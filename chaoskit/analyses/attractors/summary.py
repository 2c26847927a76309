"""Attractors and their basins in words."""

from chaoskit.summaries import Facts, Rows, cell_rows, converged_row, share_of_cells, what_it_is


def attractors(summary: Facts, settings: Facts) -> Rows:
    """The rows that describe a map of basins."""
    words = {"escaped": "escaped or stopped", "unsettled": "not settled"}
    rows = cell_rows(summary, settings, {key: text for key, text in words.items() if summary[key]})
    for number, attractor in enumerate(summary["attractors"], 1):
        rows += _attractor_rows(number, attractor, summary)
    rows.append(("attractors", "" if summary["attractors"] else "none found"))
    return [*rows, converged_row(summary)]


def _attractor_rows(number: int, attractor: Facts, summary: Facts) -> Rows:
    heading = f"{share_of_cells(attractor, summary)}  {what_it_is(attractor)}"
    rows: Rows = [(f"attractor {number}", heading)]
    if "at" in attractor:
        low, high = attractor["range"]
        seen = f"seen for {summary['along']['name']} from {low:.6g} to {high:.6g}"
        rows.append(("", f"{seen}; at {attractor['at']:.6g}:"))
    exponent = "-inf" if attractor["exponent"] is None else f"{attractor['exponent']:.3g}"
    if "tested_for" in attractor:
        exponent += f" ± {attractor['exponent_error']:.1g}"
    point = " ".join(f"{name}={value:.6g}" for name, value in attractor["point"].items())
    rows.append(("", f"exponent {exponent}, through {point}"))
    return rows
