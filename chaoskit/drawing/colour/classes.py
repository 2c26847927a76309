"""Settles the colours of a map's classes: the user's own, or ones that suit the colour map."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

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
_GREY_STEP = 0.13  # the same, in each of the three
_QUIET = np.vstack(
    [
        np.linspace((0, 0, 0), (1, 1, 1), 21),
        *(
            from_oklch(lightness, chroma, np.radians(np.arange(0, 360, 30)))
            for lightness, chroma in itertools.product(np.linspace(0.3, 0.9, 5), (0.04, 0.08))
        ),
    ]
)


def in_look(views: Mapping[str, Colouring], ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    known = [name for view in views.values() for x in view.categories for name in _names(ds, x)]
    if strangers := look.colours.keys() - {*known, BACKGROUND}:
        raise unknown("class of cell", min(strangers), dict.fromkeys([*known, BACKGROUND]))
    return {name: _settled(view, ds, look) for name, view in views.items()}


def _names(ds: xr.Dataset, category: Category) -> list[str]:
    """What --colour may call it: its flag's meaning, its label, or for an attractor its number."""
    facts = ds[category.variable].attrs if category.variable in ds else {}
    flags = dict(
        zip(facts.get("flag_values", ()), facts.get("flag_meanings", "").split(), strict=True)
    )
    if len(category.codes) > 1:
        return ["no_answer", "failed"]
    # Less the horizon, or what an attractor is.
    name = WITHIN.sub("", category.label).partition(":")[0]
    return [as_name(x) for x in (flags.get(category.codes[0]), name, category.label) if x]


def _settled(view: Colouring, ds: xr.Dataset, look: Look) -> Colouring:
    categories, scale = list(view.categories), view.scale
    own = [i for i, x in enumerate(categories) if not scale and x.variable == view.variable]
    background = look.colours.get(BACKGROUND)
    asked = {i: background for i, x in enumerate(categories) if background and x.colour == BLANK}
    asked |= {
        i: look.colours[name]
        for i, category in enumerate(categories)
        for name in _names(ds, category)
        if name in look.colours
    }
    others = [i for i in range(len(categories)) if i not in own and i not in asked]
    cmap = scale.colours if scale else look.cmap if own else None
    colours: dict[int, str] = {}
    if cmap is not None:
        taken = cmap(np.linspace(0, 1, 128))[:, :3] if scale else _spread(cmap, len(own))
        rest = [categories[i] for i in others]
        if np.ptp(taken, axis=1).max() < 0.01:
            chosen, margin = _greys(rest, view.present_in(ds))
            margin += 0 if scale else _GREY_STEP  # two flat areas need more to tell them apart
            scale = scale and scale.within(margin, 1 - margin)
            taken = margin + (1 - 2 * margin) * taken
        else:
            chosen = _distinct(np.vstack([taken, *map(to_rgb, asked.values())]), rest)
        colours = dict(zip(others, chosen, strict=True))
        colours |= {} if scale else dict(zip(own, map(to_hex, taken), strict=True))
    colours |= asked
    categories = [replace(x, colour=colours.get(i, x.colour)) for i, x in enumerate(categories)]
    return replace(view, categories=categories, scale=scale, blank=background or BLANK)


def _spread(cmap: Colormap, count: int) -> Colours:
    is_a_set = isinstance(cmap, ListedColormap) and count <= cmap.N <= 20
    return np.asarray(cmap(np.arange(count) if is_a_set else np.linspace(0, 1, count))[:, :3])


def _greys(categories: Sequence[Category], present: Iterable[Category]) -> tuple[list[str], float]:
    """The darkest and the lightest, and how much of each end the scale must leave to them."""
    shown = [x for x in categories if x in present]
    depth = max(1, -(-len(shown) // 2))
    step = min(_GREY_STEP, 0.3 / depth)
    free = [end for n in range(depth) for end in (n * step, 1 - n * step)]
    greys = {}
    for category in shown:
        wanted = float(np.mean(to_rgb(category.colour)))
        greys[category] = min(free, key=lambda grey: abs(grey - round(wanted)))
        free.remove(greys[category])
    # One that is absent may yet turn up in a film, and must not look like a value.
    spare = itertools.cycle([*free, step / 2, 1 - step / 2])
    return [
        to_hex((greys[x] if x in greys else next(spare),) * 3) for x in categories
    ], depth * step


def _distinct(taken: Colours, categories: Sequence[Category]) -> list[str]:
    """Each keeps its colour, or else gets the nearest quiet one that no other is too like."""
    chosen = []
    for category in categories:
        own = np.array(to_rgb(category.colour))
        choices = np.vstack([own, _QUIET])
        clearance = np.linalg.norm(choices[:, None] - taken, axis=2).min(axis=1)
        cost = np.linalg.norm(choices - own, axis=1) + 2 * np.ptp(choices, axis=1)
        cost[0] = 0
        best = choices[np.lexsort((cost, -np.minimum(clearance, _DISTINCT)))[0]]
        chosen.append(to_hex(best))
        taken = np.vstack([taken, best])
    return chosen
