"""The colours of each kind of map."""

from dataclasses import replace
from itertools import cycle

import xarray as xr
from matplotlib.colors import LinearSegmentedColormap

from chaoskit.figures.core.colouring import DARK, GREY, PALE, Category, Colouring
from chaoskit.figures.core.labels import short
from chaoskit.figures.core.style import Look
from chaoskit.store.status import Status

_STEPS = LinearSegmentedColormap.from_list("steps", ["#23467f", "#8a4fbf", "#e4572e", "#f2a541"])
_SOLUTIONS = (
    "#f2a541",
    "#4da3e8",
    "#e4576e",
    "#8fd16a",
    "#b58be0",
    "#f3e37c",
    "#63d2c6",
    "#c9a88a",
)


def is_map(ds: xr.Dataset) -> bool:
    return ds.attrs["kind"] in _BY_KIND and not {"time", "joint"} & set(ds.coords)


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """By the name of the view, the main one first."""
    return _BY_KIND[ds.attrs["kind"]](ds, look)


def _fliptime(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    t_max, arm = ds.attrs["settings"]["t_max"], ds.attrs["settings"]["arm"]
    title = f"First flip of {'any arm' if arm == 'any' else f'arm {arm}'}"
    categories = [
        Category(f"no flip in {short(t_max)} s", (Status.HORIZON,), DARK),
        Category("cannot flip", (Status.CANNOT_FLIP,), PALE),
    ]
    colouring = Colouring.fit(ds, look, "flip_time", title, "plasma", categories, True, t_max)
    if "trusted" not in ds:
        return {"flip_time": colouring}
    untrusted = Category("not trusted", (False,), GREY, "trusted")
    greyed = Colouring.fit(
        ds, look, "flip_time", title, "plasma", [*categories, untrusted], True, t_max
    )
    return {"flip_time": colouring, "trusted": greyed}


def _energy(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    title = f"Largest energy error in {short(ds.attrs['settings']['t_max'])} s"
    return {"error": Colouring.fit(ds, look, "max_energy_error", title, "inferno", log=True)}


def _lyapunov(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    title = f"Stretching over {short(ds.attrs['settings']['t_max'])} s"
    views = {"exponent": Colouring.fit(ds, look, "exponent", title, "inferno")}
    if "verdict" in ds:
        time = short(ds.attrs["settings"]["classify_time"])
        verdicts = [
            Category("chaotic", (2,), "#e4572e", "verdict"),
            Category("regular", (1,), "#22467c", "verdict"),
            Category("not yet converged", (3,), "#f3d36b", "verdict"),
        ]
        views["verdict"] = Colouring.plain(ds, "verdict", f"Kind of motion in {time} s", verdicts)
    return views


def _ik(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    missed, counts = (
        Category("not reached", (Status.HORIZON,), DARK),
        ds.attrs.get("solution_cells"),
    )
    speed = Colouring.fit(ds, look, "iterations", "Iterations", "viridis", [missed], log=True)
    solutions = [
        Category(
            name.replace("_", " ").replace("-", "−").replace("bends", "bends "),
            (code,),
            colour,
            "solution",
        )
        for code, (name, colour) in enumerate(
            zip(ds.solution.attrs["flag_meanings"].split()[1:], cycle(_SOLUTIONS)), 1
        )
        if not counts or counts[name]
    ]
    which = Colouring.plain(ds, "solution", "Solution reached", [*solutions, missed])
    return {"solution": replace(which, shading=speed), "iterations": speed}


def _basin(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    most, t_max = ds.attrs["settings"]["steps"], ds.attrs["settings"]["t_max"]
    lasted = f"{short(t_max)} s" if ds.attrs.get("out_of_time") else f"{most:,}"
    categories = [
        Category("no step", (0,), DARK, "steps"),
        Category(f"still walking after {lasted}", (Status.HORIZON,), "#fff6d8"),
    ]
    look = look if look.clim else replace(look, clim=(1, max(2, min(most, 20))))
    return {
        "steps": Colouring.fit(ds, look, "steps", "Steps until a fall", _STEPS, categories, True)
    }


_BY_KIND = {
    "basin": _basin,
    "fliptime": _fliptime,
    "energy": _energy,
    "lyapunov": _lyapunov,
    "ik": _ik,
}
