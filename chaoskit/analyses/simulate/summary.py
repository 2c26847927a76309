"""Trajectories in words."""

from chaoskit.numerals import clock_of, spell
from chaoskit.summaries import Facts, Rows, count_rows, drift_row, quantity


def simulate(summary: Facts, settings: Facts) -> Rows:
    clock = clock_of(summary)
    unit, check = clock.time, clock.check
    units = {"tip": "m/s", **summary["system"]["units"]} if unit else {}
    speeds, metres = summary["peak_speed"].items(), " m" if unit else ""
    peaks = (f"{name} {quantity(peak, ' ' + units.get(name, ''))}" for name, peak in speeds)
    path, longest = summary["path_length"], " (the longest)" if summary["members"] > 1 else ""
    strikes = ""
    if "steps" in summary:
        strikes = f"{summary['steps']:,} " + clock.within(f"{summary['end_time']:.8g}")
        strikes += " (without the transient's)" if settings.get("transient") else ""
    share = summary.get("relative_agreement")
    within = f"{share:g} of each state's range" if share else "0.001"
    trusted = quantity(summary["trusted_until"], f"{unit}: so far, {check} agrees to {within}")
    if summary["trusted_until"] is None:
        trusted = f"never: no sample agrees with {check}"
    every = f"{spell(settings['sample_dt'])}{unit}"
    every = "iteration" if every == "1 iterations" else every
    return [
        *count_rows(summary, "members"),
        ("strikes", strikes),
        ("samples", f"{summary['samples']:,}, one every {every}"),
        ("peak speed", ", ".join(map(str.strip, peaks))),
        ("tip's path", "" if path is None else quantity(path, metres + longest)),
        drift_row(summary),
        ("trusted until", "" if summary["failed"] == summary["members"] else trusted),
    ]
