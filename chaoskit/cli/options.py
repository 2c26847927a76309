"""Every option, declared once. Values stay text here: the library reads and checks them."""

from typing import Annotated, Any

import typer


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def _flag(text: str, name: str) -> Any:
    return typer.Option(name, help=text)


Text = str | None

System = Annotated[
    str, _option("NAME", "double (default; two point masses) or compound (two rods).", "--system")
]
Set = Annotated[
    list[str] | None,
    _option("NAME=VALUE", "Fix a start value or a parameter. Repeatable.", "--set"),
]
X = Annotated[
    Text, _option("NAME=LOW:HIGH", "Sweep a variable; also LOW:HIGH:log, or a list A,B,C.", "--x")
]
Y = Annotated[Text, _option("NAME=LOW:HIGH", "Sweep a second variable, upwards.", "--y")]
Grid = Annotated[Text, _option("N|WxH", "Cells along each axis (default 48).", "--grid")]
Arm = Annotated[Text, _option("1|2|any", "Whose flip counts (default: the last arm's).", "--arm")]
TMax = Annotated[Text, _option("SECONDS", "How long to follow each start (default 10).", "--t-max")]
Integrator = Annotated[
    Text, _option("NAME", "dop853 (default; adaptive), or rk4 or euler (fixed).", "--integrator")
]
Dt = Annotated[
    Text, _option("SECONDS", "A fixed step (default 0.01). Alone, it means rk4.", "--dt")
]
Tol = Annotated[Text, _option("ERROR", "dop853's error in one step (default 1e-9).", "--tol")]
MaxSteps = Annotated[
    Text,
    _option("N", "Steps after which dop853 gives up (default 10,000 a second).", "--max-steps"),
]
NoShortcuts = Annotated[
    bool, _flag("Integrate every cell: no energy bound, no mirror symmetry.", "--no-shortcuts")
]

Workers = Annotated[Text, _option("N", "Threads (default: all cores).", "--workers")]
Out = Annotated[
    Text, _option("PATH", "The store (default results/COMMAND-SIZE-HASH.zarr).", "--out", "-o")
]
Overwrite = Annotated[bool, _flag("Replace the chaoskit store that is there.", "--overwrite")]
Plot = Annotated[bool, _flag("Also draw the figure, as a PNG beside the store.", "--plot")]
Json = Annotated[bool, _flag("Print only the summary, as one JSON object.", "--json")]

StorePath = Annotated[
    Text,
    typer.Argument(
        metavar="[STORE]", help="Default: the result last run in this folder.", show_default=False
    ),
]
FigureFile = Annotated[
    Text, _option("FILE", "A .png, .svg or .pdf (default: a PNG beside the store).", "--out", "-o")
]
Bare = Annotated[bool, _flag("One pixel a cell, and nothing else.", "--bare")]
Cmap = Annotated[Text, _option("NAME", "A matplotlib colour map.", "--cmap")]
Clim = Annotated[Text, _option("LOW:HIGH", "The ends of the colour scale.", "--clim")]
Levels = Annotated[Text, _option("N", "Cut the colour scale into N bands.", "--levels")]
Size = Annotated[Text, _option("WxH", "In pixels, or with a unit: 6x4in, 12x8cm.", "--size")]
Dpi = Annotated[Text, _option("N", "Pixels an inch (default 200).", "--dpi")]
Title = Annotated[Text, _option("TEXT", "Replace the title; '' removes it.", "--title")]
