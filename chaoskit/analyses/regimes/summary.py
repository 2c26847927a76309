"""A chart of regimes in words."""

from chaoskit.summaries import Facts, Rows, cell_rows, converged_row, horizon, range_of

_MOST_PERIODS = 8


def regimes(summary: Facts, settings: Facts) -> Rows:
    """The cells of each regime, the commonest periods, and how far the chart can be trusted."""
    words = {
        "fixed_point": "fixed point",
        "periodic": "periodic",
        "quasiperiodic": "quasiperiodic",
        "chaotic": "chaotic",
        "escaped": "escaped",
        "unsettled": f"not settled {horizon(summary, settings)}",
    }
    present = {key: label for key, label in words.items() if summary[key]}
    commonest = sorted(summary["periods"], key=lambda each: -each["cells"])[:_MOST_PERIODS]
    shares = [f"{each['period']} ({each['cells'] / summary['cells']:.1%})" for each in commonest]
    return [
        *cell_rows(summary, settings, present),
        ("commonest periods", ", ".join(shares)),
        ("exponent", range_of(summary, "exponent")),
        converged_row(summary),
    ]
