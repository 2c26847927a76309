"""The summaries of basins and gaits."""

from chaoskit.numerals import clock_of, known_digits
from chaoskit.summaries import Facts, Rows, cell_rows, converged_row, with_error


def basin(summary: Facts, settings: Facts) -> Rows:
    if "steps" in summary:
        otherwise = "failed" if summary["failed"] else "still walking"
        end = "then it fell" if summary["fell"] else otherwise
        return [("steps", f"{summary['steps']}, {end}"), converged_row(summary)]
    words = {"fell": "fell", "still_walking": "still walking"}
    rows = cell_rows(summary, settings, words)
    if error := summary.get("still_walking_fraction_error"):
        rows.append(("basin's share", with_error(summary["still_walking_fraction"], error)))
    return [*rows, converged_row(summary)]


def gait(summary: Facts, settings: Facts) -> Rows:
    """No digit is printed past a value's error."""
    if "x" in summary:
        return _sweep(summary, settings["x"].split("=")[0])
    rows: Rows = []
    for point in summary["points"]:
        pairs = zip(summary["fixed_point"], point, strict=True)
        text = " ".join(f"{name}={known_digits(x, summary['error'])}" for name, x in pairs)
        rows.append(("then" if rows else "fixed point", text))
    time_error = summary.get("step_time_error") or 0
    times = ", ".join(known_digits(time, time_error) for time in summary["step_times"])
    rows.append(("step time", times + clock_of(summary).time))
    if summary["step_length"] is not None:
        share = time_error / summary["step_time"]
        length, speed = (
            known_digits(summary[key], 2 * share * summary[key], 8)
            for key in ("step_length", "speed")
        )
        rows.append(("step length", f"{length} m, at a speed of {speed} m/s"))
    errors = summary.get("multiplier_errors", [0] * len(summary["multipliers"]))
    multipliers = map(_multiplier, summary["multipliers"], errors)
    verdict = summary.get("stability") or ("stable" if summary["stable"] else "unstable")
    radius = known_digits(summary["spectral_radius"], errors[0], 6)
    return [
        *rows,
        ("multipliers", ", ".join(multipliers)),
        ("verdict", f"{verdict}: the largest modulus is {radius}"),
        ("error", "" if summary["error"] is None else f"{summary['error']:.0e}, by a tighter run"),
    ]


def _sweep(summary: Facts, name: str) -> Rows:
    stable = sum(summary["stable"])
    found = sum(time is not None for time in summary["step_time"])
    neutral = summary.get("stability", []).count("neutral")
    steady = "neutral" if neutral and not stable else "stable"
    changes = []
    for change in summary["bifurcations"]:
        value = known_digits(change["value"], change.get("error"))
        side = "below" if change["stable_below"] else "above"
        changes.append((change["kind"], f"{name}={value}, {steady} {side}"))
    counts = f"{found:,} at {len(summary['x']):,} values of {name}, {stable:,} of them stable"
    counts += f" and {neutral:,} neutral" if neutral else ""
    return [("gaits", counts), *(changes or [("stability", "does not change in this range")])]


def _multiplier(pair: list[float], error: float | None) -> str:
    real, imaginary = (known_digits(round(part, 6) + 0.0, error, 6) for part in pair)
    return real if imaginary == "0" else f"{real}{float(imaginary):+}i"
