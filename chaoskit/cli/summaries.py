"""Each kind's summary in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from chaoskit.numerals import percent, spell
from chaoskit.store.header import Header

Rows = list[tuple[str, str]]
Facts = Mapping[str, Any]

_MOST_POSES = 10
_LEFT_OUT = {"no_such_start": "energy out of reach", "failed": "failed"}


def describe(header: Header) -> Rows:
    """A row with nothing to say, as of the energy of a system that has none, is left out."""
    facts = header.summary | {"units": header.attributes["system"]["units"]}
    return [row for row in _BY_KIND[header.run.kind](facts, header.run.settings) if row[1]]


def _fliptime(summary: Facts, settings: Facts) -> Rows:
    no_flip = f"no flip in {spell(settings['t_max'])} s"
    words = {"flipped": "flipped", "no_flip": no_flip, "cannot_flip": "cannot flip"}
    if "flip_time" not in summary:
        rows = [*_cells(summary, settings, words), _converged(summary)]
        if "trusted_until" in summary:
            rows.append(("trusted", f"99% of the flips up to {summary['trusted_until']:g} s"))
        return rows
    if summary["flipped"]:
        return [("flip time", f"{summary['flip_time']:.8g} s"), _converged(summary)]
    outcome = next(text for key, text in (words | _LEFT_OUT).items() if summary[key])
    return [("flip time", f"none: {outcome}"), _converged(summary)]


def _diverge(summary: Facts, settings: Facts) -> Rows:
    median = "median " if "ensemble" in settings else ""
    keys = "status", "split_time", "exponent", "fit_window", "fit_note"
    swept = [settings["x"].split("=")[0]] if "x" in settings else []
    lines = [[*swept, "offset", f"{median}split time", "exponent"]]
    for i, x in enumerate(summary.get("x", [None])):
        columns = (summary[key][i] if swept else summary[key] for key in keys)
        for offset, status, split, exponent, window, note in zip(
            summary["offset"], *columns, strict=True
        ):
            never = f"none in {spell(settings['t_max'])} s" if status == "no_split" else "unknown"
            fit = note or f"{exponent:.3g} /s, fitted from {window[0]:g} to {window[1]:g} s"
            when = never if split is None else f"{split:g} s"
            lines.append([*(f"{x:.6g}" for _ in swept), spell(offset), when, fit])
    return (_count(summary, "pairs") if median else []) + _table(lines, "<")


def _energy(summary: Facts, settings: Facts) -> Rows:
    joules = f" {summary['units'].get('energy', '')}".rstrip()
    if "cells" in summary:
        return [
            *_cells(summary, settings, {}),
            ("largest error", _number(summary["max_energy_error"], joules)),
        ]
    lines = [
        ["method", "step", *(f"{time:g} s" for time in summary["times"]), "largest", "evaluations"]
    ]
    notes = []
    for run in summary["runs"]:
        step = f"{spell(run['dt'])} s" if run["dt"] else f"tol {spell(run['tol'])}"
        word = "blew up" if run["status"] == "failed_non_finite" else "failed"
        drifts = [word if x is None else _drift(x, "+") for x in run["drift"]]
        largest = word if run["max_drift"] is None else _drift(run["max_drift"])
        lines.append([run["integrator"], step, *drifts, largest, f"{run['evaluations']:,}"])
        if run["status"] != "horizon":
            why = run["status"].removeprefix("failed_").replace("_", " ")
            notes.append(
                (word, f"{run['integrator']} at {step}, after {run['end_time']:.4g} s: {why}")
            )
    initial, reference = summary["initial_energy"], summary["reference_energy"]
    change = "(E - E0 - work of damping and torques)" if summary.get("less_work") else "(E - E0)"
    if summary["relative_to"] == "initial_energy":
        meaning = f"{change} / |E0|, where E0 = {_number(initial, joules)}"
    else:
        meaning = (
            f"{change} over the energy scale of {_number(reference, joules)}, since E0 is near 0"
        )
    return [*_table(lines, ">"), ("drift", meaning), *notes]


def _lyapunov(summary: Facts, settings: Facts) -> Rows:
    if "cells" in summary:
        span = f"{_number(summary['min_exponent'])} to {_number(summary['max_exponent'], ' /s')}"
        span += f", over only {spell(settings['t_max'])} s: a finite-time value"
        kinds = ("chaotic", "regular", "undecided") if "classify" in settings else ()
        after = f" after {spell(settings.get('classify_time', 0))} s"
        shares = [(kind, f"{summary[f'{kind}_fraction']:.1%}{after}") for kind in kinds]
        return [*_cells(summary, settings, {}), ("exponent", span), *shares, _converged(summary)]
    pairs = enumerate(zip(summary["exponents"], summary["exponents_error"], strict=True), 1)
    verdict = summary["verdict"] + (
        ": raise --t-max" if summary["verdict"].startswith("not ") else ""
    )
    nothing = "-inf: each strike collapses this direction" if summary.get("collapsed") else "none"
    sali = "below 1e-308" if summary["sali"] == 0 else _number(summary["sali"])
    return [
        *(
            (f"exponent {i}", nothing if value is None else f"{value:+.4f} ± {error:.4f} /s")
            for i, (value, error) in pairs
        ),
        ("Kaplan-Yorke", _number(summary["kaplan_yorke_dimension"])),
        ("SALI", sali),
        ("verdict", verdict),
        _energy_drift(summary),
    ]


def _simulate(summary: Facts, settings: Facts) -> Rows:
    speeds, units = summary["peak_speed"].items(), {"tip": "m/s", **summary["units"]}
    peaks = (f"{name} {_number(peak, ' ' + units.get(name, ''))}" for name, peak in speeds)
    path, longest = summary["path_length"], " (the longest)" if summary["members"] > 1 else ""
    strikes = f"{summary['steps']:,} in {summary['end_time']:.8g} s" if "steps" in summary else ""
    strikes += " (without the transient's)" if strikes and settings.get("transient") else ""
    trusted = _number(summary["trusted_until"], " s: so far, a much tighter run agrees to 0.001")
    if summary["trusted_until"] is None:
        trusted = "never: no sample agrees with a much tighter run"
    return [
        *_count(summary, "members"),
        ("strikes", strikes),
        ("samples", f"{summary['samples']:,}, one every {spell(settings['sample_dt'])} s"),
        ("peak speed", ", ".join(map(str.strip, peaks))),
        ("tip's path", "" if path is None else _number(path, f" m{longest}")),
        _energy_drift(summary),
        ("trusted until", "" if summary["failed"] == summary["members"] else trusted),
    ]


def _poincare(summary: Facts, settings: Facts) -> Rows:
    where = (
        f"at maxima of {settings['maxima']}" if "maxima" in settings else "at the ends of periods"
    )
    where = "at strikes" if "at_strikes" in summary else where
    where = f"of {settings['section']}, {settings['direction']}" if "section" in settings else where
    crossings = "crossings", f"{summary['crossings']:,} {where}"
    return [*_count(summary, "members"), crossings, _energy_drift(summary)]


def _ik(summary: Facts, settings: Facts) -> Rows:
    def pose(values: Sequence[float]) -> str:
        return " ".join(f"{n}={x:.10g}" for n, x in zip(summary["joints"], values, strict=True))

    if "cells" in summary:
        poses = map(pose, summary["solutions"] or [])
        shares = (
            (name.replace("_", " "), f"{count / summary['cells']:6.1%}  {next(poses, '')}")
            for name, count in summary["solution_cells"].items()
            if count or name != "other"
        )
        most = f"median {summary['median_iterations']}, at most {summary['iterations']}"
        return [
            *_cells(summary, settings, {"not_reached": "not reached"}),
            *shares,
            ("iterations", most),
        ]
    if summary["targets"] > 1 or isinstance(settings["target"], str):
        return [
            ("reached", f"{summary['reached']:,} of {summary['targets']:,} targets"),
            *((f"pose {i}", pose(q)) for i, q in enumerate(summary.get("q", [])[:_MOST_POSES], 1)),
            ("residual", f"{summary['residual']:.3g} m at most"),
            ("iterations", f"{summary['iterations']:,} at most"),
        ]
    help = summary["newton_steps"] and f", of which Newton's method took {summary['newton_steps']}"
    return [
        ("pose", pose(summary["q"])),
        ("other elbow", pose(summary["solutions"][1]) if "solutions" in summary else ""),
        ("residual", f"{summary['residual']:.6g} m"),
        ("iterations", f"{summary['iterations']} of {settings['method']}{help or ''}"),
        ("converged", "yes" if summary["converged"] else "no: this is the nearest pose found"),
    ]


def _basin(summary: Facts, settings: Facts) -> Rows:
    if "steps" in summary:
        otherwise = "failed" if summary["failed"] else "still walking"
        end = "then it fell" if summary["fell"] else otherwise
        return [("steps", f"{summary['steps']}, {end}"), _converged(summary)]
    words = {"fell": "fell", "still_walking": "still walking"}
    return [*_cells(summary, settings, words), _converged(summary)]


def _gait(summary: Facts, settings: Facts) -> Rows:
    if "x" in summary:
        name, stable = settings["x"].split("=")[0], sum(summary["stable"])
        found = sum(time is not None for time in summary["step_time"])
        sides = {True: "stable below", False: "stable above"}
        changes = [
            (each["kind"], f"{name}={each['value']:.10g}, {sides[each['stable_below']]}")
            for each in summary["bifurcations"]
        ]
        counts = f"{found:,} at {len(summary['x']):,} values of {name}, {stable:,} of them stable"
        return [("gaits", counts), *(changes or [("stability", "does not change in this range")])]

    def complex_number(real: float, imag: float) -> str:
        return f"{round(real, 6) + 0.0:.6g}" + (f"{imag:+.6g}i" if abs(imag) >= 1e-6 else "")

    names, verdict = summary["fixed_point"], "stable" if summary["stable"] else "unstable"
    points = (
        " ".join(f"{n}={x:.10g}" for n, x in zip(names, p, strict=True)) for p in summary["points"]
    )
    length, speed = summary["step_length"], summary["speed"]
    return [
        *(("then" if i else "fixed point", text) for i, text in enumerate(points)),
        ("step time", ", ".join(f"{time:.10g}" for time in summary["step_times"]) + " s"),
        ("step length", "" if length is None else f"{length:.8g} m, at {speed:.8g} m/s"),
        ("multipliers", ", ".join(complex_number(*pair) for pair in summary["multipliers"])),
        ("verdict", f"{verdict}: the largest modulus is {summary['spectral_radius']:.6g}"),
        ("error", "" if summary["error"] is None else f"{summary['error']:.0e}, by a tighter run"),
    ]


def _count(summary: Facts, key: str) -> Rows:
    words = {"fell": "fell or stopped", **_LEFT_OUT}
    left_out = [(text, f"{summary[name]:,}") for name, text in words.items() if summary.get(name)]
    return [(key, f"{summary[key]:,}"), *left_out]


def _cells(summary: Facts, settings: Facts, words: Mapping[str, str]) -> Rows:
    cells, width = summary["cells"], len(f"{summary['cells']:,}")
    axes = " by ".join(settings[axis] for axis in "xy" if axis in settings)
    left_out = (k for k in _LEFT_OUT if k in summary and (summary[k] or k == "failed"))
    shown = {**words, **{key: _LEFT_OUT[key] for key in left_out}}
    source = "random starts" if "random" in settings else axes or "from a table"
    return [("cells", f"{cells:,}  {source}")] + [
        (text, f"{summary[key]:>{width},}  {summary[key] / cells:6.1%}")
        for key, text in shown.items()
    ]


def _converged(summary: Facts) -> tuple[str, str]:
    fraction, checked = summary["converged_fraction"], summary["checked"]
    if not checked:
        return "converged", "nothing needed integrating"
    if checked == 1:
        return "converged", "yes, a much tighter run agrees" if fraction else "no"
    return "converged", f"{percent(fraction)} of {checked:,} cells agree with a much tighter run"


def _energy_drift(summary: Facts) -> tuple[str, str]:
    drift = summary["max_energy_drift"]
    return "energy drift", "" if drift is None else f"{_drift(drift)} at most"


def _drift(share: float, sign: str = "") -> str:
    value = 100 * share
    if not 0.01 <= abs(value) < 1e5:
        return f"{value:{sign}.1e}%".replace("e-0", "e-").replace("e+0", "e") if value else "0"
    return f"{value:{sign}.1f}%" if abs(value) >= 10 else f"{value:{sign}.3g}%"


def _number(value: float | None, unit: str = "") -> str:
    return "unknown" if value is None else f"{value:.4g}{unit}"


def _table(lines: Sequence[Sequence[str]], align: str) -> Rows:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [
        (label, "  ".join(f"{text:{align}{w}}" for text, w in zip(rest, widths[1:], strict=True)))
        for label, *rest in lines
    ]


_BY_KIND = {
    "fliptime": _fliptime,
    "diverge": _diverge,
    "energy": _energy,
    "lyapunov": _lyapunov,
    "simulate": _simulate,
    "poincare": _poincare,
    "bifurcation": _poincare,
    "ik": _ik,
    "gait": _gait,
    "basin": _basin,
}
