"""The colours of a flip map."""

import xarray as xr

from chaoskit.drawing.colour.colouring import DARK, PALE, Category, Colouring
from chaoskit.drawing.labels import short
from chaoskit.drawing.style import Look
from chaoskit.numerals import clock_of
from chaoskit.status import Status


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """The one view of a flip map: the time of each cell's first flip."""
    t_max = ds.attrs["settings"]["t_max"]
    arm = ds.attrs["settings"]["arm"]
    title = "First flip of any arm" if arm == "any" else f"First flip of arm {arm}"
    categories = [
        Category(f"no flip {clock_of(ds.attrs).within(short(t_max))}", (Status.HORIZON,), DARK),
        Category("cannot flip", (Status.CANNOT_FLIP,), PALE),
    ]
    times = Colouring.fit(
        ds, look, "flip_time", title, "plasma", categories, log=True, ceiling=t_max
    )
    return {"flip_time": times}
