"""A fit in words."""

import math

from chaoskit.numerals import clock_of
from chaoskit.summaries import Facts, Rows, quantity

_VERDICTS = {
    "fits": "fits: the residual looks like noise",
    "approximate": "close, but not exact: held to one motion, it misses by {:.0f} times the noise",
    "wrong": "WRONG: the residual is {:.0f} times the noise",
}


def fit(summary: Facts, _: Facts) -> Rows:
    """The summary of a fit: the values, how well they explain the data, and what they predict."""
    clock = clock_of(summary)
    units = summary["system"]["units"]
    residuals = [
        f"{name} {size:.3g} {units.get(name, '')}".strip() for name, size in summary["rms"].items()
    ]
    parameters = [
        (name, _parameter(found, units.get(name, "")))
        for name, found in summary["parameters"].items()
    ]
    exponent = ""
    if summary["exponent"] is not None:
        exponent = plus_or_minus(summary["exponent"], summary["exponent_error"]) + clock.rate
    return [
        ("rows", f"{summary['rows']:,}, in {summary['segments']:,} segments"),
        *parameters,
        ("undetermined", "; ".join(", ".join(group) for group in summary["undetermined"])),
        ("residual", ", ".join(residuals)),
        ("model", _VERDICTS[summary["model"]].format(max(summary["times_the_noise"].values()))),
        ("wild points", _wild_points(summary)),
        ("exponent", exponent),
        ("horizon", _horizon(summary)),
    ]


def plus_or_minus(value: float, error: float) -> str:
    """A value and its error, both to the second digit of that."""
    if not error or not value:
        return f"{value:.6g} ± {error:.2g}"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
    return f"{value:#.{min(max(digits, 1), 15)}g}".rstrip(".") + f" ± {error:#.2g}".rstrip(".")


def _parameter(found: Facts, unit: str) -> str:
    if found["error"] is None:
        return "not determined"
    return f"{plus_or_minus(found['value'], found['error'])} {unit}".strip()


def _wild_points(summary: Facts) -> str:
    if not summary["wild_points"]:
        return ""
    times = ", ".join(f"{time:.6g}" for time in summary["wild_times"])
    more = ", ..." if summary["wild_points"] > len(summary["wild_times"]) else ""
    return f"{summary['wild_points']:,} left out, at t = {times}{more}"


def _horizon(summary: Facts) -> str:
    if summary["horizon"] is None:
        return ""
    time = quantity(float(f"{summary['horizon']:.2g}"), clock_of(summary).time)
    if summary["horizon_is_a_lower_bound"]:
        return f"over {time}, which is as far as predictions were tested"
    return f"{time}: half of the predictions of unseen data last so long"
