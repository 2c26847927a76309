"""Twins and their splits in words."""

from typing import Any

from chaoskit.numerals import clock_of, spell
from chaoskit.summaries import (
    Facts,
    Rows,
    cell_rows,
    converged_row,
    count_rows,
    horizon,
    quantity,
    table,
)

_COLUMNS = "status", "split_time", "exponent", "fit_window", "fit_note"


def diverge(summary: Facts, settings: Facts) -> Rows:
    """A table of the split time and the exponent, for each offset and each swept value."""
    is_ensemble = "ensemble" in settings
    header = ["offset", "median split time" if is_ensemble else "split time", "exponent"]
    if "x" in settings:
        swept = settings["x"].split("=")[0]
        lines = [[swept, *header]]
        for i, x in enumerate(summary["x"]):
            columns = [summary[key][i] for key in _COLUMNS]
            lines += [[f"{x:.6g}", *line] for line in _offset_lines(summary, settings, columns)]
    else:
        columns = [summary[key] for key in _COLUMNS]
        lines = [header, *_offset_lines(summary, settings, columns)]
    counts = count_rows(summary, "pairs") if is_ensemble else []
    return counts + table(lines, "<")


def _offset_lines(summary: Facts, settings: Facts, columns: list[Any]) -> list[list[str]]:
    """A line of the table for each offset. `columns` has the lists that `_COLUMNS` names."""
    unit, rate, _ = clock_of(summary)
    lines = []
    for offset, *entries in zip(summary["offset"], *columns, strict=True):
        status, split, exponent, window, note = entries
        if split is not None:
            when = f"{split:g}{unit}"
        elif status == "no_split":
            when = f"none {horizon(summary, settings)}"
        else:
            when = "unknown"
        fit = note or f"{exponent:.3g}{rate}, fitted from {window[0]:g} to {window[1]:g}{unit}"
        lines.append([spell(offset), when, fit])
    return lines


def splits(summary: Facts, settings: Facts) -> Rows:
    """The summary of a map of split times."""
    words = {
        "split": "split",
        "no_split": f"no split {horizon(summary, settings)}",
    }
    earliest = summary["min_split_time"]
    first = "" if earliest is None else quantity(earliest, clock_of(summary).time)
    return [*cell_rows(summary, settings, words), ("first split", first), converged_row(summary)]
