"""A boundary's measures in words."""

from chaoskit.summaries import Facts, Rows


def fractal(summary: Facts, settings: Facts) -> Rows:
    """A boundary's dimension, uncertainty exponent, basin entropy and Wada property."""
    rows = []
    for key in ("dimension", "uncertainty_exponent", "basin_entropy"):
        value = summary[key]
        low, high = summary[f"{key}_interval"]
        text = "none" if value is None else f"{value:.3f} ({low:.3f} to {high:.3f})"
        rows.append((key.replace("_", " "), text))
    if summary["wada"] is not None:
        verdict = "yes" if summary["wada"] else "no"
        evidence = (
            f"{summary['wada_fraction']:.1%} of the boundary is near all "
            f"{summary['wada_outcomes']} outcomes, in boxes of {summary['wada_scale']} cells"
        )
        rows.append(("Wada property", f"{verdict}: {evidence}"))
    scales = ", ".join(map(str, summary["scales_used"]))
    return [*rows, ("scales used", f"{scales} cells")]
