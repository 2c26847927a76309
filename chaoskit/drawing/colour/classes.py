"""Chooses the colours of a map's classes: the user's, or ones that suit the colour map."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import Colormap, ListedColormap, to_hex, to_rgb

from chaoskit.drawing.colour.colouring import BLANK, Category, Colouring
from chaoskit.drawing.colour.palettes import as_name
from chaoskit.drawing.colour.spaces import Colours, from_oklch
from chaoskit.drawing.style import BACKGROUND, Look
from chaoskit.errors import unknown
from chaoskit.numerals import WITHIN

_DISTINCT = 0.22  # the distance in RGB at which two colours are told apart at a glance
_GREY_STEP = 0.13  # the same for two greys, in each channel
_MUTED = np.vstack(
    [
        np.linspace((0, 0, 0), (1, 1, 1), 21),
        *(
            from_oklch(lightness, chroma, np.radians(np.arange(0, 360, 30)))
            for lightness, chroma in itertools.product(np.linspace(0.3, 0.9, 5), (0.04, 0.08))
        ),
    ]
)


def in_look(views: Mapping[str, Colouring], ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """The views, with their classes in the colours that `look` asks for or implies."""
    known = []
    for view in views.values():
        for category in view.categories:
            known += _names(ds, category)
    known.append(BACKGROUND)
    unknown_names = look.colours.keys() - set(known)
    if unknown_names:
        raise unknown("class of cell", min(unknown_names), dict.fromkeys(known))
    return {name: _recoloured(view, ds, look) for name, view in views.items()}


def flags_of(array: xr.DataArray) -> dict[Any, str]:
    """The meaning of each code in an array of flags. Any other array has none."""
    meanings = array.attrs.get("flag_meanings", "").split()
    return dict(zip(array.attrs.get("flag_values", ()), meanings, strict=True))


def _names(ds: xr.Dataset, category: Category) -> list[str]:
    """The names that --colour knows a category by: its flag's meaning, and its label."""
    if len(category.codes) > 1:
        return ["no_answer", "failed"]
    flags = flags_of(ds[category.variable]) if category.variable in ds else {}
    meaning = flags.get(category.codes[0])
    # "no flip in 10 s" is also "no flip", and the attractor "2: chaotic" is also "2".
    short_label = WITHIN.sub("", category.label).partition(":")[0]
    return [as_name(name) for name in (meaning, short_label, category.label) if name]


def _asked_for(view: Colouring, ds: xr.Dataset, look: Look) -> dict[int, str]:
    """The colours that --colour gives to a view's categories, by their index."""
    background = look.colours.get(BACKGROUND)
    asked = {}
    for i, category in enumerate(view.categories):
        if background and category.colour == BLANK:
            asked[i] = background
        for name in _names(ds, category):
            if name in look.colours:
                asked[i] = look.colours[name]
    return asked


def _recoloured(view: Colouring, ds: xr.Dataset, look: Look) -> Colouring:
    """The view with the colours that were asked for, and the rest kept clear of its colour map."""
    categories = view.categories
    scale = view.scale
    if scale:
        cmap: Colormap | None = scale.colours
        from_cmap = []
    else:  # the classes of the view's variable take their colours from --cmap
        from_cmap = [i for i, x in enumerate(categories) if x.variable == view.variable]
        cmap = look.cmap if from_cmap else None
    asked = _asked_for(view, ds, look)
    others = [i for i in range(len(categories)) if i not in from_cmap and i not in asked]

    colours: dict[int, str] = {}
    if cmap is not None:
        taken = cmap(np.linspace(0, 1, 128))[:, :3] if scale else _spread(cmap, len(from_cmap))
        rest = [categories[i] for i in others]
        is_grey = np.ptp(taken, axis=1).max() < 0.01
        if is_grey:
            chosen, margin = _greys(rest, view.present_in(ds))
            if scale:
                scale = scale.within(margin, 1 - margin)
            else:
                margin += _GREY_STEP  # two flat areas need more to tell them apart
                taken = margin + (1 - 2 * margin) * taken
        else:
            chosen = _distinct(np.vstack([taken, *map(to_rgb, asked.values())]), rest)
        colours = dict(zip(others, chosen, strict=True))
        if not scale:
            colours |= dict(zip(from_cmap, map(to_hex, taken), strict=True))
    colours |= asked
    categories = [replace(x, colour=colours.get(i, x.colour)) for i, x in enumerate(categories)]
    blank = look.colours.get(BACKGROUND) or BLANK
    return replace(view, categories=categories, scale=scale, blank=blank)


def _spread(cmap: Colormap, count: int) -> Colours:
    """`count` colours: the first of a short list of colours, or evenly along a gradient."""
    is_a_set = isinstance(cmap, ListedColormap) and count <= cmap.N <= 20
    return np.asarray(cmap(np.arange(count) if is_a_set else np.linspace(0, 1, count))[:, :3])


def _greys(categories: Sequence[Category], present: Iterable[Category]) -> tuple[list[str], float]:
    """Greys near black and white for the categories, and the margin that they take.

    A grey scale must leave that margin free at each of its ends.
    """
    shown = [x for x in categories if x in present]
    depth = max(1, math.ceil(len(shown) / 2))
    step = min(_GREY_STEP, 0.3 / depth)
    free = [end for n in range(depth) for end in (n * step, 1 - n * step)]
    greys = {}
    for category in shown:
        wanted = float(np.mean(to_rgb(category.colour)))
        greys[category] = min(free, key=lambda grey: abs(grey - round(wanted)))
        free.remove(greys[category])
    # One that is absent may yet turn up in a film, and must not look like a value.
    spare = itertools.cycle([*free, step / 2, 1 - step / 2])
    levels = [greys[x] if x in greys else next(spare) for x in categories]
    return [to_hex((level, level, level)) for level in levels], depth * step


def _distinct(taken: Colours, categories: Sequence[Category]) -> list[str]:
    """A colour for each category that stands apart from `taken` and from the others.

    Each keeps its usual colour if it can, or else gets the nearest muted one.
    """
    chosen = []
    for category in categories:
        usual = np.array(to_rgb(category.colour))
        choices = np.vstack([usual, _MUTED])
        clearance = np.linalg.norm(choices[:, None] - taken, axis=2).min(axis=1)
        cost = np.linalg.norm(choices - usual, axis=1) + 2 * np.ptp(choices, axis=1)
        cost[0] = 0
        best = choices[np.lexsort((cost, -np.minimum(clearance, _DISTINCT)))[0]]
        chosen.append(to_hex(best))
        taken = np.vstack([taken, best])
    return chosen
