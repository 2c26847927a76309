"""The colours of a sweep."""

from dataclasses import replace

import xarray as xr

from chaoskit.drawing.colour.colouring import DARK, Category, Colouring
from chaoskit.drawing.colour.palettes import class_colours
from chaoskit.drawing.labels import literal, short
from chaoskit.drawing.style import Look
from chaoskit.numerals import clock_of
from chaoskit.status import Status
from chaoskit.store.contents import holds
from chaoskit.summaries import end_time


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """The views of a sweep: its outcomes and stop times if it has them, and each observable."""
    # An observable may be named "outcome" too, but that has a formula.
    has_outcomes = holds(ds, "outcome") and "formula" not in ds["outcome"].attrs
    views = _outcome_views(ds, look) if has_outcomes else {}
    for observable in ds.attrs["settings"]["observe"]:
        name, _, formula = observable.partition(": ")
        if name in ds:
            title = literal(f"{name} = {formula}" if len(formula) < 40 else name)
            if name == f"final_{formula}":  # the scale names it, and there may be many
                title = "Final value"
            views[name] = Colouring.fit(ds, look, name, title, "viridis", shares=(0.01, 0.99))
    return views


def _outcome_views(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """Which condition stopped each cell, when it did, and the first shaded by the second."""
    names = ds["outcome"].attrs["flag_meanings"].split()[1:]
    colours = class_colours(len(names))
    classes = [
        Category(literal(name), (code,), colour, "outcome")
        for code, (name, colour) in enumerate(zip(names, colours, strict=True), 1)
    ]
    horizon = end_time(ds.attrs["settings"])
    label = f"no stop {clock_of(ds.attrs).within(short(horizon))}"
    no_stop = Category(label, (Status.HORIZON,), DARK)
    times = Colouring.fit(
        ds, look, "stop_time", "Stop time", "plasma", [no_stop], log=True, ceiling=horizon
    )
    outcomes = Colouring.plain(ds, "outcome", "Outcome", [*classes, no_stop])
    if len(names) > 1:
        views = {"outcome": outcomes, "stop_time": times}
    else:  # with one condition, the times say it all
        views = {"stop_time": times, "outcome": replace(outcomes, is_usual=False)}
    views["shaded"] = replace(outcomes, shading=times, is_usual=False)
    return views
