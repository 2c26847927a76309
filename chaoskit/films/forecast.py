"""The scene `forecast`: a measured motion, beside its fitted model's prediction."""

import itertools
from dataclasses import replace

import numpy as np
import xarray as xr

from chaoskit.errors import InputError
from chaoskit.films.core.artists import Body, Rig, Trail
from chaoskit.films.core.stage import AMBER, SKY, Scene, Script, Stage
from chaoskit.kernels.batch import BatchFunction
from chaoskit.replay.subject import Subject
from chaoskit.starts.start_time import T, keyed
from chaoskit.store.schema import Floats
from chaoskit.trace.expr import cos, sin, symbol

_HORIZONS = 2.5  # how long the scene lasts


class Forecast(Scene):
    """The record from one instant on, and a prediction that has seen none of it."""

    def __init__(self, stage: Stage, script: Script) -> None:
        ds = script.ds
        subject = _predicted(script)
        began = ds.attrs["forecast"]["time"]
        self._body = body = Body(subject, roams=True)
        self.first, self.last = 0.0, subject.last
        self._span = min(body.trail, subject.last / 4)
        self._every = script.every
        self._motion = subject.motion(body.quantities, script.every, self._span)
        self._times = ds.time.to_numpy() - began
        self._states = _measured_states(ds, subject)
        self._parameters = subject.values
        self._pose = BatchFunction(list(body.quantities.values()))

        self._rigs, self._trails = [], []
        for box, colour, title in zip(
            stage.split(0.5), (AMBER, SKY), ("measured", "predicted"), strict=True
        ):
            ax = stage.axes(box, (0, 0.5, 0, 0.4))
            body.frame(ax, 0.05)
            self._rigs.append(Rig(ax, stage.move, body, colour))
            self._trails.append((Trail(ax, stage.move, self._span / script.every, 4), colour))
            stage.write(
                box[0] + box[2] / 2, box[1] + 0.3, title, color=colour, ha="center", size=20
            )
        stage.add_clock(script)

    def show(self, time: float) -> None:
        predicted = self._body.places(self._motion.until(time, self._span))[0]
        times = time - self._every * np.arange(len(predicted))[::-1]
        states = {name: np.interp(times, self._times, x) for name, x in self._states.items()}
        measured = self._pose(self._parameters | states).T.reshape(len(times), -1, 2)
        for places, rig, (trail, colour) in zip(
            (measured, predicted), self._rigs, self._trails, strict=True
        ):
            rig.show(places[-1])
            trail.show(places[:, -1], colour)


def _predicted(script: Script) -> Subject:
    """The fit's typical prediction, by a clock that starts with it."""
    ds = script.ds
    forecast = ds.attrs.get("forecast")
    if not forecast:
        raise InputError("The scene forecast needs a result of fit, with a prediction in it.")
    subject = _with_arms(script.subject())
    values = {T: 0.0, **ds.attrs["settings"]["set"], **forecast["set"]}
    values[T] += forecast["time"]
    values |= {name: np.array([values[name]]) for name in subject.system.states}
    left = float(ds.time[-1]) - forecast["time"]
    length = min(script.t_max or _HORIZONS * ds.attrs["horizon"] or left, left, script.longest)
    return replace(subject, values=keyed(values), first=0.0, last=length)


def _with_arms(subject: Subject) -> Subject:
    """A system whose coordinates are all angles, and that has no geometry, is drawn as a chain."""
    system = subject.system
    if system.presentation.joints or set(system.angles) != set(system.mechanics.velocities):
        return subject.with_an_arm()
    across = itertools.accumulate(sin(symbol(name)) for name in system.angles)
    up = itertools.accumulate(-cos(symbol(name)) for name in system.angles)
    presentation = replace(system.presentation, joints=tuple(zip(across, up, strict=True)))
    return replace(subject, system=replace(system, presentation=presentation))


def _measured_states(ds: xr.Dataset, subject: Subject) -> dict[str, Floats]:
    """Each state at each row: as it was measured, or where it was not, as it was fitted."""
    states = {}
    for name in subject.system.states:
        states[name] = ds[name].to_numpy()
        if name in ds.attrs["rms"]:
            residuals = ds[f"residual_{name}"].where(~ds[f"wild_{name}"]).fillna(0)
            states[name] = states[name] + residuals.to_numpy()
    return states
