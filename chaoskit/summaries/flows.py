"""The summaries of flips, twins, energy, exponents, trajectories and sections."""

from chaoskit.numerals import clock_of, spell
from chaoskit.summaries import (
    LEFT_OUT,
    Facts,
    Rows,
    cell_rows,
    converged_row,
    horizon,
    quantity,
    table,
)


def fliptime(summary: Facts, settings: Facts) -> Rows:
    unit = clock_of(summary).time
    no_flip = f"no flip {horizon(summary, settings)}"
    words = {"flipped": "flipped", "no_flip": no_flip, "cannot_flip": "cannot flip"}
    if "flip_time" not in summary:
        rows = [*cell_rows(summary, settings, words), converged_row(summary)]
        if "trusted_until" in summary:
            until = f"{summary['trusted_until']:g}{unit}"
            rows.append(("trusted", f"99% of the flips, up to and near {until}"))
        return rows
    if summary["flipped"]:
        return [("flip time", f"{summary['flip_time']:.8g}{unit}"), converged_row(summary)]
    outcome = next(text for key, text in (words | LEFT_OUT).items() if summary[key])
    return [("flip time", f"none: {outcome}"), converged_row(summary)]


def diverge(summary: Facts, settings: Facts) -> Rows:
    median, (unit, rate, _) = "median " if "ensemble" in settings else "", clock_of(summary)
    keys = "status", "split_time", "exponent", "fit_window", "fit_note"
    swept = [settings["x"].split("=")[0]] if "x" in settings else []
    lines = [[*swept, "offset", f"{median}split time", "exponent"]]
    for i, x in enumerate(summary.get("x", [None])):
        columns = (summary[key][i] if swept else summary[key] for key in keys)
        for offset, status, split, exponent, window, note in zip(
            summary["offset"], *columns, strict=True
        ):
            never = f"none {horizon(summary, settings)}" if status == "no_split" else "unknown"
            fit = note or f"{exponent:.3g}{rate}, fitted from {window[0]:g} to {window[1]:g}{unit}"
            when = never if split is None else f"{split:g}{unit}"
            lines.append([*(f"{x:.6g}" for _ in swept), spell(offset), when, fit])
    return (_count_rows(summary, "pairs") if median else []) + table(lines, "<")


def _joules(summary: Facts, value: float | None) -> str:
    return quantity(value, f" {summary['system']['units'].get('energy', '')}".rstrip())


def energy_map(summary: Facts, settings: Facts) -> Rows:
    largest = "largest error", _joules(summary, summary["max_energy_error"])
    return [*cell_rows(summary, settings, {}), largest]


def energy_table(summary: Facts, settings: Facts) -> Rows:
    unit = clock_of(summary).time
    times = (f"{time:g}{unit}" if unit else f"t={time:g}" for time in summary["times"])
    lines = [["method", "step", *times, "largest", "evaluations"]]
    notes = []
    for run in summary["runs"]:
        step = f"{spell(run['dt'])}{unit}" if run["dt"] else f"tol {spell(run['tol'])}"
        word = "blew up" if run["status"] == "failed_non_finite" else "failed"
        drifts = [word if x is None else _percentage(x, "+") for x in run["drift"]]
        largest = word if run["max_drift"] is None else _percentage(run["max_drift"])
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


def lyapunov_map(summary: Facts, settings: Facts) -> Rows:
    unit, rate, _ = clock_of(summary)
    span = f"{quantity(summary['min_exponent'])} to {quantity(summary['max_exponent'], rate)}"
    duration = f"{spell(settings['t_max'])}{unit}"
    if summary.get("is_long_time"):
        span += f": the largest, over {duration} after {spell(settings['transient'])}{unit}"
    else:
        span += f": one tangent vector's growth, over only {duration}"
    collapsed, late = summary.get("collapsed"), ""
    if "settled_late" in summary:
        late = (
            f"in {summary['settled_late']:,} of the cells, by t = "
            f"{summary['max_settle_time']:.3g}{unit}. Their exponents are of the motion after that"
        )
    verdicts = ("chaotic", "regular", "undecided") if "classify" in settings else ()
    after = f" after {spell(settings.get('classify_time', 0))}{unit}"
    shares = [(name, f"{summary[f'{name}_fraction']:.1%}{after}") for name in verdicts]
    if error := summary.get("chaotic_fraction_error"):
        shares[0] = "chaotic", f"{summary['chaotic_fraction']:.1%} ± {error:.1%}{after}"
    spans = [
        (name, f"{quantity(summary[f'min_{name}'])} to {quantity(summary[f'max_{name}'])}")
        for name in settings.get("indicator", ())
    ]
    rows = [*cell_rows(summary, settings, {}), ("exponent", span)]
    rows += [("-inf", f"in {collapsed:,} of the cells" if collapsed else ""), ("chaos ended", late)]
    rows += [*spans, *shares]
    return [*rows, converged_row(summary)]


def spectrum(summary: Facts, settings: Facts) -> Rows:
    pairs = enumerate(zip(summary["exponents"], summary["exponents_error"], strict=True), 1)
    largest = max((abs(value) for value in summary["exponents"] if value), default=0)
    digits = ".4f" if 1e-3 < max(largest, 10 / settings["t_max"]) < 1e4 else ".3e"
    nothing = "none"
    if summary.get("collapsed"):
        is_discrete = summary["system"].get("discrete")
        nothing = (
            f"-inf: {'the map collapses' if is_discrete else 'strikes or sticking collapse'} it"
        )
    dimension = quantity(summary["kaplan_yorke_dimension"])
    if summary.get("is_driven") and summary["kaplan_yorke_dimension"] is not None:
        dimension += ", at one phase of the drive"
    sali = "below 1e-308" if summary["sali"] == 0 else quantity(summary["sali"])
    rate, angle = clock_of(summary).rate, summary.get("least_angle")
    errors = ", ".join(f"{error:.0e}" for error in summary.get("covariant_error", ()) if error)
    return [
        *(
            (
                f"exponent {i}",
                nothing if value is None else f"{value:+{digits}} ± {error:{digits}}{rate}",
            )
            for i, (value, error) in pairs
        ),
        ("Kaplan-Yorke", dimension),
        ("SALI", sali if len(summary["system"]["states"]) > 1 else ""),
        *(
            (name, "none" if summary[name] is None else f"{summary[name]:.8g}")
            for name in settings.get("indicator", ())
        ),
        ("covariant vectors", errors and f"lined up to about {errors} rad"),
        ("least angle", "" if angle is None else quantity(angle, " rad")),
        ("transient", _transient(summary, settings)),
        ("verdict", _verdict(summary)),
        _drift_row(summary),
    ]


def _transient(summary: Facts, settings: Facts) -> str:
    since, unit = summary.get("measured_from", 0), clock_of(summary).time
    if since <= settings.get("transient", 0):
        return ""
    finding = "the first run was not typical of the motion"
    if summary["settle_time"] is not None:
        finding = f"it grows as chaos does until about t = {summary['settle_time']:.3g}{unit}"
        finding += ", and then settles"
    return f"{finding}. The exponents are from t = {since:g}{unit} on"


def _verdict(summary: Facts) -> str:
    verdict = str(summary["verdict"])
    if not verdict.startswith("not "):
        return verdict
    if summary.get("is_unstable_without_chaos"):
        return f"{verdict}: it rests on an unstable point or runs away, which is no chaos"
    return verdict if summary["warnings"] else f"{verdict}: raise --t-max"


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
        *_count_rows(summary, "members"),
        ("strikes", strikes),
        ("samples", f"{summary['samples']:,}, one every {every}"),
        ("peak speed", ", ".join(map(str.strip, peaks))),
        ("tip's path", "" if path is None else quantity(path, metres + longest)),
        _drift_row(summary),
        ("trusted until", "" if summary["failed"] == summary["members"] else trusted),
    ]


def crossings(summary: Facts, settings: Facts) -> Rows:
    if "section" in settings:
        where = f"of {settings['section']}, {settings['direction']}"
    elif "maxima" in settings:
        where = f"at maxima of {settings['maxima']}"
    else:
        where = "at strikes" if "at_strikes" in summary else "at the ends of periods"
    found = "crossings", f"{summary['crossings']:,} {where}"
    if summary["system"].get("discrete"):
        found = "points", f"{summary['crossings']:,}"
    return [*_count_rows(summary, "members"), found, _drift_row(summary), *_trust_rows(summary)]


def _trust_rows(summary: Facts) -> Rows:
    """For how long single crossings hold, and whether the picture does."""
    if not (checked := summary.get("checked")):
        return []
    clock, until, whole = clock_of(summary), summary["trusted_until"], summary["trusted_throughout"]
    if whole == checked:
        which = f" of {checked} members checked" if checked > 1 else ""
        return [("converged", f"every point{which} agrees with {clock.check}")]
    points = "differ from the first on" if until is None else f"hold until {until:.4g}{clock.time}"
    if checked > 1:
        points = f"hold throughout for {whole} of {checked} members checked; at worst they {points}"
    same = round(summary["converged_fraction"] * checked)
    picture = f"{'the same' if same else 'not the same'} in {clock.check}"
    if checked > 1:
        picture = f"the same in {clock.check} for {same} of those {checked}"
    return [("single points", points), ("picture", picture)]


def fractal(summary: Facts, settings: Facts) -> Rows:
    rows = []
    for key in ("dimension", "uncertainty_exponent", "basin_entropy"):
        value, (low, high) = summary[key], summary[f"{key}_interval"]
        text = "none" if value is None else f"{value:.3f} ({low:.3f} to {high:.3f})"
        rows.append((key.replace("_", " "), text))
    if (is_wada := summary["wada"]) is not None:
        share, count, side = (summary[f"wada_{key}"] for key in ("fraction", "outcomes", "scale"))
        near = f"{share:.1%} of the boundary is near all {count} outcomes, in boxes of {side} cells"
        rows.append(("Wada property", f"{'yes' if is_wada else 'no'}: {near}"))
    return [*rows, ("scales used", f"{', '.join(map(str, summary['scales_used']))} cells")]


def _count_rows(summary: Facts, key: str) -> Rows:
    words = {"fell": "fell or stopped", **LEFT_OUT}
    left_out = [(text, f"{summary[name]:,}") for name, text in words.items() if summary.get(name)]
    return [(key, f"{summary[key]:,}"), *left_out]


def _drift_row(summary: Facts) -> tuple[str, str]:
    drift = summary["max_energy_drift"]
    return "energy drift", "" if drift is None else f"{_percentage(drift)} at most"


def _percentage(share: float, sign: str = "") -> str:
    value = 100 * share
    if not 0.01 <= abs(value) < 1e5:
        return f"{value:{sign}.1e}%".replace("e-0", "e-").replace("e+0", "e") if value else "0"
    return f"{value:{sign}.1f}%" if abs(value) >= 10 else f"{value:{sign}.3g}%"
