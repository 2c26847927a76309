"""What the summaries in words share. None imports the engine, so that `info` is quick."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from chaoskit.numerals import clock_of, percent, spell

Rows = list[tuple[str, str]]
"""The lines of a summary, each a label and a text. One with no text is not printed."""

Facts = Mapping[str, Any]

LEFT_OUT = {"no_such_start": "energy out of reach", "failed": "failed"}
_MOST_VALUES = 20  # rows in a table of shares
_MOST_SHARES = 6  # its columns


def shared_rows(summary: Facts) -> Rows:
    """The rows that may end the summary of any kind of result."""
    rows = [_method_row(summary), _refined_row(summary), _digits_row(summary)]
    return [*rows, *_along(summary.get("along"))]


def _method_row(summary: Facts) -> tuple[str, str]:
    methods = "rodas took over wherever the equations were stiff"
    return "method", methods if summary.get("stiff") is True else ""


def _refined_row(summary: Facts) -> tuple[str, str]:
    if "refined" not in summary:
        return "refined", ""
    refined = f"{summary['refined']:,} cells"
    if "in_double_double" in summary:
        refined += f", {summary['in_double_double']:,} of them in double-double"
    return "refined", f"{refined}; {summary['untrusted']:,} are still not trusted"


def _digits_row(summary: Facts) -> tuple[str, str]:
    settings = summary.get("settings") or {}
    is_paired = settings.get("precision") == "double-double" or "in_double_double" in summary
    meaning = "a decimal stands for its nearest float64; a fraction or multiple of pi is exact"
    return "digits", meaning if is_paired else ""


def _along(along: Facts | None) -> Rows:
    """A table of shares, with a row for each swept value, or for some of them."""
    if not along:
        return []
    columns = _share_columns(along)
    shown = {name: texts for name, texts in columns.items() if set(texts.values()) != {"-"}}
    if len(shown) > _MOST_SHARES:
        return []
    values = along["values"]
    lines = [[along["name"], *shown]]
    for i in range(0, len(values), math.ceil(len(values) / _MOST_VALUES)):
        lines.append([f"{values[i]:.6g}", *(texts[i] for texts in shown.values())])
    return table(lines, ">")


def _share_columns(along: Facts) -> dict[str, dict[int, str]]:
    """Each outcome's share as text, by the outcome's name and the swept value's index."""
    columns: dict[str, dict[int, str]] = {}
    for key in along:
        if not key.endswith("_fraction"):
            continue
        outcome = key.removesuffix("_fraction").replace("_", " ")
        rows = zip(along[key], along[f"{key}_error"], strict=True)
        for index, (shares, errors) in enumerate(rows):
            if isinstance(shares, list):  # one for each basin
                names = [f"{outcome} {number}" for number in range(1, len(shares) + 1)]
            else:
                names, shares, errors = [outcome], [shares], [errors]
            for name, share, error in zip(names, shares, errors, strict=True):
                columns.setdefault(name, {})[index] = with_error(share, error) if share else "-"
    return columns


def table(lines: Sequence[Sequence[str]], align: str) -> Rows:
    """Lines of cells as rows, labelled by their first cells. `align` is "<" or ">"."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rows = []
    for label, *cells in lines:
        padded = [f"{cell:{align}{width}}" for cell, width in zip(cells, widths[1:], strict=True)]
        rows.append((label, "  ".join(padded)))
    return rows


def any_map(summary: Facts, settings: Facts) -> Rows:
    """The summary of a kind of map that has none written for it: its cells and ranges."""
    rows = cell_rows(summary, settings, {})
    names = [key.removeprefix("min_") for key in summary if key.startswith("min_")]
    for name in names:
        rows.append((name.replace("_", " "), range_of(summary, name)))
    return rows


def range_of(summary: Facts, name: str, unit: str = "") -> str:
    """The least and the greatest value of `name`, as in "0.1 to 2 s"."""
    return f"{quantity(summary[f'min_{name}'])} to {quantity(summary[f'max_{name}'], unit)}"


def cell_rows(summary: Facts, settings: Facts, words: Mapping[str, str]) -> Rows:
    """The number of a map's cells, and the count and share of each outcome.

    `words` has a label for each key of `summary` to list. Cells that have no answer follow.
    """
    labels = dict(words)
    for key, label in LEFT_OUT.items():
        if key in summary and (summary[key] or key == "failed"):
            labels[key] = label
    cells = summary["cells"]
    width = len(f"{cells:,}")
    rows = [("cells", f"{cells:,}  {_source_of_starts(settings)}")]
    for key, label in labels.items():
        rows.append((label, f"{summary[key]:>{width},}  {summary[key] / cells:6.1%}"))
    return rows


def _source_of_starts(settings: Facts) -> str:
    axes = " by ".join(settings[axis] for axis in "xy" if axis in settings)
    if "random" in settings:
        return f"random starts along {axes}" if axes else "random starts"
    if axes:
        return axes
    return "from a table" if "starts" in settings else ""


def end_time(settings: Facts) -> float:
    """The time at which a run ends, counting its transient."""
    time: float = settings["t_max"] + settings.get("transient", 0)
    return time


def horizon(summary: Facts, settings: Facts) -> str:
    """How long a run lasts, in words such as "in 10 s"."""
    return clock_of(summary).within(spell(end_time(settings)))


def converged_row(summary: Facts) -> tuple[str, str]:
    """The row that says how many of the checked cells agree with a tighter run, if any were."""
    if "checked" not in summary:
        return "converged", ""
    fraction = summary["converged_fraction"]
    checked = summary["checked"]
    check = clock_of(summary).check
    if not checked:
        return "converged", "nothing needed integrating"
    if checked == 1:
        return "converged", f"yes, {check} agrees" if fraction else "no"
    words = f"{percent(fraction)} of {checked:,} cells agree with {check}"
    wrong = summary.get("likely_wrong")
    if wrong:
        words += f"; likely to be wrong: {wrong:,}"
    return "converged", words


def with_error(share: float, error: float | None) -> str:
    """A share as a percentage, to as many decimals as it takes to show its error."""
    if not error:
        return f"{share:.1%}"
    decimals = max(1, -math.floor(math.log10(100 * error)))
    return f"{share:.{decimals}%} ± {error:.{decimals}%}"


def quantity(value: float | None, unit: str = "") -> str:
    """A value to four digits with its unit, or "unknown" for None."""
    return "unknown" if value is None else f"{value:.4g}{unit}"


def count_rows(summary: Facts, key: str) -> Rows:
    """The count under `key`, and the counts of those that fell, failed or had no start."""
    words = {"fell": "fell or stopped", **LEFT_OUT}
    left_out = [(text, f"{summary[name]:,}") for name, text in words.items() if summary.get(name)]
    return [(key, f"{summary[key]:,}"), *left_out]


def drift_row(summary: Facts) -> tuple[str, str]:
    """The row for the largest energy drift, which is empty if none was measured."""
    drift = summary["max_energy_drift"]
    return "energy drift", "" if drift is None else f"{percentage(drift)} at most"


def percentage(share: float, sign: str = "") -> str:
    """A share of any size as a percentage. With `sign` "+", a positive one has a sign too."""
    value = 100 * share
    if not value:
        return "0"
    if not 0.01 <= abs(value) < 1e5:
        return f"{value:{sign}.1e}%".replace("e-0", "e-").replace("e+0", "e")
    return f"{value:{sign}.1f}%" if abs(value) >= 10 else f"{value:{sign}.3g}%"


def share_of_cells(outcome: Facts, summary: Facts) -> str:
    """An outcome's count of cells, and its share of the starts that exist, aligned."""
    width = len(f"{summary['cells']:,}")
    share = with_error(outcome["fraction"] or 0, outcome["fraction_error"])
    padding = " " * (len("100") - share.index("."))
    return f"{outcome['cells']:>{width},}  {padding}{share}"


def what_it_is(attractor: Facts) -> str:
    """An attractor in a word or two: its period if it is periodic, or else its kind."""
    if attractor["kind"] == "periodic":
        return f"period {attractor['period']:.6g}"
    return str(attractor["kind"])
