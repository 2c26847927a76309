"""The scene `energy`: each method's motion, over a meter of its drift."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from chaoskit.cells.energy_drift import drift_reference, require_drift, watching_energy
from chaoskit.drawing.labels import with_minus_signs
from chaoskit.engine.integrator import Integrator
from chaoskit.films.core.artists import Body, Rig, Trail
from chaoskit.films.core.stage import (
    HUES,
    Box,
    Scene,
    Script,
    Stage,
    grid_of,
)
from chaoskit.numerals import spell
from chaoskit.replay.motion import CLOCK
from chaoskit.replay.subject import Subject
from chaoskit.starts.energy_surface import energy_of
from chaoskit.store.contents import holds

_MOST_RUNS = 4
_NAMES = {"euler": "Euler", "rk4": "RK4", "gauss": "Gauss", "dop853": "DOP853"}


class Energy(Scene):
    """The same start under each method of a result, side by side."""

    def __init__(self, stage: Stage, script: Script) -> None:
        subject = script.subject()
        require_drift(subject.system, subject.values)
        runs = _runs_in(script.ds, subject.integrator)
        body = Body(subject, roams=True)
        self.first, self.last = subject.first, subject.last
        stage.add_clock(script)
        boxes = grid_of(stage.box, len(runs))
        self._sides = [
            _Method(stage, box, replace(subject, integrator=run), body, script, colour)
            for box, run, colour in zip(boxes, runs, HUES, strict=False)
        ]

    def show(self, time: float) -> None:
        for side in self._sides:
            side.show(time)


def _runs_in(ds: xr.Dataset, integrator: Integrator) -> list[Integrator]:
    """The integrators to show: all of a table's, or if they are many, each method's finest."""
    if not holds(ds, "integrator"):
        return [integrator]
    settings = ds.attrs["settings"]
    adaptive = replace(integrator, tol=settings.get("tol"), max_dt=settings.get("max_dt"))
    runs = [
        Integrator(str(name), dt=float(step)) if step > 0 else replace(adaptive, name=str(name))
        for name, step in zip(np.ravel(ds["integrator"]), np.ravel(ds["dt"]), strict=True)
    ]
    if len(runs) <= _MOST_RUNS:
        return runs
    by_step = sorted(runs, key=lambda run: run.tick)
    names = dict.fromkeys(run.name for run in runs)
    if len(names) == 1:
        return by_step[: len(HUES)]
    return [next(run for run in by_step if run.name == name) for name in names]


class _Method:
    """One method's motion, and the meter of its drift."""

    _DECADES = -9, 1

    def __init__(
        self, stage: Stage, box: Box, subject: Subject, body: Body, script: Script, colour: str
    ) -> None:
        method = subject.integrator
        every = script.every
        self._span = body.trail
        self._body = body
        self._colour = colour
        self._step = method.dt or every
        (self._initial,), (self._reference,) = drift_reference(subject.system, subject.values)
        subject = replace(subject, system=watching_energy(subject.system, is_absolute=True))
        self._motion = subject.motion(body.quantities, every, self._span)
        self._energy = subject.motion({"energy": energy_of(subject.system)}, self._step)
        ax = stage.axes(box, (0, 1.15, 0, 0.35))
        body.frame(ax, 0.04)
        self._rig = Rig(ax, stage.move, body, colour, scale=0.85)
        self._trail = Trail(ax, stage.move, self._span / every, 3.5)

        left, bottom, width, _ = box
        meter = stage.key((left + 0.3, bottom + 0.5, width - 0.6, 0.2))
        size = min(19, 3 * width)
        ticks = {-8: "10⁻⁶%", -6: "10⁻⁴%", -4: "0.01%", -2: "1%", 0: "100%"}
        meter.set(xlim=self._DECADES, ylim=(0, 1), yticks=[], facecolor=stage.theme.faint)
        meter.set_xticks(list(ticks), list(ticks.values()), size=0.68 * size)
        how = f"{spell(method.dt)}{script.unit}" if method.dt else f"tol {spell(method.tol or 0)}"
        label = f"{_NAMES.get(method.name, method.name)}, {how}"
        meter.text(0, 1.7, label, transform=meter.transAxes, color=colour, size=size)
        self._bar = stage.move(meter.barh(0.5, 0, 1, self._DECADES[0], color=colour)[0])
        style: dict[str, Any] = {"ha": "right", "family": "monospace", "size": 0.9 * size}
        self.reading = stage.move(meter.text(1, 1.7, "", style, transform=meter.transAxes))

    def show(self, time: float) -> None:
        places = self._body.places(self._motion.until(time, self._span))[0]
        now = self._energy.until(time)
        drift = (now["energy"][0, 0] - self._initial) / self._reference
        is_running = now[CLOCK][0, 0] > time - 1.5 * self._step
        is_sound = is_running and abs(drift) < 1e4
        self._rig.show(places[-1])
        self._trail.show(places[:, -1], self._colour, alpha=1 if is_sound else 0)
        if is_sound:
            self._bar.set_width(max(0, math.log10(abs(drift) + 1e-300) - self._DECADES[0]))
            self.reading.set_text(f"drift {_in_percent(drift)}")
        else:
            self._bar.set_width(99)  # past the end of the meter
            self.reading.set_text("blew up")


def _in_percent(drift: float) -> str:
    digits = ".1f" if abs(drift) > 1e-3 else ".1e"
    return with_minus_signs(f"{100 * drift:+{digits}}%".replace("e-0", "e-"))
