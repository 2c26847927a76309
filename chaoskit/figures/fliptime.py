"""The colours of a flip map."""

import xarray as xr

from chaoskit.figures.colouring import DARK, PALE, Category, Colouring
from chaoskit.figures.labels import method_of, short
from chaoskit.figures.look import Look
from chaoskit.results.status import Status


def colouring(ds: xr.Dataset, look: Look) -> Colouring:
    settings = ds.attrs["settings"]
    arm = "any arm" if settings["arm"] == "any" else f"arm {settings['arm']}"
    title = f"First flip of {arm}: {ds.attrs['system']['name']} ({method_of(ds)})"
    categories = [
        Category(f"no flip in {short(settings['t_max'])} s", (Status.HORIZON,), DARK),
        Category("cannot flip", (Status.CANNOT_FLIP,), PALE),
    ]
    return Colouring.fit(
        ds, look, "flip_time", title, categories, "plasma", log=True, ceiling=settings["t_max"]
    )
