"""A sweep in words."""

from chaoskit.numerals import clock_of
from chaoskit.summaries import Facts, Rows, cell_rows, converged_row, horizon, share_of_cells


def sweep(summary: Facts, settings: Facts) -> Rows:
    """The summary of a sweep: the share of each outcome, and the range of each observable."""
    rows = cell_rows(summary, settings, {})
    for name, outcome in summary.get("outcomes", {}).items():
        label = f"no stop {horizon(summary, settings)}" if name == "none" else name
        rows.append((label, share_of_cells(outcome, summary)))
    for name, (least, most) in summary["ranges"].items():
        if least is None:
            span = "no value"
        elif least == most:
            span = f"{least:.10g}"
        else:
            span = f"{least:.6g} to {most:.6g}"
        rows.append((name, span))
    return [*rows, _escape_row(summary), converged_row(summary)]


def _escape_row(summary: Facts) -> tuple[str, str]:
    if summary.get("escape_rate") is None:
        return "escape rate", ""
    clock = clock_of(summary)
    first, last = summary["escape_window"]
    text = f"{summary['escape_rate']:.3g} ± {summary['escape_rate_error']:.2g}{clock.rate}"
    text += f", fitted from {first:.3g} to {last:.3g}{clock.time}"
    if not summary["is_exponential"]:
        text += ", but the decay is not exponential"
    return "escape rate", text
