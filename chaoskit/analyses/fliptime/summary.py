"""A flip map in words."""

from chaoskit.numerals import clock_of
from chaoskit.summaries import LEFT_OUT, Facts, Rows, cell_rows, converged_row, horizon


def fliptime(summary: Facts, settings: Facts) -> Rows:
    """The summary of a map of flip times, or of the flip time of a single start."""
    unit = clock_of(summary).time
    no_flip = f"no flip {horizon(summary, settings)}"
    words = {"flipped": "flipped", "no_flip": no_flip, "cannot_flip": "cannot flip"}
    if "flip_time" not in summary:
        rows = [*cell_rows(summary, settings, words), converged_row(summary)]
        if "trusted_until" in summary:
            until = f"{summary['trusted_until']:g}{unit}"
            rows.append(("trusted", f"99% of the flips, up to and near {until}"))
        return rows
    if summary["flipped"]:
        return [("flip time", f"{summary['flip_time']:.8g}{unit}"), converged_row(summary)]
    outcome = next(text for key, text in (words | LEFT_OUT).items() if summary[key])
    return [("flip time", f"none: {outcome}"), converged_row(summary)]
