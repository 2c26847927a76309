"""The options of figures and films."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from chaoskit.numerals import Number, number, positive
from chaoskit.options import heavy_checks
from chaoskit.options.checks import (
    above_one,
    among,
    between,
    bit_depth,
    counting,
    duration,
    each,
    limits,
    names,
    picture_size,
    point,
)
from chaoskit.options.declaration import Option, switch
from chaoskit.options.shared import AxisLike, DeviceOption, Numbers, ProgressOption

if TYPE_CHECKING:
    from matplotlib.colors import Colormap

Pair = str | tuple[Number, Number]

DPI = 200.0
FONT_SIZE = 9.0
SPEED = 1
ZOOM_FACTOR = 100.0
FILM_RATE, GIF_RATE = 30.0, 25.0
FILM_HEIGHT, GIF_HEIGHT = 720, 360
FILM_SHAPE = 9 / 16
"""The height over the width."""


def _frame_size(height: int) -> str:
    return f"{round(height / FILM_SHAPE)}x{height}"


class ColourOptions(TypedDict, total=False):
    cmap: Annotated[
        "str | Sequence[Any] | Colormap | None",
        Option(
            "NAME|A,B,...",
            "ember, lagoon, aurora, dusk, brass or a matplotlib colour map; or your own colours.",
            heavy_checks.colour_map,
        ),
    ]
    colour: Annotated[
        Mapping[str, Any] | Sequence[str] | None,
        Option(
            "NAME=COLOUR",
            "The colour of a class of cell, such as no_flip, or of the background.",
            heavy_checks.colours,
            repeatable=True,
            aliases=("--color",),
        ),
    ]
    color: Annotated[
        Mapping[str, Any] | Sequence[str] | None,
        Option("NAME=COLOUR", "The same as --colour.", heavy_checks.colours, python_only=True),
    ]
    scale: Annotated[
        str | None,
        Option(
            "linear|log|even",
            "The colour scale. even gives each colour the same share of the cells.",
            among(("linear", "log", "even")),
        ),
    ]
    clim: Annotated[Pair | None, Option("LOW:HIGH", "The ends of the colour scale.", limits)]


class PlotOptions(ColourOptions, total=False):
    out: Annotated[
        str | PathLike[str] | None,
        Option("FILE", "Save it as a .png, .svg, .pdf or the like.", aliases=("-o",)),
    ]
    x: Annotated[AxisLike | None, Option("[NAME=]LOW:HIGH", "Crop a map from side to side.")]
    y: Annotated[AxisLike | None, Option("[NAME=]LOW:HIGH", "Crop a map from bottom to top.")]
    bare: Annotated[bool, switch("Only the map: one pixel a cell, or resampled to --size.")]
    bits: Annotated[
        Number | None, Option("8|16", "With --bare: bits a channel, in a PNG or a TIFF.", bit_depth)
    ]
    levels: Annotated[
        Number | None, Option("N", "Cut the colour scale into N bands.", counting(2, 256))
    ]
    size: Annotated[
        Pair | None, Option("WxH", "In pixels, or with a unit: 6x4in, 12x8cm.", picture_size)
    ]
    dpi: Annotated[Number | None, Option("N", "Pixels an inch.", between(1, 10_000), usual=DPI)]
    font_size: Annotated[
        Number | None, Option("POINTS", "Of the lettering.", between(4, 100), usual=FONT_SIZE)
    ]
    title: Annotated[
        str | None,
        Option("TEXT", "Replace the title; '' removes it.", heavy_checks.title),
    ]
    view: Annotated[
        str | Sequence[str] | None,
        Option("NAME|A,B", "One panel, or any array of a map; or two angles, as a torus.", names),
    ]


class AnimateOptions(ColourOptions, DeviceOption, ProgressOption, total=False):
    scene: Annotated[
        str | None,
        Option(
            "NAME",
            "arms, ink, phase, brass, walker, twins, energy, fan, cloud, section, orbit or "
            "forecast; of a map, map, zoom, vary or cells.",
        ),
    ]
    bare: Annotated[bool, switch("Only the picture: no words, axes or keys.")]
    view: Annotated[
        str | Sequence[str] | None,
        Option("NAME|A,B", "Which of a map's views or arrays; or two angles, as a torus.", names),
    ]
    vary: Annotated[
        AxisLike | None,
        Option("NAME=LOW:HIGH", "Film a map as a parameter, a start value or t_max changes."),
    ]
    frames: Annotated[
        Number | None, Option("N", "How many, in a film of a map.", counting(2, 10**7))
    ]
    mark: Annotated[
        Sequence[Numbers] | None,
        Option("X,Y", "A cell whose motion is shown beside the map.", each(point), repeatable=True),
    ]
    at: Annotated[
        Number | None, Option("SECONDS", "The moment of a still (default: the end).", number)
    ]
    speed: Annotated[
        Number | None,
        Option("FACTOR", "Of the playback; 1 is real time.", between(1e-12, 1e30), usual=SPEED),
    ]
    fps: Annotated[
        Number | None,
        Option("N", "Frames a second.", positive, usual=f"{FILM_RATE:g}; in a GIF, {GIF_RATE:g}"),
    ]
    size: Annotated[
        Pair | None,
        Option(
            "WxH",
            "In pixels.",
            picture_size,
            usual=f"{_frame_size(FILM_HEIGHT)}; in a GIF, {_frame_size(GIF_HEIGHT)}",
        ),
    ]
    t_max: Annotated[Number | None, Option("SECONDS", "How much of the motion to show.", duration)]
    member: Annotated[
        Number | None, Option("N", "Show only this member, counted from 0.", counting(0))
    ]
    fan: Annotated[
        Number | None, Option("N", "Show so many starts, in a fan or a cloud.", counting(2, 10**5))
    ]
    to: Annotated[
        Numbers | None, Option("X,Y", "On a map: where to dive, or which start to show.", point)
    ]
    factor: Annotated[
        Number | None, Option("N", "How far zoom magnifies.", above_one, usual=ZOOM_FACTOR)
    ]
