"""A boundary's measures in words."""

from chaoskit.summaries import Facts, Rows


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
