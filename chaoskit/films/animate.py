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
from chaoskit.films.forecast import Forecast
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
    "forecast": Forecast,
}
_ONLY_A_MAP = ["map", "zoom", "vary"]
_WITH_A_MAP = [*_ONLY_A_MAP, "cells"]

_SCENES_FOR = {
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
"""The scenes that take each option, for the options that not all of them do."""

_IMPLYING = "vary", "mark", "fan", "factor"
"""The options that choose the first scene that takes them, unless --scene is given."""

_SIDES = 64, 8192
_RATES = {"gif": between(0.002, 50), "mp4": between(0.001, 240)}  # a GIF waits up to 655 s
_MOST_FRAMES = 10**7
_MOST_GIF_PIXELS = 2e9  # Pillow keeps every frame until the end
_PROBES = 4


def choose_scene(ds: xr.Dataset, given: GivenFilm) -> str:
    """The name of the scene that the options ask for or imply, or else the usual one."""
    implied = next((_SCENES_FOR[key][0] for key in _IMPLYING if getattr(given, key)), None)
    return one_of(list(SCENES), given.scene or implied or usual_scene(ds), "scene")


def usual_scene(ds: xr.Dataset) -> str:
    """The name of the scene that suits a result best."""
    kind = kind_named(ds.attrs["kind"])
    form = form_of(ds.attrs)
    if isinstance(form, Map) and ds.status.ndim == 2:
        return form.scene
    if kind.scene:
        return kind.scene
    if not kind.has_motion:
        return "arms"  # which will say that there is no motion
    system = stored_system(ds.attrs["settings"])
    if system.walking:
        return "walker"
    if has_members(ds) and ds.sizes["member"] > 1:
        return "fan"
    return "arms" if system.presentation.joints else "phase"


def animate(ds: xr.Dataset, out: PathLike, given: GivenFilm) -> dict[str, Any]:
    """Write a film or a still of a result to `out`, and return the facts of what was written."""
    check_is_result(ds)
    path = user_path(out)
    extension = _choose_format(path)
    if extension == "png":
        given.refuse_with("a still", "speed", "fps", "frames")
    else:
        given.refuse_without("a still, such as -o still.png", "at")
    if given.member is not None:
        ds = _one_member(ds, given.member)
    name = choose_scene(ds, given)
    unused = [key for key, scenes in _SCENES_FOR.items() if name not in scenes]
    given.refuse_with(f"the scene {name}", *unused)
    rate = given.fps or (GIF_RATE if extension == "gif" else FILM_RATE)
    if extension in _RATES:
        _RATES[extension](rate, f"For a .{extension}, --fps")
    if given.frames:
        given.refuse_with("--frames", "speed")
    look = Look.taken_from(given.part(GivenPlot))
    classes = look.colours.keys() - {BACKGROUND}
    if classes and name not in _WITH_A_MAP:
        raise InputError(f"--colour {min(classes)} does not apply with the scene {name}.")
    fills = look.bare and name in _ONLY_A_MAP and is_map(ds) and ds.status.ndim == 2
    pixels = _choose_size(look, extension, aspect(ds) if fills else FILM_SHAPE)
    if extension == "png":
        frame_time = _still_frame_time(given.at, ds)
        longest = math.inf
    else:
        frame_time = (given.speed or SPEED) / rate
        longest = (_most_frames(extension, pixels) + 2) * frame_time
    script = Script(
        ds=in_own_units(ds),
        look=look,
        frame_time=frame_time,
        t_max=given.t_max,
        to=given.to,
        factor=given.factor,
        fan=given.fan,
        longest=longest,
        show_progress=given.progress,
        device=given.device,
        vary=given.vary,
        marks=given.mark,
        speed=given.speed or SPEED,
    )

    with mpl.rc_context(Theme.of(look).style):
        stage = Stage(*pixels, look)
        scene = SCENES[name](stage, script)
        facts = {"scene": name, "file": str(path), "width": pixels[0], "height": pixels[1]}
        if extension == "png":
            moment = _choose_moment(scene, given.at, script.unit)
            if scene.plays_in_order:
                _play_up_to(scene, moment, given.progress)
            scene.show(moment)
            with replacing(path) as file:
                image = Image.fromarray(stage.frame(moment, is_only=True))
                image.convert("RGB").save(file, "png")
            return facts | {"frames": 1, "at": moment}

        def frames(times: Iterable[float]) -> Iterator[Pixels]:
            for time in times:
                scene.show(time)
                yield stage.frame(time)

        span = scene.last - scene.first
        step = span / given.frames if given.frames else frame_time
        moments = scene.moments(_count_frames(span / step, extension, pixels), step)
        _write_film(path, extension, frames, moments, scene.frames_per_part, rate, script, given)
        return facts | {"frames": len(moments), "fps": rate, "seconds": len(moments) / rate}


def _write_film(
    path: Path,
    extension: str,
    frames: Callable[[Iterable[float]], Iterator[Pixels]],
    moments: np.ndarray,
    frames_per_part: int,
    rate: float,
    script: Script,
    given: GivenFilm,
) -> None:
    """Write the frames at `moments`, in parts from which a stopped run can resume."""
    # A few frames, from the middles of equal stretches, give a GIF its palette.
    count = _PROBES if extension == "gif" else 1
    middles = np.linspace(0, len(moments) - 1, 2 * count + 1)[1::2]
    probes = [frame.copy() for frame in frames(moments[middles.round().astype(int)])]
    height, width, _ = probes[0].shape
    size = width, height

    # The probes also stand for the colour map, and for any change that was made to the result.
    ignored = "cmap", "progress", "device", "store", "json", "out"
    options = {key: value for key, value in vars(given).items() if key not in ignored}
    identity = repr([source(), script.ds.attrs["settings"], options, len(moments), rate]).encode()
    identity += b"".join(probe.tobytes() for probe in probes)
    reel = Reel(path, identity, len(moments), frames_per_part)
    if extension == "gif":
        gif = video.Gif(probes, size, rate)
        write, join = gif.write_part, gif.join
    else:
        write = functools.partial(video.write_mp4, size=size, fps=rate)
        join = video.join_mp4

    def write_part(part: Path, numbers: Iterator[int]) -> None:
        write(part, frames(moments[number] for number in numbers))

    parts = reel.fill(write_part, given.progress)
    join(path, parts)
    reel.discard()


def _choose_format(path: Path) -> str:
    extension = path.suffix.lower().removeprefix(".")
    if extension not in ("gif", "mp4", "png"):
        raise InputError(f"An animation's file must end in .gif, .mp4 or .png, unlike {path}.")
    if extension == "mp4":
        video.find_encoder()
    return extension


def _choose_size(look: Look, extension: str, shape: float) -> tuple[int, int]:
    """A frame's width and height in pixels. `shape` is the default height over width."""
    usual = GIF_HEIGHT if extension == "gif" else FILM_HEIGHT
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


def _still_frame_time(moment: float | None, ds: xr.Dataset) -> float:
    """A time between frames that puts a sample exactly on a still's moment."""
    wait = (moment or 0) - span_of(ds)[0]
    return wait / math.ceil(wait / 0.02) if 1e-3 < wait < 1e15 else 0.02


def _choose_moment(scene: Scene, moment: float | None, unit: str) -> float:
    if moment is not None and not scene.first <= moment <= scene.last * (1 + 1e-9):
        span = f"{spell(scene.first)} to {scene.last:.6g}{unit}"
        remedy = " Raise --t-max." if moment > scene.last else ""
        raise InputError(f"--at {spell(moment)} is outside this scene's {span}.{remedy}")
    return scene.last if moment is None else moment


def _play_up_to(scene: Scene, moment: float, show_progress: bool) -> None:
    """Compute the motion before a late still in parts, so as to show progress."""
    span = moment - scene.first
    parts = min(100, int(span / 20))
    with progress_of(span, "s played" if show_progress else None) as bar:
        for time in np.linspace(scene.first, moment, parts, endpoint=False):
            scene.show(time)
            bar.advance(span / parts)


def _most_frames(extension: str, pixels: tuple[int, int]) -> int:
    return int(_MOST_GIF_PIXELS / math.prod(pixels)) if extension == "gif" else _MOST_FRAMES


def _count_frames(count: float, extension: str, pixels: tuple[int, int]) -> int:
    most = _most_frames(extension, pixels)
    if count > most + 0.5:
        remedy = "write an .mp4, " if extension == "gif" else ""
        raise InputError(
            f"That is over {most:,} frames, too many: {remedy}raise --speed or lower --t-max."
        )
    return max(2, round(count))
