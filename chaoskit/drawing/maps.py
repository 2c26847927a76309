"""A map's views, each a `Colouring`: those of its kind, and those that any map has."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import xarray as xr

from chaoskit.drawing.colour.classes import in_look
from chaoskit.drawing.colour.colouring import ALARM, BLANK, GREY, Category, Colouring
from chaoskit.drawing.colour.palettes import class_colours
from chaoskit.drawing.labels import angle_name, literal, short
from chaoskit.drawing.style import Look
from chaoskit.errors import InputError, one_of, refuse_with, unknown
from chaoskit.kind import Map
from chaoskit.kinds import form_of
from chaoskit.numerals import clock_of
from chaoskit.status import Status
from chaoskit.store.contents import holds

log = logging.getLogger(__name__)

_RUN_COLOURS = ("#16213e", "#2f6fb3", "#63d2c6", "#f3e37c", "#f2a541", "#e4576e", "#ffffff")


def is_map(ds: xr.Dataset) -> bool:
    return isinstance(form_of(ds.attrs), Map)


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """Those of its kind, and the one that `look` asks for, if that is of other arrays."""
    form = form_of(ds.attrs)
    assert isinstance(form, Map)
    views = (form.figure or any_map)(ds, look)
    views |= _trust_views(ds, next(iter(views.values())))
    if look.view and look.view not in views:
        main = next(iter(views.values()))
        lacking = [x for x in main.categories[:-1] if x.variable == "status" and x.colour != BLANK]
        if "," in look.view:
            views[look.view] = _torus(ds, look, lacking)
        elif look.view in arrays_of(ds):
            views[look.view] = _any_array(ds, look, look.view, lacking)
    shown = [x for name, x in views.items() if name == look.view or (not look.view and x.is_usual)]
    has_scale = any(x.scale or x.shading for x in shown)
    if shown and not has_scale and (look.clim or look.scale or look.levels):
        log.info("This view has classes and no scale, so --clim, --scale and --levels do nothing.")
    return in_look(views, ds, look)


def _trust_views(ds: xr.Dataset, main: Colouring) -> dict[str, Colouring]:
    """The main view with its untrusted cells in grey, and the run that gave each cell."""
    settings = ds.attrs["settings"]
    if not (settings.get("verify") or settings.get("refine")) or "trusted" not in ds:
        return {}
    untrusted = Category("not trusted", (False,), GREY, "trusted")
    lacking = [x for x in main.categories if x.colour in (BLANK, ALARM)]
    classes = [x for x in main.categories if x not in lacking]
    is_refined = settings.get("refine") and "refinement" in ds
    greyed = replace(main, categories=[*classes, untrusted, *lacking], is_usual=not is_refined)
    if not is_refined:
        return {"trusted": greyed}
    runs = ds["refinement"].attrs["flag_meanings"].split()
    colours = _RUN_COLOURS[:1] + _RUN_COLOURS[1 - len(runs) :]
    obtained = [
        Category(run.replace("_", ", ", 1).replace("_", " "), (code,), colour, "refinement")
        for code, (run, colour) in enumerate(zip(runs, colours, strict=True))
    ]
    skipped = [x for x in classes if x.variable == "status" and x.codes == (Status.CANNOT_FLIP,)]
    title = "The run that gave each cell"
    by_run = Colouring.plain(ds, "refinement", title, [*obtained, *skipped, untrusted])
    return {"trusted": greyed, "refinement": by_run}


def colouring(ds: xr.Dataset, look: Look) -> Colouring:
    """That of the view which is asked for, or else the main one."""
    views = colourings(ds, look)
    return views[view_among(ds, look, list(views))]


def view_among(ds: xr.Dataset, look: Look, views: list[str]) -> str:
    if look.view and look.view not in views:
        arrays = arrays_of(ds) if is_map(ds) else []
        raise unknown("view", look.view, dict.fromkeys([*views, *arrays]))
    return look.view or views[0]


def arrays_of(ds: xr.Dataset) -> list[str]:
    """Those that have a number for each cell."""
    cells = set(ds["status"].dims)
    own = ds.data_vars.items()
    return [str(name) for name, x in own if set(x.dims) == cells and x.dtype.kind in "biuf"]


def any_map(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    written = [name for name in ds.attrs["arrays"] if name != "status" and holds(ds, name)]
    return {name: _any_array(ds, look, name, ()) for name in written or ["status"]}


def _any_array(ds: xr.Dataset, look: Look, name: str, lacking: Sequence[Category]) -> Colouring:
    """Codes as classes, and anything else on a scale. `lacking` is for cells without a value."""
    facts = ds[name].attrs
    words = literal(str(facts.get("long_name", name)))
    title = words if words == name else words[0].upper() + words[1:]
    meanings = facts.get("flag_meanings", "").split()
    flags = dict(zip(facts.get("flag_values", ()), meanings, strict=True))
    if ds[name].dtype == bool:
        flags = {True: "yes", False: "no"}
    elif name == "flip_arm":
        arms = range(1, len(ds.attrs["system"]["angles"]) + 1)
        ways = (1, "counter-clockwise"), (-1, "clockwise")
        flags = {sign * arm: f"arm {arm}, {way}" for arm in arms for sign, way in ways}
        title = "Which arm flips, and which way"
    if not flags:
        fitted = Colouring.fit(ds, look, name, title, "viridis", lacking)
        return replace(fitted, shows_every_value=bool(lacking))
    classes = [
        Category(literal(meaning.replace("_", " ")), (code,), colour, name)
        for (code, meaning), colour in zip(flags.items(), class_colours(len(flags)), strict=True)
    ]
    return Colouring.plain(ds, name, title, [*(lacking if name != "status" else ()), *classes])


def _torus(ds: xr.Dataset, look: Look, lacking: Sequence[Category]) -> Colouring:
    if len(names := str(look.view).split(",")) != 2:
        raise InputError(f"--view takes one name, or two angles as A,B, not '{look.view}'.")
    own = {key: getattr(look, key) for key in ("cmap", "clim", "levels", "scale")}
    refuse_with("two angles, which have the colours of a torus", **own)
    first, second = (one_of(arrays_of(ds), name, "array") for name in names)
    for array in (ds[first], ds[second]):
        if array.dtype.kind != "f" or array.attrs.get("units", "1") not in ("1", "rad"):
            raise InputError(f"--view A,B takes two angles, and {array.name} is none.")
    title = " and ".join(angle_name(ds[name]) for name in (first, second))
    if "formula" in ds[first].attrs and not ds.attrs["settings"].get("until"):
        end = ds.attrs["settings"]["t_max"] + ds.attrs["settings"].get("transient", 0)
        title += f" at $t$ = {short(end)}{clock_of(ds.attrs).time}"
    plain = Colouring.plain(ds, first, title, lacking)
    return replace(plain, second_angle=second, shows_every_value=True)
