"""The rows that summaries are made of."""

from collections.abc import Mapping
from typing import Any

from chaoskit.numerals import percent

Rows = list[tuple[str, str]]
Facts = Mapping[str, Any]

LEFT_OUT = {"no_such_start": "energy out of reach", "failed": "failed"}


def any_map(summary: Facts, settings: Facts) -> Rows:
    rows = cell_rows(summary, settings, {})
    for name in (key.removeprefix("min_") for key in summary if key.startswith("min_")):
        least, most = quantity(summary[f"min_{name}"]), quantity(summary[f"max_{name}"])
        rows.append((name.replace("_", " "), f"{least} to {most}"))
    return rows


def cell_rows(summary: Facts, settings: Facts, words: Mapping[str, str]) -> Rows:
    cells, width = summary["cells"], len(f"{summary['cells']:,}")
    axes = " by ".join(settings[axis] for axis in "xy" if axis in settings)
    left_out = (k for k in LEFT_OUT if k in summary and (summary[k] or k == "failed"))
    shown = {**words, **{key: LEFT_OUT[key] for key in left_out}}
    source = "random starts" if "random" in settings else axes or "from a table"
    return [("cells", f"{cells:,}  {source}")] + [
        (text, f"{summary[key]:>{width},}  {summary[key] / cells:6.1%}")
        for key, text in shown.items()
    ]


def converged_row(summary: Facts) -> tuple[str, str]:
    fraction, checked = summary["converged_fraction"], summary["checked"]
    if not checked:
        return "converged", "nothing needed integrating"
    if checked == 1:
        return "converged", "yes, a much tighter run agrees" if fraction else "no"
    return "converged", f"{percent(fraction)} of {checked:,} cells agree with a much tighter run"


def quantity(value: float | None, unit: str = "") -> str:
    return "unknown" if value is None else f"{value:.4g}{unit}"
