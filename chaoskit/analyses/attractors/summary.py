"""Attractors and their basins in words."""

from chaoskit.summaries import Facts, Rows, cell_rows, converged_row, share_of_cells, what_it_is


def attractors(summary: Facts, settings: Facts) -> Rows:
    words = {"escaped": "escaped or stopped", "unsettled": "not settled"}
    rows = cell_rows(summary, settings, {key: text for key, text in words.items() if summary[key]})
    for number, own in enumerate(summary["attractors"], 1):
        point = " ".join(f"{name}={value:.6g}" for name, value in own["point"].items())
        rows.append((f"attractor {number}", f"{share_of_cells(own, summary)}  {what_it_is(own)}"))
        exponent = "-inf" if own["exponent"] is None else f"{own['exponent']:.3g}"
        error = f" ± {own['exponent_error']:.1g}" if "tested_for" in own else ""
        if "at" in own:
            name, (low, high) = summary["along"]["name"], own["range"]
            rows.append(("", f"seen for {name} from {low:.6g} to {high:.6g}; at {own['at']:.6g}:"))
        rows.append(("", f"exponent {exponent}{error}, through {point}"))
    return [
        *rows,
        ("attractors", "" if summary["attractors"] else "none found"),
        converged_row(summary),
    ]
