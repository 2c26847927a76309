"""The summaries of maps of what becomes of each start: sweeps, basins and split times."""

from chaoskit.numerals import clock_of
from chaoskit.summaries import Facts, Rows, cell_rows, converged_row, horizon, quantity, with_error


def sweep(summary: Facts, settings: Facts) -> Rows:
    rows = cell_rows(summary, settings, {})
    for name, own in summary.get("outcomes", {}).items():
        label = f"no stop {horizon(summary, settings)}" if name == "none" else name
        rows.append((label, _share(own, summary)))
    for name, (least, most) in summary["ranges"].items():
        span = "no value" if least is None else f"{least:.6g} to {most:.6g}"
        rows.append((name, f"{least:.10g}" if least is not None and least == most else span))
    return [*rows, _escape_row(summary), converged_row(summary)]


def splits(summary: Facts, settings: Facts) -> Rows:
    words = {
        "split": "split",
        "no_split": f"no split {horizon(summary, settings)}",
    }
    first = (
        "first split",
        ""
        if summary["min_split_time"] is None
        else quantity(summary["min_split_time"], clock_of(summary).time),
    )
    return [*cell_rows(summary, settings, words), first, converged_row(summary)]


def attractors(summary: Facts, settings: Facts) -> Rows:
    words = {"escaped": "escaped or stopped", "unsettled": "not settled"}
    rows = cell_rows(summary, settings, {key: text for key, text in words.items() if summary[key]})
    for number, own in enumerate(summary["attractors"], 1):
        point = " ".join(f"{name}={value:.6g}" for name, value in own["point"].items())
        rows.append((f"attractor {number}", f"{_share(own, summary)}  {what_it_is(own)}"))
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


def what_it_is(attractor: Facts) -> str:
    period = attractor["period"]
    return str(attractor["kind"] if attractor["kind"] != "periodic" else f"period {period:.6g}")


def _share(own: Facts, summary: Facts) -> str:
    """Of the starts that exist."""
    width = len(f"{summary['cells']:,}")
    share = with_error(own["fraction"] or 0, own["fraction_error"])
    padding = " " * (len("100") - share.index("."))
    return f"{own['cells']:>{width},}  {padding}{share}"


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
