"""The summary of periodic orbits. It prints no digit past a value's error."""

from chaoskit.numerals import known_digits
from chaoskit.summaries import Facts, Rows, table

_MOST_MULTIPLIERS = 8
_UNCHECKED = 1e-3  # the relative error that is assumed where a tighter run does not close


def orbit(summary: Facts, settings: Facts) -> Rows:
    if "orbits" in summary:
        return _several(summary["orbits"])
    multipliers = _multipliers(summary)
    if len(multipliers) > _MOST_MULTIPLIERS:
        multipliers[_MOST_MULTIPLIERS:] = ["..."]
    turns = [f"{name} {count:+}" for name, count in summary.get("turns", {}).items() if count]
    rows = [
        ("at", f"{summary['varied']}={summary['at']:.8g}" if "varied" in summary else ""),
        ("period", _period(summary)),
        ("point", _point(summary, 10)),
        ("energy", f"{summary['energy']:.10g}" if "energy" in summary else ""),
        ("turns", ", ".join(turns)),
        ("multipliers", ", ".join(multipliers)),
        ("stability", summary["stability"]),
        ("residual", f"{summary['residual']:.1e}"),
        ("error", "unknown" if summary["error"] is None else f"{summary['error']:.1e}"),
        ("note", summary.get("note", "")),
    ]
    return rows + _branches(summary) if "varied" in summary else rows


def _several(orbits: list[Facts]) -> Rows:
    lines = [["orbit", "period", "stability", "largest multiplier", "through"]]
    for number, own in enumerate(orbits, 1):
        period = _number(own["period"], own["period_error"], 10)
        lines.append([str(number), period, own["stability"], _multipliers(own)[0], _point(own, 6)])
    errors = [own["error"] for own in orbits]
    worst = "unknown" if None in errors else f"{max(errors):.1e} at most"
    return [*table(lines, "<"), ("error", worst)]


def _branches(summary: Facts) -> Rows:
    rows = []
    for number, branch in enumerate(summary.get("branches", [summary])):
        rows += _branch(summary, number, branch)
    pairs = zip(
        summary.get("feigenbaum_ratios", []), summary.get("feigenbaum_errors", []), strict=True
    )
    ratios = [_number(ratio, error, 7) for ratio, error in pairs]
    return [*rows, ("Feigenbaum ratios", ", ".join(ratios))]


def _branch(summary: Facts, number: int, branch: Facts) -> Rows:
    def on_it(key: str) -> list[Facts]:
        return [own for own in summary[key] if own.get("branch", 0) == number]

    name = summary["varied"]
    errors = branch.get("range_error", [0, 0])
    low, high = (_number(x, error, 8) for x, error in zip(branch["range"], errors, strict=True))
    extent = f"{branch['points']:,} orbits, with {name} from {low} to {high}"
    if born := branch.get("born"):
        extent += f", born at a {'Hopf point' if born == 'Hopf' else born}"
    rows = [(f"branch {number}" if len(summary.get("branches", [])) > 1 else "branch", extent)]
    for own in on_it("bifurcations"):
        rows.append((own["kind"], f"at {name}={_number(own['value'], own.get('error', 0), 10)}"))
    for own in on_it("endings"):
        value = _number(own["value"], own.get("error", 0), 6)
        rows.append(("ends", f"at {name}={value}: {own['reason']}"))
    return rows


def _period(summary: Facts) -> str:
    period, error = summary["period"], summary["period_error"]
    is_discrete = summary["system"].get("discrete")
    if is_discrete or summary["is_driven"]:
        unit = "iteration" if is_discrete else "driving period"
        return f"{period} {unit}{'' if period == 1 else 's'}"
    return _number(period, error, 12) + (f" ± {error:.0e}" if error else "")


def _point(orbit: Facts, most: int) -> str:
    errors = orbit.get("point_error", {})
    return " ".join(
        f"{name}={_number(value, errors.get(name, orbit['error']), most)}"
        for name, value in orbit["point"].items()
    )


def _multipliers(orbit: Facts) -> list[str]:
    """With a complex pair as one."""
    pairs, texts = orbit["multipliers"], []
    errors = orbit.get("multiplier_errors", [0] * len(pairs))
    for (real, imaginary), error in zip(pairs, errors, strict=True):
        if max(abs(real), abs(imaginary)) > 1e299:  # it has stopped at the edge of the floats
            texts.append("over 1e299 in size")
        elif imaginary > 0:
            texts.append(f"{_number(real, error, 6)} ± {_number(imaginary, error, 6)}i")
        elif imaginary == 0:
            texts.append(_number(real, error, 6))
    return texts


def _number(value: float, error: float | None, most: int) -> str:
    return known_digits(value, _UNCHECKED * abs(value) if error is None else error, most)
