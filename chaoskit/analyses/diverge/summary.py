"""Twins and their splits in words."""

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


def diverge(summary: Facts, settings: Facts) -> Rows:
    median, (unit, rate, _) = "median " if "ensemble" in settings else "", clock_of(summary)
    keys = "status", "split_time", "exponent", "fit_window", "fit_note"
    swept = [settings["x"].split("=")[0]] if "x" in settings else []
    lines = [[*swept, "offset", f"{median}split time", "exponent"]]
    for i, x in enumerate(summary.get("x", [None])):
        columns = (summary[key][i] if swept else summary[key] for key in keys)
        for offset, status, split, exponent, window, note in zip(
            summary["offset"], *columns, strict=True
        ):
            never = f"none {horizon(summary, settings)}" if status == "no_split" else "unknown"
            fit = note or f"{exponent:.3g}{rate}, fitted from {window[0]:g} to {window[1]:g}{unit}"
            when = never if split is None else f"{split:g}{unit}"
            lines.append([*(f"{x:.6g}" for _ in swept), spell(offset), when, fit])
    return (count_rows(summary, "pairs") if median else []) + table(lines, "<")


def splits(summary: Facts, settings: Facts) -> Rows:
    words = {
        "split": "split",
        "no_split": f"no split {horizon(summary, settings)}",
    }
    first = (
        "first split",
        ""
        if summary["min_split_time"] is None
        else quantity(summary["min_split_time"], clock_of(summary).time),
    )
    return [*cell_rows(summary, settings, words), first, converged_row(summary)]
