"""Animations. A scene takes a result's starts and settings, and gets its motion from the engine."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from PIL import Image

from chaoskit.errors import InputError, one_of, refuse_with, refuse_without
from chaoskit.figures import check_is_result
from chaoskit.figures.core.colouring import Pixels
from chaoskit.figures.core.style import Look, Pair
from chaoskit.figures.maps import is_map
from chaoskit.files import PathLike, replacing, user_path
from chaoskit.numerals import Number, number, numbers_in, positive, spell, whole
from chaoskit.runs.progress import progress_of
from chaoskit.scenes.brass import Brass
from chaoskit.scenes.comparisons import Energy, Fan, Twins
from chaoskit.scenes.core import video
from chaoskit.scenes.core.stage import STYLE, Scene, Script, Stage
from chaoskit.scenes.maps import Filling, Zoom
from chaoskit.scenes.pendulum import Arms, Ink, Phase
from chaoskit.scenes.walker import Walker
from chaoskit.starts.sources import stored_system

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
}

_COLOURED = ("ink", "phase", "fan", "map", "zoom")
_SIDES, _MOST_FPS, _MOST_FRAMES, _MOST_IN_A_FAN = (64, 8192), {"gif": 50, "mp4": 240}, 10**7, 10**5
_MOST_GIF_PIXELS = 2e9  # Pillow keeps every frame until the end
_PROBES = 4


def usual_scene(ds: xr.Dataset) -> str:
    kind = ds.attrs["kind"]
    if is_map(ds) and ds.status.ndim == 2:
        return "map" if kind == "fliptime" else "zoom"
    if kind == "ik":
        return "arms"
    if (system := stored_system(ds.attrs["settings"])).walking and kind != "diverge":
        return "walker"
    if kind in ("diverge", "energy"):
        return "twins" if kind == "diverge" else "energy"
    if ds.sizes.get("member", 1) > 1:
        return "fan"
    return "arms" if system.joints else "phase"


def animate(
    ds: xr.Dataset,
    out: PathLike,
    *,
    scene: str | None = None,
    at: Number | None = None,
    speed: Number | None = None,
    fps: Number | None = None,
    size: Pair | None = None,
    t_max: Number | None = None,
    member: Number | None = None,
    fan: Number | None = None,
    to: str | Sequence[Number] | None = None,
    factor: Number | None = None,
    cmap: str | None = None,
    clim: Pair | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    check_is_result(ds)
    form = _choose_form(path := user_path(out))
    if form == "png":
        refuse_with("a still", speed=speed, fps=fps)
    else:
        refuse_without("a still, such as -o still.png", at=at)
    ds = ds if member is None else _one_member(ds, whole(member, "--member", least=0))
    name = choose_scene(ds, scene, fan, factor)
    _reject_unused_options(name, fan=fan, factor=factor, to=to, cmap=cmap, clim=clim)
    rate = (25.0 if form == "gif" else 30.0) if fps is None else positive(fps, "--fps")
    if rate > _MOST_FPS.get(form, math.inf):
        raise InputError(f"--fps can be at most {_MOST_FPS[form]} for a .{form}.")
    pace = 1.0 if speed is None else positive(speed, "--speed")
    look = Look.choose(cmap=cmap, clim=clim, size=size)
    pixels = _choose_size(look, form)
    moment = None if at is None else number(at, "--at")
    script = Script(
        ds,
        look,
        _dividing(moment, ds) if form == "png" else pace / rate,
        None if t_max is None else positive(t_max, "--t-max"),
        _choose_place(to),
        None if factor is None else _choose_factor(factor),
        None if fan is None else _choose_fan(fan),
    )

    with mpl.rc_context(STYLE):
        stage = Stage(*pixels)
        played = SCENES[name](stage, script)

        def frames(times: Iterable[float], count: int = 0) -> Iterator[Pixels]:
            with progress_of(count, "frames" if progress else None) as bar:
                for time in times:
                    played.show(time)
                    yield stage.frame()
                    bar.advance(bool(count))

        facts = {"scene": name, "file": str(path), "width": pixels[0], "height": pixels[1]}
        if form == "png":
            moment = _choose_moment(played, moment)
            with replacing(path) as file:
                Image.fromarray(next(frames([moment]))[..., :3]).save(file, "png")
            return facts | {"frames": 1, "at": moment}
        count = _count_frames(played, script.frame_time, form, pixels)
        film = frames((played.first + i * script.frame_time for i in range(count)), count)
        if form == "mp4":
            video.write_mp4(path, film, pixels, rate)
        else:
            probes = frames(np.linspace(played.first, played.last, 2 * _PROBES + 1)[1::2])
            video.write_gif(path, film, probes, rate)
        return facts | {"frames": count, "fps": rate, "seconds": count / rate}


def choose_scene(ds: xr.Dataset, scene: str | None, fan: Any, factor: Any) -> str:
    implied = "fan" if fan is not None else "zoom" if factor is not None else None
    return one_of(list(SCENES), scene or implied or usual_scene(ds), "scene")


def _reject_unused_options(name: str, **options: Any) -> None:
    takers = {"fan": ["fan"], "factor": ["zoom"], "cmap": _COLOURED, "clim": ["map", "zoom"]}
    takers["to"] = [each for each in SCENES if each != "map"]
    refuse_with(f"the scene {name}", **{k: v for k, v in options.items() if name not in takers[k]})


def _choose_form(path: Path) -> str:
    if (form := path.suffix.lower().removeprefix(".")) not in ("gif", "mp4", "png"):
        raise InputError(f"An animation's file must end in .gif, .mp4 or .png, unlike {path}.")
    if form == "mp4":
        video.find_ffmpeg()
    return form


def _choose_size(look: Look, form: str) -> tuple[int, int]:
    width, height, unit = look.size or (*((640, 360) if form == "gif" else (1280, 720)), "px")
    least, most = _SIDES
    if unit != "px" or not least <= min(width, height) <= max(width, height) <= most:
        raise InputError(
            f"--size takes pixels here, from {least} to {most} a side, as in 1280x720."
        )
    if max(width, height) > 4 * min(width, height):
        raise InputError("--size is too narrow: one side can be at most four times the other.")
    return round(width), round(height)


def _one_member(ds: xr.Dataset, index: int) -> xr.Dataset:
    if index >= (count := ds.sizes.get("member", 0)):
        raise InputError(f"--member counts from 0, and this result has {count:,} members.")
    return ds.isel(member=index)


def _choose_place(to: Any) -> tuple[float, float] | None:
    if to is not None and len(place := numbers_in(to, "--to")) != 2:
        raise InputError(f"--to takes X,Y, a place on the map, not '{to}'.")
    return None if to is None else (place[0], place[1])


def _choose_factor(factor: Number) -> float:
    if (value := number(factor, "--factor")) <= 1:
        raise InputError(f"--factor must be above 1, not {factor}.")
    return value


def _choose_fan(fan: Number) -> int:
    if (count := whole(fan, "--fan", least=2)) > _MOST_IN_A_FAN:
        raise InputError(f"--fan can be at most {_MOST_IN_A_FAN:,} here.")
    return count


def _dividing(moment: float | None, ds: xr.Dataset) -> float:
    """A frame's time that puts a sample on a still's very moment."""
    first = float(ds.time[0]) if ds.attrs["kind"] == "simulate" and "time" in ds.dims else 0
    wait = (moment or 0) - first
    return wait / math.ceil(wait / 0.02) if wait > 1e-3 else 0.02


def _choose_moment(played: Scene, moment: float | None) -> float:
    if moment is not None and not played.first <= moment <= played.last * (1 + 1e-9):
        span = f"{spell(played.first)} to {played.last:.6g} s"
        remedy = " Raise --t-max." if moment > played.last else ""
        raise InputError(f"--at {spell(moment)} is outside this scene's {span}.{remedy}")
    return played.last if moment is None else moment


def _count_frames(played: Scene, frame_time: float, form: str, pixels: tuple[int, int]) -> int:
    count = max(2, round((played.last - played.first) / frame_time))
    if count > _MOST_FRAMES or (form == "gif" and count * math.prod(pixels) > _MOST_GIF_PIXELS):
        remedy = "write an .mp4, " * (form == "gif")
        raise InputError(
            f"That is {count:,} frames, too many: {remedy}raise --speed or lower --t-max."
        )
    return count
