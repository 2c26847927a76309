"""A spectrum, or a map of exponents, in words."""

from chaoskit.numerals import clock_of, spell
from chaoskit.summaries import Facts, Rows, cell_rows, converged_row, drift_row, quantity, range_of


def lyapunov_map(summary: Facts, settings: Facts) -> Rows:
    """The summary of a map of exponents, with any indicators and verdicts that it has."""
    collapsed = summary.get("collapsed")
    return [
        *cell_rows(summary, settings, {}),
        ("exponent", _exponent_range(summary, settings)),
        ("-inf", f"in {collapsed:,} of the cells" if collapsed else ""),
        ("chaos ended", _late_settling(summary)),
        *((name, range_of(summary, name)) for name in settings.get("indicator", ())),
        *_verdict_rows(summary, settings),
        converged_row(summary),
    ]


def _exponent_range(summary: Facts, settings: Facts) -> str:
    unit, rate, _ = clock_of(summary)
    span = range_of(summary, "exponent", rate)
    duration = f"{spell(settings['t_max'])}{unit}"
    if summary.get("is_long_time"):
        return f"{span}: the largest, over {duration} after {spell(settings['transient'])}{unit}"
    return f"{span}: one tangent vector's growth, over only {duration}"


def _late_settling(summary: Facts) -> str:
    if "settled_late" not in summary:
        return ""
    time = f"{summary['max_settle_time']:.3g}{clock_of(summary).time}"
    return (
        f"in {summary['settled_late']:,} of the cells, by t = {time}. "
        "Their exponents are of the motion after that"
    )


def _verdict_rows(summary: Facts, settings: Facts) -> Rows:
    if "classify" not in settings:
        return []
    time = f"{spell(settings.get('classify_time', 0))}{clock_of(summary).time}"
    error = summary.get("chaotic_fraction_error")
    rows = []
    for verdict in ("chaotic", "regular", "undecided"):
        share = f"{summary[f'{verdict}_fraction']:.1%}"
        if verdict == "chaotic" and error:
            share += f" ± {error:.1%}"
        rows.append((verdict, f"{share} after {time}"))
    return rows


def spectrum(summary: Facts, settings: Facts) -> Rows:
    """The summary of one start's Lyapunov spectrum, and of what follows from it."""
    dimension = quantity(summary["kaplan_yorke_dimension"])
    if summary.get("is_driven") and summary["kaplan_yorke_dimension"] is not None:
        dimension += ", at one phase of the drive"
    sali = "below 1e-308" if summary["sali"] == 0 else quantity(summary["sali"])
    indicators = [
        (name, "none" if summary[name] is None else f"{summary[name]:.8g}")
        for name in settings.get("indicator", ())
    ]
    errors = ", ".join(f"{error:.0e}" for error in summary.get("covariant_error", ()) if error)
    angle = summary.get("least_angle")
    return [
        *_exponent_rows(summary, settings),
        ("left out", _left_out(summary)),
        ("Kaplan-Yorke", dimension),
        ("SALI", sali if len(summary["system"]["states"]) > 1 else ""),
        *indicators,
        ("covariant vectors", f"lined up to about {errors} rad" if errors else ""),
        ("least angle", "" if angle is None else quantity(angle, " rad")),
        ("transient", _transient(summary, settings)),
        ("verdict", _verdict(summary)),
        drift_row(summary),
    ]


def _exponent_rows(summary: Facts, settings: Facts) -> Rows:
    largest = max((abs(value) for value in summary["exponents"] if value), default=0)
    digits = ".4f" if 1e-3 < max(largest, 10 / settings["t_max"]) < 1e4 else ".3e"
    if not summary.get("collapsed"):
        missing = "none"
    elif summary["system"].get("discrete"):
        missing = "-inf: the discrete map collapses it"
    else:
        missing = "-inf: strikes or sticking collapse it"
    rate = clock_of(summary).rate
    rows = []
    pairs = zip(summary["exponents"], summary["exponents_error"], strict=True)
    for number, (value, error) in enumerate(pairs, 1):
        text = missing if value is None else f"{value:+{digits}} ± {error:{digits}}{rate}"
        rows.append((f"exponent {number}", text))
    return rows


def _left_out(summary: Facts) -> str:
    fast = summary.get("fast_exponents")
    if not fast:
        return ""
    first = len(summary["exponents"]) + 1
    rate = clock_of(summary).rate
    which = f"exponent {first}, roughly {fast[0]:.2g}{rate}"
    if len(fast) > 1:
        which = (
            f"exponents {first} to {first + len(fast) - 1}, from roughly {fast[0]:.2g}{rate} down"
        )
    return f"{which}: too fast to follow for so long. To try, give --count and a short --t-max"


def _transient(summary: Facts, settings: Facts) -> str:
    since = summary.get("measured_from", 0)
    unit = clock_of(summary).time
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
