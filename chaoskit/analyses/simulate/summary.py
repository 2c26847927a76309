"""Trajectories in words."""

from chaoskit.numerals import clock_of, spell
from chaoskit.summaries import Facts, Rows, count_rows, drift_row, quantity


def simulate(summary: Facts, settings: Facts) -> Rows:
    """The summary of sampled trajectories: what they did, and for how long they hold."""
    every = f"{spell(settings['sample_dt'])}{clock_of(summary).time}"
    if every == "1 iterations":
        every = "iteration"
    return [
        *count_rows(summary, "members"),
        ("strikes", _strikes(summary, settings)),
        ("samples", f"{summary['samples']:,}, one every {every}"),
        ("peak speed", _peak_speeds(summary)),
        ("tip's path", _path_length(summary)),
        drift_row(summary),
        ("trusted until", _trusted_until(summary)),
    ]


def _strikes(summary: Facts, settings: Facts) -> str:
    if "steps" not in summary:
        return ""
    within = clock_of(summary).within(f"{summary['end_time']:.8g}")
    note = " (without the transient's)" if settings.get("transient") else ""
    return f"{summary['steps']:,} {within}{note}"


def _peak_speeds(summary: Facts) -> str:
    units = {"tip": "m/s", **summary["system"]["units"]} if clock_of(summary).time else {}
    peaks = []
    for name, peak in summary["peak_speed"].items():
        speed = quantity(peak, " " + units.get(name, ""))
        peaks.append(f"{name} {speed}".strip())
    return ", ".join(peaks)


def _path_length(summary: Facts) -> str:
    if summary["path_length"] is None:
        return ""
    unit = " m" if clock_of(summary).time else ""
    note = " (the longest)" if summary["members"] > 1 else ""
    return quantity(summary["path_length"], unit) + note


def _trusted_until(summary: Facts) -> str:
    if summary["failed"] == summary["members"]:
        return ""
    clock = clock_of(summary)
    if summary["trusted_until"] is None:
        return f"never: no sample agrees with {clock.check}"
    share = summary.get("relative_agreement")
    tolerance = f"{share:g} of each state's range" if share else "0.001"
    time = quantity(summary["trusted_until"], clock.time)
    return f"{time}: so far, {clock.check} agrees to {tolerance}"
