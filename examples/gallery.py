"""Makes the pictures in results/gallery/, each by the command lines that its README shows."""

import argparse
import contextlib
import re
import shlex
import tempfile
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageSequence

from chaoskit.cli import app


class Picture(NamedTuple):
    name: str
    subject: str
    run: str
    show: str = "plot --dpi 130"


ROOT = Path(__file__).absolute().parents[1]
CLOSER = "fliptime --grid 2560x1440 --x theta1=1.5:3 --y theta2=2:2.8"
DEEP = (
    "fliptime --grid 200 --t-max 50 --x theta1=1.4821777343745:1.4821777343755 "
    "--y theta2=-1.2124023437505:-1.2124023437495"
)
DEEP_LOOK = "plot --view flip_time --clim 30:50 --scale linear --size 12x11cm --dpi 130"
ANGLES = "sweep --grid 1600 --t-max 3 --observe 'a: theta1' --observe 'b: theta2'"
FILM = "--size 560x315 --fps 20"

# Those in one tuple stand side by side.
SECTIONS: dict[str, list[Picture | tuple[Picture, ...]]] = {
    "Maps": [
        Picture("fliptime", "Time until the lower arm flips", "fliptime --grid 1024"),
        Picture("torus", "Where each pendulum is after 3 s", ANGLES, "plot --view a,b --dpi 150"),
        (
            Picture("float64", "A zoom of a 50 s map, in float64", DEEP, DEEP_LOOK),
            Picture("refined", "The same, refined", f"{DEEP} --refine", DEEP_LOOK),
        ),
        Picture("lyapunov", "Where the chaos is", "lyapunov --grid 384 --classify"),
        Picture(
            "duffing",
            "Four attractors of Duffing's oscillator",
            "attractors --system duffing --set delta=0.1 --set gamma=0.1 --set omega=1 "
            "--x x=-2:2 --y v=-1.5:1.5 --grid 900",
        ),
        Picture(
            "escape",
            "Three ways out of a galaxy",
            "sweep --system henon-heiles --set energy=0.25 --x y=-0.6:1.2 --y y_dot=-0.72:0.72 "
            "--grid 900 --t-max 200 --tol 1e-11 --until 'up: x^2 + y^2 > 4 and y > 0' "
            "--until 'left: x^2 + y^2 > 4 and x < 0' --until 'right: x^2 + y^2 > 4'",
        ),
        Picture(
            "shrimps",
            "Rössler's shrimps",
            "bifurcation --system rossler --x a=0.17:0.3 --y c=3.5:8.5 --grid 320",
        ),
        Picture(
            "tongues",
            "Arnold's tongues",
            "bifurcation --system examples/circle.toml --x Omega=0:1 --y K=0:2 --grid 640",
        ),
        Picture(
            "basin",
            "Where a walker keeps walking",
            "basin --x theta1=0.08:0.45 --y omega1=-0.55:-0.14 --grid 900",
        ),
    ],
    "Posters": [
        Picture(
            "poster",
            "A closer look",
            CLOSER,
            "plot --bare --size 1280x720 --cmap ember_r --scale even --colour no_flip=black",
        ),
        Picture(
            "magnetic",
            "Which magnet wins?",
            "attractors --system magnetic --x x=-2.4:2.4 --y y=-1.35:1.35 --grid 1920x1080",
            "plot --bare --size 1280x720 --view shaded --cmap '#f6bd60,#f28482,#5fa8d3'",
        ),
        Picture(
            "ik-basins",
            "Which elbow does the pseudoinverse reach?",
            "ik --lengths 1,0.7 --target 1.1,0.6 --method pinv --grid 1536",
            "plot --bare --size 768x768 --view iterations --cmap lagoon_r --scale even",
        ),
    ],
    "For a paper": [
        (
            Picture(
                "column-map",
                "A column, in grey",
                "fliptime --grid 512",
                "plot --size 8.6x7.5cm --dpi 170 --cmap gray",
            ),
            Picture("column", "A column", "simulate", "plot --size 8.6x7.5cm --dpi 170"),
        ),
        Picture(
            "twins",
            "Twins that start as little as 1e-20 apart",
            "diverge --offset 1e-5 --offset 1e-10 --offset 1e-15 --offset 1e-20 --t-max 36 "
            "--precision double-double",
        ),
        Picture("ensemble", "Many twins", "diverge --ensemble 10000"),
        Picture("energy", "Every method's drift and cost", "energy"),
        Picture("spectrum", "A Lyapunov spectrum converges", "lyapunov --t-max 5000"),
        Picture(
            "chaotic-fraction",
            "Chaos against energy",
            "lyapunov --classify --x energy=-29:-5 --random 200 --grid 24",
        ),
        Picture("poincare", "Islands in a chaotic sea", "poincare --set energy=-15 --random 120"),
        Picture(
            "bifurcation",
            "Period doubling",
            "bifurcation --system rossler --x c=2:6.5 --grid 900 --lyapunov",
        ),
        Picture(
            "hysteresis",
            "Duffing's oscillator remembers the way that it came",
            "bifurcation --system duffing --set alpha=1 --set beta=0.04 --set delta=0.1 "
            "--set gamma=1 --x omega=1:1.8 --grid 400 --t-max 100 --maxima x --carry both",
        ),
        Picture("orbits", "Periodic orbits inside chaos", "orbit --system lorenz --find 3"),
        Picture(
            "portrait",
            "The phase portrait of Duffing's oscillator, with no drive",
            "equilibria --system duffing --set gamma=0 --box x=-1.9:1.9 --box v=-1.2:1.2",
        ),
        Picture("gait", "A walker's limit cycle and multipliers", "gait --set gamma=0.05"),
        Picture(
            "cascade",
            "Its road to chaos",
            "bifurcation --system walker --x gamma=0.05:0.072 --grid 900",
        ),
        Picture("ik", "Four ways to a target", "ik --lengths 1,0.7 --target 1.1,0.6"),
    ],
    "For a lecture": [
        Picture(
            "vary",
            "The map as the lower bob grows heavier",
            "fliptime --grid 300",
            "animate --vary m2=0.2:5:log --frames 24 --size 560x315 --fps 8",
        ),
        Picture(
            "cells",
            "What a cell means",
            "fliptime --grid 512",
            f"animate --scene cells --t-max 6 {FILM}",
        ),
        Picture(
            "section",
            "A Poincaré section fills in",
            "poincare --set energy=-15 --random 60 --t-max 300",
            f"animate --scene section --t-max 16 --speed 2 {FILM}",
        ),
        Picture(
            "cloud",
            "A cloud of starts is stretched and folded",
            "simulate --system duffing --t-max 40",
            f"animate --scene cloud --speed 6 {FILM}",
        ),
        Picture(
            "orbit",
            "A neighbour leaves a periodic orbit",
            "orbit --mode 2 --set energy=-8",
            f"animate --scene orbit --speed 1.5 {FILM}",
        ),
        Picture("twins-part", "Twins part", "diverge --t-max 12", f"animate --speed 2 {FILM}"),
        Picture("brass", "A desk toy", "simulate --t-max 5", f"animate --scene brass {FILM}"),
        Picture("walker", "Down the ramp", "gait --set gamma=0.05", f"animate --t-max 5.16 {FILM}"),
        Picture(
            "fan",
            "Ten thousand",
            "simulate --t-max 6",
            "animate --fan 10000 --at 4.8 --size 960x540 --bare",
        ),
    ],
}


def file_of(picture: Picture) -> str:
    is_a_film = picture.show.startswith("animate") and "--at" not in picture.show
    return f"{picture.name}.{'gif' if is_a_film else 'png'}"


def commands(picture: Picture) -> list[str]:
    return [picture.run, f"{picture.show} -o {file_of(picture)}"]


def quicker(line: str) -> str:
    line = re.sub(r"--(grid|ensemble|random|fan|frames) \S+", r"--\1 4", line)
    line = re.sub(r"--(t-max|at) \S+", r"--\1 1", line.replace("--t-max 300", "--t-max=20"))
    line = re.sub(r"--dpi \d+", "--dpi 40", re.sub(r"--size \d+x\d+ ", "--size 128x72 ", line))
    return line + " --speed 50" * (line.endswith("gif") and "--frames" not in line)


def make(picture: Picture, folder: Path, is_quick: bool) -> None:
    """It is kept as WebP, which takes a fraction of the room."""
    for line in commands(picture):
        words = shlex.split(quicker(line) if is_quick else line)
        words = [str(ROOT / word) if word.startswith("examples/") else word for word in words]
        app.run(words, standalone_mode=False)
    with Image.open(file_of(picture)) as image:
        frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(image)]
    film = {"append_images": frames[1:], "duration": [x.info.get("duration", 0) for x in frames]}
    options = {"save_all": True, "quality": 70, **film} if frames[1:] else {"quality": 88}
    frames[0].save(folder / f"{picture.name}.webp", **options)


def shown(row: tuple[Picture, ...]) -> list[str]:
    lines = (f"chaoskit {line}" for picture in row for line in commands(picture))
    images = [f"![{picture.subject}]({picture.name}.webp)" for picture in row]
    if len(row) > 1:
        table = [[picture.subject for picture in row], ["---"] * len(row), images]
        images = ["\n".join(f"| {' | '.join(cells)} |" for cells in table)]
    return [f"### {row[0].subject}", *images, "\n".join(["```sh", *lines, "```"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "results/gallery")
    parser.add_argument("--quick", action="store_true", help="tiny runs, to test this script")
    parser.add_argument("--work", help="a folder that keeps the stores, for the next time")
    parser.add_argument("names", nargs="*", help="only these, leaving the other files as they are")
    options = parser.parse_args()
    (folder := options.out.absolute()).mkdir(parents=True, exist_ok=True)

    page = ["# Gallery", "`python examples/gallery.py` makes these pictures."]
    with tempfile.TemporaryDirectory() as spare, contextlib.chdir(options.work or spare):
        for heading, rows in SECTIONS.items():
            page.append(f"## {heading}")
            for row in ((row,) if isinstance(row, Picture) else row for row in rows):
                page += shown(row)
                for picture in row:
                    if not options.names or picture.name in options.names:
                        make(picture, folder, options.quick)
    (folder / "README.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
