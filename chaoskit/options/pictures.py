"""The options of figures and films."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from chaoskit.numerals import Number, number, positive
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
from chaoskit.options.declaration import Option, deferred, switch
from chaoskit.options.shared import AxisLike, DeviceOption, Numbers, ProgressOption

if TYPE_CHECKING:
    from matplotlib.colors import Colormap

Pair = str | tuple[Number, Number]

_STYLE, _PALETTES = "drawing.style", "drawing.colour.palettes"
_COLOURS = deferred(f"{_PALETTES}:named_colours")


class ColourOptions(TypedDict, total=False):
    cmap: Annotated[
        "str | Sequence[Any] | Colormap | None",
        Option(
            "NAME|A,B,...",
            "ember, lagoon, aurora, dusk, brass or a matplotlib colour map; or your own colours.",
            deferred(f"{_PALETTES}:colour_map_named"),
        ),
    ]
    colour: Annotated[
        Mapping[str, Any] | Sequence[str] | None,
        Option(
            "NAME=COLOUR",
            "The colour of a class of cell, such as no_flip, or of the background.",
            _COLOURS,
            repeatable=True,
            aliases=("--color",),
        ),
    ]
    color: Annotated[
        Mapping[str, Any] | Sequence[str] | None,
        Option("NAME=COLOUR", "The same as --colour.", _COLOURS, python_only=True),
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
    dpi: Annotated[Number | None, Option("N", "Pixels an inch (default 200).", between(1, 10_000))]
    font_size: Annotated[
        Number | None, Option("POINTS", "Of the lettering (default 9).", between(4, 100))
    ]
    title: Annotated[
        str | None,
        Option("TEXT", "Replace the title; '' removes it.", deferred(f"{_STYLE}:checked_title")),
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
            "arms, ink, phase, brass, walker, twins, energy, fan, cloud, section or orbit; "
            "of a map, map, zoom, vary or cells.",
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
        Number | None, Option("N", "Show so many starts, in a fan or a cloud.", counting(2, 10**5))
    ]
    to: Annotated[
        Numbers | None, Option("X,Y", "On a map: where to dive, or which start to show.", point)
    ]
    factor: Annotated[
        Number | None, Option("N", "How far zoom magnifies (default 100).", above_one)
    ]
