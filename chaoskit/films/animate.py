"""Chooses a scene for a result, and writes its frames to a file."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from PIL import Image

from chaoskit.drawing.colour.colouring import Pixels
from chaoskit.drawing.labels import in_own_units
from chaoskit.drawing.map_panel import aspect
from chaoskit.drawing.maps import is_map
from chaoskit.drawing.style import BACKGROUND, Look
from chaoskit.errors import InputError, one_of
from chaoskit.files import PathLike, replacing, user_path
from chaoskit.films.brass import Brass
from chaoskit.films.comparisons import Fan, Twins
from chaoskit.films.core import video
from chaoskit.films.core.reel import Reel
from chaoskit.films.core.stage import Scene, Script, Stage, Theme
from chaoskit.films.energy import Energy
from chaoskit.films.lessons.cells import Cells
from chaoskit.films.lessons.cloud import Cloud
from chaoskit.films.lessons.orbit import Orbit
from chaoskit.films.lessons.section import Section
from chaoskit.films.maps import Filling, Zoom
from chaoskit.films.pendulum import Arms, Ink, Phase
from chaoskit.films.varying import Vary
from chaoskit.films.walker import Walker
from chaoskit.kind import Map
from chaoskit.kinds import form_of, kind_named
from chaoskit.numerals import spell
from chaoskit.options.checks import between
from chaoskit.options.given import GivenFilm, GivenPlot
from chaoskit.options.pictures import (
    FILM_HEIGHT,
    FILM_RATE,
    FILM_SHAPE,
    GIF_HEIGHT,
    GIF_RATE,
    SPEED,
)
from chaoskit.replay.subject import span_of
from chaoskit.runs.progress import progress_of
from chaoskit.starts.sources import stored_system
from chaoskit.store.contents import check_is_result, has_members
from chaoskit.version import source

SCENES: dict[str, type[Scene]] = {
    "arms": Arms,
    "ink": Ink,
    "twins": Twins,
    "phase": Phase,
    "energy": Energy,
    "fan": Fan,
    "map": Filling,
    "zoom": Zoom,
    "brass": Brass,
    "walker": Walker,
    "vary": Vary,
    "section": Section,
    "cells": Cells,
    "cloud": Cloud,
    "orbit": Orbit,
}
_ONLY_A_MAP = ["map", "zoom", "vary"]
_WITH_A_MAP = [*_ONLY_A_MAP, "cells"]

_TAKERS = {
    "fan": ["fan", "cloud"],
    "factor": ["zoom"],
    "vary": ["vary"],
    "mark": ["cells"],
    "device": ["zoom", "vary"],
    "frames": _ONLY_A_MAP,
    "to": [name for name in SCENES if name not in ("map", "vary", "cells")],
    "cmap": ["ink", "phase", "fan", "cloud", *_WITH_A_MAP],
    **dict.fromkeys(("clim", "scale"), _WITH_A_MAP),
    "view": ["zoom", "vary", "cells"],
}
"""The options that only some scenes have a use for."""

_IMPLYING = "vary", "mark", "fan", "factor"

_SIDES = 64, 8192
_RATES = {"gif": between(0.002, 50), "mp4": between(0.001, 240)}  # a GIF waits up to 655 s
_MOST_FRAMES = 10**7
_MOST_GIF_PIXELS = 2e9  # Pillow keeps every frame until the end
_PROBES = 4


def choose_scene(ds: xr.Dataset, given: GivenFilm) -> str:
    implied = next((_TAKERS[key][0] for key in _IMPLYING if getattr(given, key)), None)
    return one_of(list(SCENES), given.scene or implied or usual_scene(ds), "scene")


def usual_scene(ds: xr.Dataset) -> str:
    kind, form = kind_named(ds.attrs["kind"]), form_of(ds.attrs)
    if isinstance(form, Map) and ds.status.ndim == 2:
        return form.scene
    if kind.scene or not kind.has_motion:
        return kind.scene or "arms"  # which will say that there is no motion
    if (system := stored_system(ds.attrs["settings"])).walking:
        return "walker"
    if has_members(ds) and ds.sizes["member"] > 1:
        return "fan"
    return "arms" if system.presentation.joints else "phase"


def animate(ds: xr.Dataset, out: PathLike, given: GivenFilm) -> dict[str, Any]:
    check_is_result(ds)
    path = user_path(out)
    form = _choose_form(path)
    if form == "png":
        given.refuse_with("a still", "speed", "fps", "frames")
    else:
        given.refuse_without("a still, such as -o still.png", "at")
    ds = ds if given.member is None else _one_member(ds, given.member)
    name = choose_scene(ds, given)
    given.refuse_with(f"the scene {name}", *(key for key in _TAKERS if name not in _TAKERS[key]))
    rate = given.fps or (GIF_RATE if form == "gif" else FILM_RATE)
    if form in _RATES:
        _RATES[form](rate, f"For a .{form}, --fps")
    if given.frames:
        given.refuse_with("--frames", "speed")
    look = Look.taken_from(given.part(GivenPlot))
    if name not in _WITH_A_MAP and (classes := look.colours.keys() - {BACKGROUND}):
        raise InputError(f"--colour {min(classes)} does not apply with the scene {name}.")
    fills = look.bare and name in _ONLY_A_MAP and is_map(ds) and ds.status.ndim == 2
    pixels = _choose_size(look, form, aspect(ds) if fills else FILM_SHAPE)
    frame_time = _dividing(given.at, ds) if form == "png" else (given.speed or SPEED) / rate
    script = Script(
        in_own_units(ds),
        look,
        frame_time,
        given.t_max,
        given.to,
        given.factor,
        given.fan,
        longest=math.inf if form == "png" else (_most_frames(form, pixels) + 2) * frame_time,
        show_progress=given.progress,
        device=given.device,
        vary=given.vary,
        marks=given.mark,
        speed=given.speed or SPEED,
    )

    with mpl.rc_context(Theme.of(look).style):
        stage = Stage(*pixels, look)
        played = SCENES[name](stage, script)
        facts = {"scene": name, "file": str(path), "width": pixels[0], "height": pixels[1]}
        if form == "png":
            moment = _choose_moment(played, given.at, script.unit)
            if played.plays_in_order:
                _play_up_to(played, moment, given.progress)
            played.show(moment)
            with replacing(path) as file:
                Image.fromarray(stage.frame(moment, is_only=True)).convert("RGB").save(file, "png")
            return facts | {"frames": 1, "at": moment}

        def frames(times: Iterable[float]) -> Iterator[Pixels]:
            for time in times:
                played.show(time)
                yield stage.frame(time)

        span = played.last - played.first
        step = span / given.frames if given.frames else frame_time
        moments = played.moments(_count_frames(span / step, form, pixels), step)
        _write_film(path, form, frames, moments, played.in_a_part, rate, script, given)
        return facts | {"frames": len(moments), "fps": rate, "seconds": len(moments) / rate}


def _write_film(
    path: Path,
    form: str,
    frames: Callable[[Iterable[float]], Iterator[Pixels]],
    moments: np.ndarray,
    in_a_part: int,
    rate: float,
    script: Script,
    given: GivenFilm,
) -> None:
    places = np.linspace(0, len(moments) - 1, 2 * (_PROBES if form == "gif" else 1) + 1)[1::2]
    probes = [frame.copy() for frame in frames(moments[places.round().astype(int)])]
    size = probes[0].shape[1], probes[0].shape[0]
    # The probes stand for the colours, and for any change that was made to the result.
    options = {
        k: x
        for k, x in vars(given).items()
        if k not in ("cmap", "progress", "device", "store", "json", "out")
    }
    identity = repr([source(), script.ds.attrs["settings"], options, len(moments), rate]).encode()
    reel = Reel(path, identity + b"".join(map(np.ndarray.tobytes, probes)), len(moments), in_a_part)
    if form == "gif":
        gif = video.Gif(probes, size, rate)
        write, join = gif.write_part, gif.join
    else:
        write, join = functools.partial(video.write_mp4, size=size, fps=rate), video.join_mp4
    parts = reel.fill(
        lambda part, own: write(part, frames(moments[i] for i in own)), given.progress
    )
    join(path, parts)
    reel.discard()


def _choose_form(path: Path) -> str:
    if (form := path.suffix.lower().removeprefix(".")) not in ("gif", "mp4", "png"):
        raise InputError(f"An animation's file must end in .gif, .mp4 or .png, unlike {path}.")
    if form == "mp4":
        video.find_encoder()
    return form


def _choose_size(look: Look, form: str, shape: float) -> tuple[int, int]:
    """`shape` is the usual height over the width."""
    usual = GIF_HEIGHT if form == "gif" else FILM_HEIGHT
    width, height, unit = look.size or (usual / shape, usual, "px")
    least, most = _SIDES
    if unit != "px" or not least <= min(width, height) <= max(width, height) <= most:
        raise InputError(
            f"--size takes pixels here, from {least} to {most} a side, as in 1280x720."
        )
    if max(width, height) > 4 * min(width, height):
        raise InputError("--size is too narrow: one side can be at most four times the other.")
    return round(width), round(height)


def _one_member(ds: xr.Dataset, index: int) -> xr.Dataset:
    count = ds.sizes["member"] if has_members(ds) else 0
    if index >= count:
        raise InputError(f"--member counts from 0, and this result has {count:,} members.")
    return ds.isel(member=index)


def _dividing(moment: float | None, ds: xr.Dataset) -> float:
    """A frame's time that puts a sample on a still's very moment."""
    wait = (moment or 0) - span_of(ds)[0]
    return wait / math.ceil(wait / 0.02) if 1e-3 < wait < 1e15 else 0.02


def _choose_moment(played: Scene, moment: float | None, unit: str) -> float:
    if moment is not None and not played.first <= moment <= played.last * (1 + 1e-9):
        span = f"{spell(played.first)} to {played.last:.6g}{unit}"
        remedy = " Raise --t-max." if moment > played.last else ""
        raise InputError(f"--at {spell(moment)} is outside this scene's {span}.{remedy}")
    return played.last if moment is None else moment


def _play_up_to(played: Scene, moment: float, show_progress: bool) -> None:
    """A late still needs all the motion before it, so that is computed in parts, with progress."""
    span = moment - played.first
    parts = min(100, int(span / 20))
    with progress_of(span, "s played" if show_progress else None) as bar:
        for time in np.linspace(played.first, moment, parts, endpoint=False):
            played.show(time)
            bar.advance(span / parts)


def _most_frames(form: str, pixels: tuple[int, int]) -> int:
    return int(_MOST_GIF_PIXELS / math.prod(pixels)) if form == "gif" else _MOST_FRAMES


def _count_frames(count: float, form: str, pixels: tuple[int, int]) -> int:
    if count > (most := _most_frames(form, pixels)) + 0.5:
        remedy = "write an .mp4, " if form == "gif" else ""
        raise InputError(
            f"That is over {most:,} frames, too many: {remedy}raise --speed or lower --t-max."
        )
    return max(2, round(count))
