"""The summaries of equilibria, of their branches, and of a map of their number."""

import math

from chaoskit.summaries import Facts, Rows, cell_rows, table

_MOST_ROWS = 40
_MOST_NUMBERS = 6  # states or eigenvalues in a row
_MOST_DIGITS = 15
_SETS = {1: "line", 2: "surface"}


def equilibria(summary: Facts, settings: Facts) -> Rows:
    rows = _branches(summary) if "varied" in summary else _listed(summary)
    finding = "still found new ones" if summary["still_finding"] else "found nothing new"
    last = "round" if "varied" in summary else "half"
    guesses = f"{summary['guesses']:,}, of which the last {last} {finding}"
    return [*rows, _where(summary), ("guesses", guesses)]


def counts(summary: Facts, settings: Facts) -> Rows:
    rows = cell_rows(summary, settings, {})
    width = len(f"{summary['cells']:,}")
    for key, words in (("cells_by_count", "{} in all"), ("cells_by_stable_count", "{} stable")):
        for count, cells in summary[key].items():
            rows.append(
                (words.format(count), f"{cells:>{width},}  {cells / summary['cells']:6.1%}")
            )
    agreeing = round(summary["converged_fraction"] * summary["checked"])
    check = f"{agreeing:,} of {summary['checked']:,} cells agree with a search from far more"
    return [*rows, _where(summary), ("guesses", f"{summary['guesses']:,} in each cell; {check}")]


def _listed(summary: Facts) -> Rows:
    found = summary["equilibria"]
    label = "fixed points" if summary["system"].get("discrete") else "equilibria"
    if not found:
        return [(label, "none")]
    lines = [["", "stability", "kind", "at", "eigenvalues"]]
    for number, own in enumerate(found[:_MOST_ROWS], 1):
        kind = own["kind"]
        if own["dimension"]:
            kind = _SETS.get(own["dimension"], f"{own['dimension']}-dimensional set") + ", through"
        lines.append([str(number), own["stability"], kind, _point(own, summary), _eigenvalues(own)])
    stable = sum(own["stability"] == "stable" for own in found)
    residual = max(own["residual"] for own in found)
    return [
        (label, f"{len(found):,}, of which {stable:,} stable"),
        *table(lines, "<"),
        _left_out(len(found)),
        ("residual", f"{residual:.1e} at most"),
    ]


def _branches(summary: Facts) -> Rows:
    name, found = summary["varied"], summary["bifurcations"]
    rows = [("branches", f"{summary['branches']:,}, through {summary['points']:,} points")]
    for own in found[:_MOST_ROWS]:
        parts = [f"at {name}={_value(own['value'], 10)}: {_point(own, summary)}"]
        if "frequency" in own:
            parts.append(f"frequency {own['frequency']:.8g}")
        if "criticality" in own:
            parts.append(own["criticality"])
        if own["multiplicity"] > 1:
            parts.append(f"{own['multiplicity']} at once")
        rows.append((own["kind"], "; ".join(parts)))
    rows.append(_left_out(len(found)) if found else ("bifurcations", "none"))
    for own in summary["endings"][:_MOST_ROWS]:
        place = f"{name}={_value(own['value'], 6)}"
        rows.append(("ends", f"branch {own['branch']} at {place}: {own['reason']}"))
    return rows


def _left_out(count: int) -> tuple[str, str]:
    return "...", f"and {count - _MOST_ROWS:,} more: see --json" if count > _MOST_ROWS else ""


def _where(summary: Facts) -> tuple[str, str]:
    sides = []
    for name, (low, high) in summary["box"].items():
        digits = 4 + _shared_digits(low, high)
        sides.append(f"{name}={_value(low, digits)}:{_value(high, digits)}")
    is_closed = {*summary["bounded"], *summary["system"]["angles"]} >= summary["box"].keys()
    return "looked in", _few(sides, " ") + ("" if is_closed else ", and more thinly far beyond")


def _value(value: float, digits: int) -> str:
    return f"{value + 0:.{digits}g}"  # the sum drops the sign of -0.0


def _shared_digits(low: float, high: float) -> int:
    """How many leading digits are the same all over a range."""
    return int(math.log10(max(1, abs(low + high) / (high - low))))


def _point(own: Facts, summary: Facts) -> str:
    texts = []
    for name, x in own["point"].items():
        digits = min(8 + _shared_digits(*summary["box"][name]), _MOST_DIGITS)
        texts.append(f"{name}={_value(x, digits)}")
    return _few(texts, " ")


def _eigenvalues(own: Facts) -> str:
    """With a complex pair as one."""
    texts = []
    for real, imaginary in own["eigenvalues"]:
        if imaginary > 0:
            texts.append(f"{_value(real, 5)} ± {imaginary:.5g}i")
        elif imaginary == 0:
            texts.append(_value(real, 5))
    return _few(texts, ", ")


def _few(texts: list[str], separator: str) -> str:
    more = ["..."] if len(texts) > _MOST_NUMBERS else []
    return separator.join([*texts[:_MOST_NUMBERS], *more])
