"""What the summaries in words share. None imports the engine, so that `info` is quick."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from chaoskit.numerals import clock_of, percent, spell

Rows = list[tuple[str, str]]
Facts = Mapping[str, Any]

LEFT_OUT = {"no_such_start": "energy out of reach", "failed": "failed"}
_MOST_VALUES, _MOST_SHARES = 20, 6


def shared_rows(summary: Facts) -> Rows:
    """Those that any kind's summary may end with."""
    digits = _digits_row(summary.get("settings") or {})
    return [_refined_row(summary), digits, *_along(summary.get("along"))]


def _refined_row(summary: Facts) -> tuple[str, str]:
    if "refined" not in summary:
        return "refined", ""
    return "refined", (
        f"{summary['refined']:,} cells, {summary['in_double_double']:,} of them in "
        f"double-double; {summary['untrusted']:,} are still not trusted"
    )


def _digits_row(settings: Facts) -> tuple[str, str]:
    is_paired = settings.get("precision") == "double-double" or settings.get("refine")
    meaning = "a decimal stands for its nearest float64; a fraction or multiple of pi is exact"
    return "digits", meaning if is_paired else ""


def _along(along: Facts | None) -> Rows:
    """A table of shares, with a row for each swept value, or for some of them."""
    if not along:
        return []
    columns: dict[str, dict[int, str]] = {}
    for key in (key for key in along if key.endswith("_fraction")):
        for index, (shares, errors) in enumerate(
            zip(along[key], along[f"{key}_error"], strict=True)
        ):
            pairs = (
                zip(shares, errors, strict=True) if isinstance(shares, list) else [(shares, errors)]
            )
            for number, (share, error) in enumerate(pairs, 1):
                name = key.removesuffix("_fraction").replace("_", " ")
                name += f" {number}" if isinstance(shares, list) else ""
                text = with_error(share, error) if share else "-"
                columns.setdefault(name, {})[index] = text
    shown = {name: own for name, own in columns.items() if set(own.values()) != {"-"}}
    places = range(0, len(along["values"]), -(-len(along["values"]) // _MOST_VALUES))
    lines = [[f"{along['values'][i]:.6g}", *(own[i] for own in shown.values())] for i in places]
    return table([[along["name"], *shown], *lines], ">") if len(shown) <= _MOST_SHARES else []


def table(lines: Sequence[Sequence[str]], align: str) -> Rows:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [
        (label, "  ".join(f"{text:{align}{w}}" for text, w in zip(rest, widths[1:], strict=True)))
        for label, *rest in lines
    ]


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
    source = axes or ("from a table" if "starts" in settings else "")
    if "random" in settings:
        source = f"random starts along {axes}" if axes else "random starts"
    return [("cells", f"{cells:,}  {source}")] + [
        (text, f"{summary[key]:>{width},}  {summary[key] / cells:6.1%}")
        for key, text in shown.items()
    ]


def horizon(summary: Facts, settings: Facts) -> str:
    return clock_of(summary).within(spell(settings["t_max"] + settings.get("transient", 0)))


def converged_row(summary: Facts) -> tuple[str, str]:
    fraction, checked = summary["converged_fraction"], summary["checked"]
    check = clock_of(summary).check
    if not checked:
        return "converged", "nothing needed integrating"
    if checked == 1:
        return "converged", f"yes, {check} agrees" if fraction else "no"
    words = f"{percent(fraction)} of {checked:,} cells agree with {check}"
    wrong = summary.get("likely_wrong")
    return "converged", f"{words}; likely to be wrong: {wrong:,}" if wrong else words


def with_error(share: float, error: float | None) -> str:
    """A share as a percentage, to as many decimals as it takes to show its error."""
    if not error:
        return f"{share:.1%}"
    decimals = max(1, -math.floor(math.log10(100 * error)))
    return f"{share:.{decimals}%} ± {error:.{decimals}%}"


def quantity(value: float | None, unit: str = "") -> str:
    return "unknown" if value is None else f"{value:.4g}{unit}"


def count_rows(summary: Facts, key: str) -> Rows:
    words = {"fell": "fell or stopped", **LEFT_OUT}
    left_out = [(text, f"{summary[name]:,}") for name, text in words.items() if summary.get(name)]
    return [(key, f"{summary[key]:,}"), *left_out]


def drift_row(summary: Facts) -> tuple[str, str]:
    drift = summary["max_energy_drift"]
    return "energy drift", "" if drift is None else f"{percentage(drift)} at most"


def percentage(share: float, sign: str = "") -> str:
    value = 100 * share
    if not 0.01 <= abs(value) < 1e5:
        return f"{value:{sign}.1e}%".replace("e-0", "e-").replace("e+0", "e") if value else "0"
    return f"{value:{sign}.1f}%" if abs(value) >= 10 else f"{value:{sign}.3g}%"


def share_of_cells(own: Facts, summary: Facts) -> str:
    """Of the starts that exist."""
    width = len(f"{summary['cells']:,}")
    share = with_error(own["fraction"] or 0, own["fraction_error"])
    padding = " " * (len("100") - share.index("."))
    return f"{own['cells']:>{width},}  {padding}{share}"


def what_it_is(attractor: Facts) -> str:
    """An attractor's kind, or its period."""
    period = attractor["period"]
    return str(attractor["kind"] if attractor["kind"] != "periodic" else f"period {period:.6g}")
