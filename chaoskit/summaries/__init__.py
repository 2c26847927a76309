"""Each kind's summary in words. These import no engine, so that `info` is quick."""

from collections.abc import Mapping
from typing import Any

from chaoskit.kinds import form_of
from chaoskit.numerals import percent
from chaoskit.options.declaration import load

Rows = list[tuple[str, str]]
Facts = Mapping[str, Any]

LEFT_OUT = {"no_such_start": "energy out of reach", "failed": "failed"}


def describe(attributes: Facts) -> Rows:
    """A row with nothing to say, as of the energy of a system that has none, is left out."""
    rows = load(form_of(attributes).summary)(attributes, attributes.get("settings"))
    return [row for row in rows if row[1]]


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
