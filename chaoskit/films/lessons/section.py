"""The scene `section`: a motion, beside its Poincaré section as that fills in."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.sections.poincare_figure import plane_of, section_title
from chaoskit.analyses.sections.surfaces import choose_section
from chaoskit.drawing.labels import label_axis
from chaoskit.errors import InputError
from chaoskit.films.core.artists import MovingBody
from chaoskit.films.core.stage import AMBER, GRAPH, SKY, Scene, Script, Stage
from chaoskit.options.given import GivenSection
from chaoskit.store.contents import has_members, holds


class Section(Scene):
    """The first member's motion, beside every member's crossings so far."""

    _FLASH = 0.6  # seconds of film for which a ring marks a new crossing
    _MOST_DOTS = 200_000
    _CROSSINGS = 20  # that the film lasts for, by default

    def __init__(self, stage: Stage, script: Script) -> None:
        ds = script.ds
        if not holds(ds, "crossing_time"):
            raise InputError("The scene section needs crossings, as from `chaoskit poincare`.")
        subject = script.subject()  # which refuses a result that has no motion
        if not has_members(ds):
            ds = ds.expand_dims("member")
        stride = max(1, math.ceil(ds.crossing_time.size / self._MOST_DOTS))
        ds = ds.isel(member=slice(None, None, stride))
        times = ds.crossing_time.to_numpy()
        settings = ds.attrs["settings"]
        if not np.isfinite(times).any():
            raise InputError("There is no crossing to show: run poincare with more --t-max.")
        self._lead = int(np.isfinite(times[:, 0]).argmax())
        usual = np.nanmax(times[self._lead, : self._CROSSINGS]) - subject.first
        length = script.t_max or min(settings["t_max"], 1.02 * usual)
        subject = replace(script, ds=ds.isel(member=self._lead), t_max=length).subject()
        # With the section's own hidden states, the steps are those of the stored run.
        asked = {key: settings.get(key) for key in ("section", "direction", "period")}
        section = choose_section(subject.system, subject.values, GivenSection(**asked))
        if section:
            subject = replace(subject, system=section.watching(subject.system, ())[0])
        self.first, self.last = subject.first, subject.last

        picture, panel = stage.split(0.42)
        ax = stage.axes(picture, (0, 0, 0, 0.3))
        self._moving_body = MovingBody(ax, stage.move, subject, script.every, AMBER, roams=False)
        graph = stage.axes(panel, GRAPH, aspect=1)
        names = plane_of(ds)
        self._times = times
        self._points = np.stack([ds[name] for name in names], axis=-1)
        self._flash_lasts = self._FLASH * script.speed
        size = float(np.clip(250 / math.sqrt(np.isfinite(times).sum()), 1, 5))
        dots: dict[str, Any] = {"marker": "o", "ls": "", "mew": 0}
        graph.plot(*self._points.reshape(-1, 2).T, color=stage.theme.faint, ms=size, **dots)
        graph.margins(0.04)
        graph.autoscale_view()
        graph.set_autoscale_on(False)
        for axis, name in zip((graph.xaxis, graph.yaxis), names, strict=True):
            label_axis(axis, name, ds[name].attrs["units"])
        graph.set_title(section_title(ds), color=stage.theme.dim, size=15, pad=12)
        self._others = stage.move(graph.plot([], [], color=SKY, ms=1.4 * size, **dots)[0])
        self._lead_dots = stage.move(graph.plot([], [], color=AMBER, ms=size + 4, **dots)[0])
        self._ring = stage.move(graph.plot([], [], "o", mfc="none", mec=AMBER, mew=2)[0])
        stage.add_clock(script)

    def show(self, time: float) -> None:
        self._moving_body.show(time)
        is_past = self._times <= time
        lead_points = self._points[self._lead, is_past[self._lead]]
        self._others.set_data(*self._points[is_past].T)
        self._lead_dots.set_data(*lead_points.T)
        age = 1.0  # of the ring about the last crossing, which has faded at 1
        if len(lead_points):
            since = time - self._times[self._lead, len(lead_points) - 1]
            age = min(since / self._flash_lasts, 1)
        self._ring.set(data=lead_points[-1:].T, markersize=10 + 40 * age, alpha=1 - age)
