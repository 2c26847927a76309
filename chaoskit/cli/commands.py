"""The subcommands that read a store or a system. A group's docstring is its `--help`."""

from typing import Annotated, TypedDict

from chaoskit.options.declaration import Option, switch
from chaoskit.options.given import Given, GivenFilm, GivenPlot
from chaoskit.options.pictures import AnimateOptions, PlotOptions
from chaoskit.options.shared import DeviceOption

ARGUMENTS = ("store", "name", "data")
"""These come without a flag."""


class Json(TypedDict, total=False):
    json: Annotated[bool, switch("Print only the summary, as one JSON object.")]


class Report(Json, total=False):
    """What the command line adds to each function that computes."""

    plot: Annotated[bool, switch("Also draw the figure, as a PNG beside the store.")]


class Stored(TypedDict, total=False):
    store: Annotated[str, Option("[STORE]", "Default: the result last run in this folder.")]


def _file(help: str) -> Option:
    return Option("FILE", help, aliases=("-o",))


class Fractal(Stored, Report, total=False):
    """Measure the boundary between a map's outcomes, and test it for the Wada property.

    Examples:
      chaoskit fractal results/map.zarr --plot
    """

    labels: Annotated[str, Option("NAME", "Measure this array of whole numbers instead.")]
    out: Annotated[str, _file("Draw the log-log figure to this file.")]


class Systems(Json, total=False):
    """List the systems, with their states, parameters and defaults.

    Examples:
      chaoskit systems
      chaoskit systems mine.toml
    """

    name: Annotated[str, Option("[NAME|FILE]", "Only this one.")]


class Plot(Stored, PlotOptions, Json, total=False):
    """Draw a stored result.

    Without --out, the figure is a PNG beside the store.

    Examples:
      chaoskit plot
      chaoskit plot results/map.zarr -o map.pdf --size 12x11cm --title ''
      chaoskit plot --bare --cmap magma --clim 0.2:10 -o poster.png
      chaoskit plot --bare --size 6000x6000 --bits 16 --cmap ember --scale even -o poster.tif
    """


class Animate(Stored, AnimateOptions, Json, total=False):
    """Make a GIF, an MP4 or a still of a stored result.

    The scene follows from the result, unless --scene names one. An MP4 needs ffmpeg.

    Examples:
      chaoskit animate -o pendulum.gif
      chaoskit animate --scene brass -o toy.mp4 --speed 0.5
      chaoskit animate --scene ink -o ink.png --at 12 --size 2000x2000
      chaoskit animate results/map.zarr --scene zoom --to 2.05,2.3 --factor 1000 -o dive.mp4
      chaoskit animate results/map.zarr --vary m2=0.2:5:log --bare -o masses.mp4
    """

    out: Annotated[str, _file("A .gif, .mp4 or .png (default: a GIF beside the store).")]


class Explore(Stored, DeviceOption, Json, total=False):
    """Explore a map beside the motion of its cells, in a web page.

    Without --out, the page is written beside the store and opened in the browser. It needs no
    Python and no server. Click a cell to release it, drag to pan and scroll to zoom. Without a map
    to open, it shows the double pendulum's, which is computed on --device.

    Examples:
      chaoskit explore
      chaoskit explore results/map.zarr -o page.html
    """

    out: Annotated[str, _file("Only write the page, to this .html file.")]


class Info(Stored, Json, total=False):
    """Say what a store holds, and how to make it again."""

    check: Annotated[bool, switch("Compare every chunk with its checksum.")]


class Export(Stored, Json, total=False):
    """Write a stored result as a CSV table.

    Examples:
      chaoskit export -o table.csv
      chaoskit export results/twins.zarr --rows offset -o -
    """

    out: Annotated[str, _file("A .csv or .tsv, or - for stdout (default: beside the store).")]
    rows: Annotated[str, Option("DIM,DIM", "What a row stands for (default: the finest there is).")]


class GivenJson(Given, group=Json):
    json: bool = False


class GivenStore(Given, group=Stored):
    store: str | None = None


class GivenFractal(GivenStore, GivenJson, group=Fractal):
    plot: bool = False
    labels: str | None = None
    out: str | None = None


class GivenSystems(GivenJson, group=Systems):
    name: str | None = None


class GivenStoredPlot(GivenStore, GivenPlot, GivenJson, group=Plot):
    pass


class GivenAnimate(GivenStore, GivenFilm, GivenJson, group=Animate):
    out: str | None = None


class GivenExplore(GivenStore, GivenJson, group=Explore):
    device: str | None = None
    out: str | None = None


class GivenInfo(GivenStore, GivenJson, group=Info):
    check: bool = False


class GivenExport(GivenStore, GivenJson, group=Export):
    out: str | None = None
    rows: str | None = None


READERS: dict[str, type] = {
    group.__name__.lower(): group
    for group in (Fractal, Systems, Plot, Animate, Explore, Info, Export)
}
"""Each is done by the function of the same name in `actions`."""
