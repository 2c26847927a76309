"""A spectrum, or a map of exponents, in words."""

from chaoskit.numerals import clock_of, spell
from chaoskit.summaries import Facts, Rows, cell_rows, converged_row, drift_row, quantity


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
        drift_row(summary),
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
