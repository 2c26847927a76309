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


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    views, settings = {}, ds.attrs["settings"]
    if "formula" not in ds.get("outcome", ds["status"]).attrs and holds(ds, "outcome"):
        names = ds["outcome"].attrs["flag_meanings"].split()[1:]
        horizon = settings["t_max"] + settings.get("transient", 0)
        none = Category(
            f"no stop {clock_of(ds.attrs).within(short(horizon))}", (Status.HORIZON,), DARK
        )
        classes = [
            Category(literal(name), (code,), colour, "outcome")
            for code, (name, colour) in enumerate(
                zip(names, class_colours(len(names)), strict=True), 1
            )
        ]
        times = Colouring.fit(ds, look, "stop_time", "Stop time", "plasma", [none], True, horizon)
        ways = Colouring.plain(ds, "outcome", "Outcome", [*classes, none])
        views = {"outcome": replace(ways, is_usual=len(names) > 1), "stop_time": times}
        views = dict(sorted(views.items(), key=lambda pair: not pair[1].is_usual))
        views["shaded"] = replace(ways, shading=times, is_usual=False)
    for name, _, formula in (text.partition(": ") for text in settings["observe"]):
        if name in ds:
            title = literal(f"{name} = {formula}" if len(formula) < 40 else name)
            views[name] = Colouring.fit(ds, look, name, title, "viridis", shares=(0.01, 0.99))
    return views
