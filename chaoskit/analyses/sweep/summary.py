"""A sweep in words."""

from chaoskit.numerals import clock_of
from chaoskit.summaries import Facts, Rows, cell_rows, converged_row, horizon, share_of_cells


def sweep(summary: Facts, settings: Facts) -> Rows:
    rows = cell_rows(summary, settings, {})
    for name, own in summary.get("outcomes", {}).items():
        label = f"no stop {horizon(summary, settings)}" if name == "none" else name
        rows.append((label, share_of_cells(own, summary)))
    for name, (least, most) in summary["ranges"].items():
        span = "no value" if least is None else f"{least:.6g} to {most:.6g}"
        rows.append((name, f"{least:.10g}" if least is not None and least == most else span))
    return [*rows, _escape_row(summary), converged_row(summary)]


def _escape_row(summary: Facts) -> tuple[str, str]:
    if summary.get("escape_rate") is None:
        return "escape rate", ""
    rate = (
        f"{summary['escape_rate']:.3g} ± {summary['escape_rate_error']:.2g}{clock_of(summary).rate}"
    )
    doubt = "" if summary["is_exponential"] else ", but the decay is not exponential"
    first, last = summary["escape_window"]
    return (
        "escape rate",
        f"{rate}, fitted from {first:.3g} to {last:.3g}{clock_of(summary).time}{doubt}",
    )
