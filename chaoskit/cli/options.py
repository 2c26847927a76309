"""Every option, declared once. Values stay text here: the library reads and checks them."""

from typing import Annotated, Any

import typer


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def _flag(text: str, name: str) -> Any:
    return typer.Option(name, help=text)


Text = str | None

System = Annotated[
    str,
    _option(
        "NAME|FILE",
        "One of `chaoskit systems` (default double), a .toml, .py or .urdf, or a store.",
        "--system",
    ),
]
Set = Annotated[
    list[str] | None,
    _option("NAME=VALUE", "Fix a start value, a parameter or the energy. Repeatable.", "--set"),
]
X = Annotated[
    Text, _option("NAME=LOW:HIGH", "Sweep a variable; also LOW:HIGH:log, or a list A,B,C.", "--x")
]
Y = Annotated[Text, _option("NAME=LOW:HIGH", "Sweep a second variable, upwards.", "--y")]
Grid = Annotated[Text, _option("N|WxH", "Cells along each swept range.", "--grid")]
Solve = Annotated[
    Text, _option("STATE", "What gives way to --set energy=E (default: a velocity).", "--solve")
]
Random = Annotated[
    Text, _option("N", "Starts spread uniformly over the energy surface.", "--random")
]
Starts = Annotated[
    Text, _option("FILE", "A table with one start a row: CSV, TSV or .npy.", "--starts")
]
Tip = Annotated[Text, _option("X,Y", "Release a pendulum with its tip here; y is upward.", "--tip")]
Elbow = Annotated[
    Text, _option("down|up|left|right", "Which of the two such poses (default down).", "--elbow")
]
Seed = Annotated[Text, _option("S", "For the random starts (default 0).", "--seed")]

Arm = Annotated[
    Text, _option("1|2|...|any", "Whose flip counts (default: the last arm's).", "--arm")
]
Offset = Annotated[
    list[str] | None,
    _option("SIZE", "Between the twins' starts (default 1e-6). Repeatable.", "--offset"),
]
Perturb = Annotated[
    Text, _option("STATE", "Which state differs (default: the first).", "--perturb")
]
Threshold = Annotated[
    str, _option("METRES", "The separation that counts as a split (default 0.1).", "--threshold")
]
Ensemble = Annotated[
    Text, _option("N", "Pairs around the start; gives their statistics.", "--ensemble")
]
Fan = Annotated[Text, _option("N", "Starts in a row, evenly spaced.", "--fan")]
Spread = Annotated[Text, _option("SPAN", "The whole width that those starts cover.", "--spread")]
Count = Annotated[
    Text, _option("N", "The N largest exponents (default: all; in a map, 1).", "--count")
]
Classify = Annotated[bool, _flag("Add SALI and a verdict to each cell of a map.", "--classify")]
ClassifyTime = Annotated[
    Text,
    _option(
        "SECONDS",
        "How long to wait for a verdict (default 200 for pendulums, else 2000).",
        "--classify-time",
    ),
]
Section = Annotated[
    Text,
    _option(
        "NAME=VALUE",
        "A plane in a state or a momentum (default: the first state at 0).",
        "--section",
    ),
]
Plane = Annotated[
    Text, _option("NAME=VALUE", "Record at this plane in a state or a momentum.", "--section")
]
Maxima = Annotated[Text, _option("STATE", "Record at this state's maxima.", "--maxima")]
Period = Annotated[Text, _option("SECONDS", "Record once in each such period.", "--period")]
Lyapunov = Annotated[bool, _flag("Also find the largest exponent.", "--lyapunov")]
Direction = Annotated[Text, _option("up|down|both", "Which crossings (default up).", "--direction")]

Lengths = Annotated[Text, _option("A,B,...", "The links of an arm in the plane.", "--lengths")]
Robot = Annotated[Text, _option("FILE.urdf", "A robot, in place of --lengths.", "--system")]
Link = Annotated[
    list[str] | None,
    _option("NAME", "The robot's link that is to be placed. Repeatable.", "--link"),
]
Target = Annotated[
    list[str] | None,
    _option("X,Y[,Z]", "Where to; once for each --link. More make a batch.", "--target"),
]
Method = Annotated[
    str, _option("NAME", "dls (default), pinv, svd, transpose or analytic.", "--method")
]
FirstPose = Annotated[
    list[str] | None, _option("JOINT=VALUE", "Where the search starts. Repeatable.", "--set")
]
Damping = Annotated[Text, _option("METRES", "For dls and svd (default 0.1).", "--damping")]
Rest = Annotated[
    Text, _option("Q1,Q2,...", "For pinv: a pose that spare joints are pulled to.", "--rest")
]
MaxStep = Annotated[Text, _option("SIZE", "The most that a joint moves in a step.", "--max-step")]
Closeness = Annotated[
    Text, _option("METRES", "How near is there (default 1e-12 of the arm's length).", "--tol")
]
MaxIterations = Annotated[Text, _option("N", "From one start (default 1000).", "--max-iterations")]

Walker = Annotated[
    str,
    _option("NAME|FILE", "walker (default), simplest-walker, or a system with events.", "--system"),
]
Steps = Annotated[
    Text, _option("N", "End after this many strikes; not with --transient.", "--steps")
]
MostSteps = Annotated[str, _option("N", "The most to follow (default 50).", "--steps")]
Repeat = Annotated[str, _option("N", "Steps until the gait repeats (default 1).", "--period")]

TMax = Annotated[Text, _option("SECONDS", "How long to follow each start.", "--t-max")]
Transient = Annotated[Text, _option("SECONDS", "Time to discard first.", "--transient")]
SampleDt = Annotated[Text, _option("SECONDS", "Time between samples.", "--sample-dt")]
_METHODS = "dop853 or prince9 (adaptive), or rk4, gauss or euler (fixed steps)"
Integrator = Annotated[Text, _option("NAME", f"{_METHODS}. Default dop853.", "--integrator")]
Integrators = Annotated[
    list[str] | None, _option("NAME", f"{_METHODS}. Repeatable.", "--integrator")
]
Dt = Annotated[
    Text, _option("SECONDS", "A fixed step (default 0.01). Alone, it means rk4.", "--dt")
]
Dts = Annotated[list[str] | None, _option("SECONDS", "A fixed step. Repeatable.", "--dt")]
Tol = Annotated[Text, _option("ERROR", "An adaptive method's error in one step.", "--tol")]
MaxSteps = Annotated[
    Text,
    _option("N", "Adaptive steps before giving up (default 10,000 a second).", "--max-steps"),
]
Precision = Annotated[
    Text,
    _option("NAME", "float64 (default), or float32 for a quick preview of a map.", "--precision"),
]
NoShortcuts = Annotated[
    bool, _flag("Integrate every cell: no energy bound, no mirror symmetry.", "--no-shortcuts")
]

Verify = Annotated[
    bool, _flag("Solve every cell again, far more tightly, and store which agree.", "--verify")
]

Scheduler = Annotated[
    Text,
    _option("ADDRESS", "Run a map on this dask cluster; or its scheduler file.", "--scheduler"),
]
Patience = Annotated[
    Text,
    _option("SECONDS", "How long a cluster may be without workers (default 20).", "--patience"),
]
DryRun = Annotated[
    bool, _flag("Only estimate the disk needed, and for a map the time.", "--dry-run")
]
Workers = Annotated[Text, _option("N", "Threads (default: all cores).", "--workers")]
Out = Annotated[
    Text, _option("PATH|URL", "The store (default results/COMMAND-SIZE-HASH.zarr).", "--out", "-o")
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
    Text,
    _option(
        "FILE", "A .png, .svg, .pdf or the like (default: a PNG beside the store).", "--out", "-o"
    ),
]
CropX = Annotated[Text, _option("[NAME=]LOW:HIGH", "Crop a map from side to side.", "--x")]
CropY = Annotated[Text, _option("[NAME=]LOW:HIGH", "Crop a map from bottom to top.", "--y")]
Bare = Annotated[bool, _flag("One pixel a cell, and nothing else.", "--bare")]
Cmap = Annotated[Text, _option("NAME", "A matplotlib colour map.", "--cmap")]
Clim = Annotated[Text, _option("LOW:HIGH", "The ends of the colour scale.", "--clim")]
Levels = Annotated[Text, _option("N", "Cut the colour scale into N bands.", "--levels")]
Size = Annotated[Text, _option("WxH", "In pixels, or with a unit: 6x4in, 12x8cm.", "--size")]
Dpi = Annotated[Text, _option("N", "Pixels an inch (default 200).", "--dpi")]
Title = Annotated[Text, _option("TEXT", "Replace the title; '' removes it.", "--title")]
View = Annotated[
    Text, _option("NAME", "Only one panel; trusted greys out what --verify warnings.", "--view")
]

FilmFile = Annotated[
    Text, _option("FILE", "A .gif, .mp4 or .png (default: a GIF beside the store).", "--out", "-o")
]
Scene = Annotated[
    Text,
    _option("NAME", "arms, ink, twins, phase, energy, fan, map, zoom, brass or walker.", "--scene"),
]
At = Annotated[Text, _option("SECONDS", "The moment of a still (default: the end).", "--at")]
Speed = Annotated[Text, _option("FACTOR", "Of the playback (default 1: real time).", "--speed")]
Fps = Annotated[Text, _option("N", "Frames a second (default 30; GIF: 25).", "--fps")]
Pixels = Annotated[Text, _option("WxH", "Pixels (default 1280x720; GIF: 640x360).", "--size")]
Length = Annotated[Text, _option("SECONDS", "How much of the motion to show.", "--t-max")]
Member = Annotated[Text, _option("N", "Show only this member, counted from 0.", "--member")]
To = Annotated[Text, _option("X,Y", "On a map: where to dive, or which start to show.", "--to")]
Factor = Annotated[Text, _option("N", "How far zoom magnifies (default 100).", "--factor")]

TableFile = Annotated[
    Text,
    _option("FILE", "A .csv or .tsv, or - for stdout (default: beside the store).", "--out", "-o"),
]
Rows = Annotated[
    Text, _option("DIM,DIM", "What a row stands for (default: the finest there is).", "--rows")
]
Check = Annotated[bool, _flag("Compare every chunk with its checksum.", "--check")]
LogLogFile = Annotated[
    Text, _option("FILE", "Draw the log-log figure to this file.", "--out", "-o")
]
SystemName = Annotated[
    Text, typer.Argument(metavar="[NAME|FILE]", help="Only this one.", show_default=False)
]
