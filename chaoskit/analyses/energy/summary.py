"""Energy drift in words."""

from chaoskit.numerals import clock_of, spell
from chaoskit.summaries import Facts, Rows, cell_rows, percentage, quantity, table


def energy_table(summary: Facts, settings: Facts) -> Rows:
    unit = clock_of(summary).time
    times = (f"{time:g}{unit}" if unit else f"t={time:g}" for time in summary["times"])
    lines = [["method", "step", *times, "largest", "evaluations"]]
    notes = []
    for run in summary["runs"]:
        step = f"{spell(run['dt'])}{unit}" if run["dt"] else f"tol {spell(run['tol'])}"
        word = "blew up" if run["status"] == "failed_non_finite" else "failed"
        drifts = [word if x is None else percentage(x, "+") for x in run["drift"]]
        largest = word if run["max_drift"] is None else percentage(run["max_drift"])
        lines.append([run["integrator"], step, *drifts, largest, f"{run['evaluations']:,}"])
        if run["status"] != "horizon":
            why = run["status"].removeprefix("failed_").replace("_", " ")
            notes.append(
                (word, f"{run['integrator']} at {step}, after {run['end_time']:.4g}{unit}: {why}")
            )
    initial, reference = summary["initial_energy"], summary["reference_energy"]
    change = "(E - E0 - work of damping and torques)" if summary.get("less_work") else "(E - E0)"
    if summary["relative_to"] == "initial_energy":
        meaning = f"{change} / |E0|, where E0 = {_joules(summary, initial)}"
    else:
        meaning = (
            f"{change} over the energy scale of {_joules(summary, reference)}, since E0 is near 0"
        )
    return [*table(lines, ">"), ("drift", meaning), *notes]


def energy_map(summary: Facts, settings: Facts) -> Rows:
    largest = "largest error", _joules(summary, summary["max_energy_error"])
    return [*cell_rows(summary, settings, {}), largest]


def _joules(summary: Facts, value: float | None) -> str:
    return quantity(value, f" {summary['system']['units'].get('energy', '')}".rstrip())
