"""A map's views, each a `Colouring`: those of its kind, and those that any map has."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import xarray as xr

from chaoskit.drawing.colour.classes import flags_of, in_look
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
from chaoskit.summaries import end_time

log = logging.getLogger(__name__)

_RUN_COLOURS = ("#16213e", "#2f6fb3", "#63d2c6", "#f3e37c", "#f2a541", "#e4576e", "#ffffff")


def is_map(ds: xr.Dataset) -> bool:
    """Whether a result is a map: an array of cells, with one start in each."""
    return isinstance(form_of(ds.attrs), Map)


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """A map's views by name: those of its kind, and any array that `look` asks for."""
    form = form_of(ds.attrs)
    assert isinstance(form, Map)
    views = (form.figure or any_map)(ds, look)
    main = next(iter(views.values()))
    views |= _trust_views(ds, main)
    if look.view and look.view not in views:
        no_value = [x for x in main.categories[:-1] if x.variable == "status" and x.colour != BLANK]
        if "," in look.view:
            views[look.view] = _torus(ds, look, no_value)
        elif look.view in arrays_of(ds):
            views[look.view] = _any_array(ds, look, look.view, no_value)
    if look.view:
        shown = [view for name, view in views.items() if name == look.view]
    else:
        shown = [view for view in views.values() if view.is_usual]
    has_scale = any(view.scale or view.shading for view in shown)
    if shown and not has_scale and (look.clim or look.scale or look.levels):
        log.info("This view has classes and no scale, so --clim, --scale and --levels do nothing.")
    return in_look(views, ds, look)


def _trust_views(ds: xr.Dataset, main: Colouring) -> dict[str, Colouring]:
    """The main view with its untrusted cells in grey, and the run that gave each cell."""
    settings = ds.attrs["settings"]
    if not (settings.get("verify") or settings.get("refine")) or "trusted" not in ds:
        return {}
    untrusted = Category("not trusted", (False,), GREY, "trusted")
    no_value = [x for x in main.categories if x.colour in (BLANK, ALARM)]
    classes = [x for x in main.categories if x not in no_value]
    is_refined = settings.get("refine") and "refinement" in ds
    categories = [*classes, untrusted, *no_value]
    # Shading would darken the grey until it was lost among the other colours.
    greyed = replace(main, categories=categories, shading=None, is_usual=not is_refined)
    if not is_refined:
        return {"trusted": greyed}
    runs = ds["refinement"].attrs["flag_meanings"].split()
    # The first run has the darkest colour, and the reruns have the lightest ones.
    reruns = len(runs) - 1
    colours = [_RUN_COLOURS[0], *_RUN_COLOURS[-reruns:]]
    run_classes = []
    for code, (run, colour) in enumerate(zip(runs, colours, strict=True)):
        label = run.replace("_", ", ", 1).replace("_", " ")
        run_classes.append(Category(label, (code,), colour, "refinement"))
    skipped = [x for x in classes if x.variable == "status" and x.codes == (Status.CANNOT_FLIP,)]
    title = "The run that gave each cell"
    by_run = Colouring.plain(ds, "refinement", title, [*run_classes, *skipped, untrusted])
    return {"trusted": greyed, "refinement": by_run}


def colouring(ds: xr.Dataset, look: Look) -> Colouring:
    """The colouring of the view that `look` asks for, or else that of the main view."""
    views = colourings(ds, look)
    return views[view_among(ds, look, list(views))]


def view_among(ds: xr.Dataset, look: Look, views: list[str]) -> str:
    """The view that `look` asks for, or else the first of `views`. Refuses an unknown one."""
    if look.view and look.view not in views:
        arrays = arrays_of(ds) if is_map(ds) else []
        raise unknown("view", look.view, dict.fromkeys([*views, *arrays]))
    return look.view or views[0]


def arrays_of(ds: xr.Dataset) -> list[str]:
    """The names of a map's arrays that have a number for each cell."""
    cells = set(ds["status"].dims)
    return [
        str(name)
        for name, array in ds.data_vars.items()
        if set(array.dims) == cells and array.dtype.kind in "biuf"
    ]


def any_map(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """A view of each array, for a kind of map that has no colourings written for it."""
    written = [name for name in ds.attrs["arrays"] if name != "status" and holds(ds, name)]
    return {name: _any_array(ds, look, name, ()) for name in written or ["status"]}


def _any_array(ds: xr.Dataset, look: Look, name: str, no_value: Sequence[Category]) -> Colouring:
    """Colour codes as classes, and other values on a scale.

    `no_value` has the categories of the cells that have no value.
    """
    attrs = ds[name].attrs
    long_name = literal(str(attrs.get("long_name", name)))
    title = long_name if long_name == name else long_name[0].upper() + long_name[1:]
    flags = flags_of(ds[name])
    if ds[name].dtype == bool:
        flags = {True: "yes", False: "no"}
    elif name == "flip_arm":
        arms = range(1, len(ds.attrs["system"]["angles"]) + 1)
        ways = (1, "counter-clockwise"), (-1, "clockwise")
        flags = {sign * arm: f"arm {arm}, {way}" for arm in arms for sign, way in ways}
        title = "Which arm flips, and which way"
    if not flags:
        fitted = Colouring.fit(ds, look, name, title, "viridis", no_value)
        return replace(fitted, shows_every_value=bool(no_value))
    classes = [
        Category(literal(meaning.replace("_", " ")), (code,), colour, name)
        for (code, meaning), colour in zip(flags.items(), class_colours(len(flags)), strict=True)
    ]
    if name != "status":
        classes = [*no_value, *classes]
    return Colouring.plain(ds, name, title, classes)


def _torus(ds: xr.Dataset, look: Look, no_value: Sequence[Category]) -> Colouring:
    """The view `A,B`, which colours each cell by a pair of angles."""
    names = str(look.view).split(",")
    if len(names) != 2:
        raise InputError(f"--view takes one name, or two angles as A,B, not '{look.view}'.")
    scale_options = {key: getattr(look, key) for key in ("cmap", "clim", "levels", "scale")}
    refuse_with("two angles, which have the colours of a torus", **scale_options)
    first, second = (one_of(arrays_of(ds), name, "array") for name in names)
    for array in (ds[first], ds[second]):
        if array.dtype.kind != "f" or array.attrs.get("units", "1") not in ("1", "rad"):
            raise InputError(f"--view A,B takes two angles, and {array.name} is none.")
    title = " and ".join(angle_name(ds[name]) for name in (first, second))
    if "formula" in ds[first].attrs and not ds.attrs["settings"].get("until"):
        end = end_time(ds.attrs["settings"])
        title += f" at $t$ = {short(end)}{clock_of(ds.attrs).time}"
    plain = Colouring.plain(ds, first, title, no_value)
    return replace(plain, second_angle=second, shows_every_value=True)
