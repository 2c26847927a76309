"""The options of figures and films."""

from os import PathLike
from typing import TYPE_CHECKING, Annotated, TypedDict

from chaoskit.numerals import Number, number, positive
from chaoskit.options.checks import (
    above_one,
    between,
    counting,
    duration,
    limits,
    picture_size,
    point,
)
from chaoskit.options.declaration import Option, deferred, switch
from chaoskit.options.shared import AxisLike, DeviceOption, Numbers, ProgressOption

if TYPE_CHECKING:
    from matplotlib.colors import Colormap

Pair = str | tuple[Number, Number]

_STYLE = "figures.core.style"


class ColourOptions(TypedDict, total=False):
    cmap: Annotated[
        "str | Colormap | None",
        Option("NAME", "A matplotlib colour map.", deferred(f"{_STYLE}:colour_map_named")),
    ]
    clim: Annotated[Pair | None, Option("LOW:HIGH", "The ends of the colour scale.", limits)]


class PlotOptions(ColourOptions, total=False):
    out: Annotated[
        str | PathLike[str] | None,
        Option("FILE", "Save it as a .png, .svg, .pdf or the like.", aliases=("-o",)),
    ]
    x: Annotated[AxisLike | None, Option("[NAME=]LOW:HIGH", "Crop a map from side to side.")]
    y: Annotated[AxisLike | None, Option("[NAME=]LOW:HIGH", "Crop a map from bottom to top.")]
    bare: Annotated[bool, switch("One pixel a cell, and nothing else.")]
    levels: Annotated[
        Number | None, Option("N", "Cut the colour scale into N bands.", counting(2, 256))
    ]
    size: Annotated[
        Pair | None, Option("WxH", "In pixels, or with a unit: 6x4in, 12x8cm.", picture_size)
    ]
    dpi: Annotated[Number | None, Option("N", "Pixels an inch (default 200).", between(1, 10_000))]
    title: Annotated[
        str | None,
        Option("TEXT", "Replace the title; '' removes it.", deferred(f"{_STYLE}:checked_title")),
    ]
    view: Annotated[
        str | None, Option("NAME", "Only one panel; trusted greys out what fails --verify.")
    ]


class AnimateOptions(ColourOptions, DeviceOption, ProgressOption, total=False):
    scene: Annotated[
        str | None,
        Option("NAME", "arms, ink, twins, phase, energy, fan, map, zoom, brass or walker."),
    ]
    at: Annotated[
        Number | None, Option("SECONDS", "The moment of a still (default: the end).", number)
    ]
    speed: Annotated[
        Number | None,
        Option("FACTOR", "Of the playback (default 1: real time).", between(1e-12, 1e30)),
    ]
    fps: Annotated[Number | None, Option("N", "Frames a second (default 30; GIF: 25).", positive)]
    size: Annotated[
        Pair | None, Option("WxH", "Pixels (default 1280x720; GIF: 640x360).", picture_size)
    ]
    t_max: Annotated[Number | None, Option("SECONDS", "How much of the motion to show.", duration)]
    member: Annotated[
        Number | None, Option("N", "Show only this member, counted from 0.", counting(0))
    ]
    fan: Annotated[
        Number | None, Option("N", "Show so many starts, evenly spaced.", counting(2, 10**5))
    ]
    to: Annotated[
        Numbers | None, Option("X,Y", "On a map: where to dive, or which start to show.", point)
    ]
    factor: Annotated[
        Number | None, Option("N", "How far zoom magnifies (default 100).", above_one)
    ]
