"""The summaries of basins and gaits."""

from chaoskit.numerals import clock_of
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
    if "x" in summary:
        name, stable = settings["x"].split("=")[0], sum(summary["stable"])
        found = sum(time is not None for time in summary["step_time"])
        neutral = summary.get("stability", []).count("neutral")
        steady = "neutral" if neutral and not stable else "stable"
        sides = {True: f"{steady} below", False: f"{steady} above"}
        changes = [
            (each["kind"], f"{name}={each['value']:.10g}, {sides[each['stable_below']]}")
            for each in summary["bifurcations"]
        ]
        counts = f"{found:,} at {len(summary['x']):,} values of {name}, {stable:,} of them stable"
        counts += f" and {neutral:,} neutral" if neutral else ""
        return [("gaits", counts), *(changes or [("stability", "does not change in this range")])]

    def complex_number(real: float, imag: float) -> str:
        return f"{round(real, 6) + 0.0:.6g}" + (f"{imag:+.6g}i" if abs(imag) >= 1e-6 else "")

    names = summary["fixed_point"]
    verdict = summary.get("stability") or ("stable" if summary["stable"] else "unstable")
    points = (
        " ".join(f"{n}={x:.10g}" for n, x in zip(names, p, strict=True)) for p in summary["points"]
    )
    length, speed = summary["step_length"], summary["speed"]
    unit = clock_of(summary).time
    return [
        *(("then" if i else "fixed point", text) for i, text in enumerate(points)),
        ("step time", ", ".join(f"{time:.10g}" for time in summary["step_times"]) + unit),
        ("step length", "" if length is None else f"{length:.8g} m, at a speed of {speed:.8g} m/s"),
        ("multipliers", ", ".join(complex_number(*pair) for pair in summary["multipliers"])),
        ("verdict", f"{verdict}: the largest modulus is {summary['spectral_radius']:.6g}"),
        ("error", "" if summary["error"] is None else f"{summary['error']:.0e}, by a tighter run"),
    ]
