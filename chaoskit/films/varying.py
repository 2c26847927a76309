"""The scene `vary`: a map, as a parameter, a start value or the horizon changes."""

from dataclasses import replace

import numpy as np
import xarray as xr

from chaoskit.drawing import maps
from chaoskit.drawing.colour.colouring import Category, Colouring
from chaoskit.drawing.colour.palettes import class_colours
from chaoskit.drawing.labels import typeset, with_minus_signs
from chaoskit.errors import InputError, warn
from chaoskit.films.core.screen import Screen, require_a_plane
from chaoskit.films.core.stage import Scene, Script, Stage
from chaoskit.numerals import WITHIN
from chaoskit.replay.variation import HORIZON, Variation
from chaoskit.runs.threads import CPU_COUNT, Threads

_SECONDS = 4.0
_PROBES = 7  # coarse maps along the way, which set one colour scale for the whole film
_PROBE_CELLS = 48, 48
_MOST_CLASSES = 256


class Vary(Scene):
    """A map that is computed again for each frame, as one value changes."""

    frames_per_part = 4
    plays_in_order = False

    def __init__(self, stage: Stage, script: Script) -> None:
        if script.vary is None:
            raise InputError("The scene vary needs --vary NAME=LOW:HIGH.")
        require_a_plane(script.ds)
        self._variation = variation = Variation.of(script.ds, script.vary, script.device)
        self._threads = Threads(CPU_COUNT, show_progress=False)
        self._has_warned = False
        self.first, self.last = 0.0, script.t_max or _SECONDS
        probes = self._probes(script.ds)
        is_horizon = variation.name == HORIZON
        colouring = _fitted(probes, script, is_horizon)
        self._screen = Screen(stage, script, (1.15, 0.9), colouring=colouring, listing=probes)
        self._screen.label()
        self._heading = stage.heading()
        self._name = "until" if is_horizon else f"{typeset(variation.name)} ="
        unit = script.ds.attrs["system"]["units"].get(variation.name, "")
        self._unit = script.unit if is_horizon else f" {unit}".replace("^2", "²").rstrip()
        least = min(map(abs, variation.ends)) if variation.is_log else np.ptp(variation.ends)
        self._decimals = int(np.clip(2 - np.floor(np.log10(least)), 0, 16))

    def moments(self, count: int, frame_time: float) -> np.ndarray:
        """The times of `count` frames, with both ends of the range among them."""
        return np.linspace(self.first, self.last, count)

    def show(self, time: float) -> None:
        value = self._variation.value_at(min(time / self.last, 1))
        width, height = self._screen.size
        view = self._variation.view(value, (2 * height, 2 * width), self._threads)
        self._screen.show_cells(view.ds)
        digits = f"{value:.{self._decimals}f}"
        self._heading.set_text(f"{self._name} {with_minus_signs(digits)}{self._unit}")
        warnings = [] if self._has_warned else view.summary()["warnings"]
        if warnings:
            self._has_warned = True
            warn(f"At {self._variation.name}={digits}: {warnings[0]}")

    def _probes(self, ds: xr.Dataset) -> xr.Dataset:
        """Coarse maps from all along the way, as one."""
        variation = self._variation
        values = [variation.value_at(share) for share in np.linspace(0, 1, _PROBES)]
        views = [variation.view(value, _PROBE_CELLS, self._threads) for value in values]
        probes = xr.concat([view.ds for view in views], ds["status"].dims[0])
        for name in probes.data_vars.keys() & ds.data_vars.keys():
            probes[name].attrs = ds[name].attrs
        settings = views[int(np.argmax(values))].settings
        facts = {key: x for key, x in ds.attrs.items() if key != "attractors"}
        return probes.assign_attrs(facts, settings=settings)


def _fitted(probes: xr.Dataset, script: Script, is_horizon: bool) -> Colouring:
    """One colouring for every frame, fitted to the probes."""
    colouring = maps.colouring(probes, script.map_look)
    categories = list(colouring.categories)
    if "basin" in script.ds.dims and not colouring.scale:
        # A frame may have attractors that no probe met, so every number gets a colour.
        numbered = enumerate(class_colours(_MOST_CLASSES), 1)
        spares = [Category("", (code,), hue, colouring.variable) for code, hue in numbered]
        categories = spares + categories
    # A legend's "no flip in 10 s" would be true of one frame only.
    if is_horizon:
        categories = [replace(x, label=WITHIN.sub(" yet", x.label)) for x in categories]
    return replace(colouring, categories=categories)
