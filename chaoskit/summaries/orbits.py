"""The summary of periodic orbits."""

from chaoskit.summaries import Facts, Rows, table

_MOST_MULTIPLIERS = 8


def orbit(summary: Facts, settings: Facts) -> Rows:
    if "orbits" in summary:
        lines = [["orbit", "period", "stability", "largest multiplier", "through"]]
        for number, own in enumerate(summary["orbits"], 1):
            facts = f"{own['period']:.10g}", own["stability"], _complex(*own["multipliers"][0])
            lines.append([str(number), *facts, _point(own, 6)])
        errors = [own["error"] for own in summary["orbits"]]
        return [
            *table(lines, "<"),
            ("error", "unknown" if None in errors else f"{max(errors):.1e} at most"),
        ]

    unit = " iteration" if summary["system"].get("discrete") else " driving period"
    unit += "" if summary["period"] == 1 else "s"
    error = unit if summary["is_driven"] else f" ± {summary['period_error'] or 0:.0e}"
    multipliers = [_complex(*pair) for pair in summary["multipliers"] if pair[1] >= 0]
    if len(multipliers) > _MOST_MULTIPLIERS:
        multipliers[_MOST_MULTIPLIERS:] = ["..."]
    turns = ", ".join(
        f"{name} {count:+}" for name, count in summary.get("turns", {}).items() if count
    )
    rows = [
        ("at", f"{summary['varied']}={summary['at']:.8g}" if "varied" in summary else ""),
        ("period", f"{summary['period']:.12g}{error}"),
        ("point", _point(summary, 10)),
        ("energy", f"{summary['energy']:.10g}" if "energy" in summary else ""),
        ("turns", turns),
        ("multipliers", ", ".join(multipliers)),
        ("stability", summary["stability"]),
        ("residual", f"{summary['residual']:.1e}"),
        ("error", "unknown" if summary["error"] is None else f"{summary['error']:.1e}"),
    ]
    if "varied" not in summary:
        return rows
    name, (low, high) = summary["varied"], summary["range"]
    rows.append(
        ("branch", f"{summary['points']:,} orbits, with {name} from {low:.8g} to {high:.8g}")
    )
    rows += [(own["kind"], f"at {name}={own['value']:.10g}") for own in summary["bifurcations"]]
    return rows + [
        ("ends", f"at {name}={own['value']:.6g}: {own['reason']}") for own in summary["endings"]
    ]


def _point(orbit: Facts, digits: int) -> str:
    return " ".join(f"{name}={value:.{digits}g}" for name, value in orbit["point"].items())


def _complex(real: float, imaginary: float) -> str:
    return f"{real:.6g} ± {abs(imaginary):.6g}i" if imaginary else f"{real:.6g}"
