"""Each kind's summary in words."""

from collections.abc import Mapping
from typing import Any

from chaoskit.numerals import percent, spell
from chaoskit.results.header import Header

Rows = list[tuple[str, str]]
Facts = Mapping[str, Any]


def describe(header: Header) -> Rows:
    return _BY_KIND[header.run.kind](header.summary, header.run.settings)


def _fliptime(summary: Facts, settings: Facts) -> Rows:
    no_flip = f"no flip in {spell(settings['t_max'])} s"
    words = {"flipped": "flipped", "no_flip": no_flip, "cannot_flip": "cannot flip"}
    words["failed"] = "failed"
    if "flip_time" not in summary:
        return [*_cells(summary, settings, words), _converged(summary)]
    if summary["flipped"]:
        return [("flip time", f"{summary['flip_time']:.8g} s"), _converged(summary)]
    outcome = next(text for key, text in words.items() if summary[key])
    return [("flip time", f"none: {outcome}"), _converged(summary)]


def _cells(summary: Facts, settings: Facts, words: Mapping[str, str]) -> Rows:
    cells = summary["cells"]
    axes = " by ".join(settings[axis] for axis in "xy" if axis in settings)
    width = len(f"{cells:,}")
    return [("cells", f"{cells:,}  {axes}")] + [
        (text, f"{summary[key]:>{width},}  {summary[key] / cells:6.1%}")
        for key, text in words.items()
    ]


def _converged(summary: Facts) -> tuple[str, str]:
    fraction, checked = summary["converged_fraction"], summary["checked"]
    if not checked:
        return "converged", "nothing needed integrating"
    if checked == 1:
        return "converged", "yes, a much tighter run agrees" if fraction else "no"
    return "converged", f"{percent(fraction)} of {checked:,} cells agree with a much tighter run"


_BY_KIND = {"fliptime": _fliptime}
