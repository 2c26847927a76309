"""Energy drift in words."""

from chaoskit.numerals import clock_of, percent, spell
from chaoskit.summaries import Facts, Rows, cell_rows, percentage, quantity, table


def energy_table(summary: Facts, settings: Facts) -> Rows:
    """A table of each run's energy drift at several times, and what the drift means."""
    unit = clock_of(summary).time
    times = (f"{time:g}{unit}" if unit else f"t={time:g}" for time in summary["times"])
    lines = [["method", "step", *times, "largest", "evaluations"]]
    notes = []
    for run in summary["runs"]:
        step = f"{spell(run['dt'])}{unit}" if run["dt"] else f"tol {spell(run['tol'])}"
        failure = "blew up" if run["status"] == "failed_non_finite" else "failed"
        drifts = [failure if x is None else percentage(x, "+") for x in run["drift"]]
        largest = failure if run["max_drift"] is None else percentage(run["max_drift"])
        lines.append([run["integrator"], step, *drifts, largest, f"{run['evaluations']:,}"])
        if run["status"] != "horizon":
            why = run["status"].removeprefix("failed_").replace("_", " ")
            ending = f"after {run['end_time']:.4g}{unit}: {why}"
            notes.append((failure, f"{run['integrator']} at {step}, {ending}"))
    return [*table(lines, ">"), ("drift", _drift_formula(summary)), *notes]


def _drift_formula(summary: Facts) -> str:
    change = "(E - E0 - work of damping and torques)" if summary.get("less_work") else "(E - E0)"
    if summary["relative_to"] == "initial_energy":
        return f"{change} / |E0|, where E0 = {_joules(summary, summary['initial_energy'])}"
    scale = _joules(summary, summary["reference_energy"])
    return f"{change} over the energy scale of {scale}, since E0 is near 0"


def energy_map(summary: Facts, settings: Facts) -> Rows:
    """The summary of a map of energy errors."""
    largest = "largest error", _joules(summary, summary["max_energy_error"])
    return [*cell_rows(summary, settings, {}), largest, _true_motion_row(summary)]


def _true_motion_row(summary: Facts) -> tuple[str, str]:
    if not summary.get("checked"):
        return "true motion", ""
    share = percent(summary["converged_fraction"])
    return "true motion", f"{share} of the cells end where a much tighter run does"


def _joules(summary: Facts, value: float | None) -> str:
    unit = summary["system"]["units"].get("energy", "")
    return quantity(value, f" {unit}".rstrip())
