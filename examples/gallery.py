"""Makes the pictures in results/gallery/, each by the command line that its README shows."""

import argparse
import re
import shlex
import tempfile
from pathlib import Path

from chaoskit.cli import app

# Name, what it shows, the run, and options for its figure.
PICTURES = [
    ("fliptime", "Time until the lower arm flips", "fliptime --grid 1024", "--dpi 150"),
    (
        "fliptime-zoom",
        "A closer look",
        "fliptime --grid 1280x720 --x theta1=1.5:3 --y theta2=2:2.8",
        "--cmap magma --dpi 150",
    ),
    ("classic-map", "The classic 48×48 map, by RK4", "fliptime --grid 48 --dt 0.02", ""),
    ("classic-twins", "The classic twins", "diverge --offset 1e-6 --offset 1e-3 --dt 0.01", ""),
    (
        "classic-euler",
        "Euler against RK4",
        "energy --set theta1=2 --set theta2=1.6 --dt 0.01 --integrator euler --integrator rk4",
        "",
    ),
    (
        "classic-lengths",
        "A short lower arm whips round faster",
        "simulate --set theta1=2.3 --set theta2=2 --x l2=0.6,1 --dt 0.01 --t-max 15",
        "",
    ),
    ("energy", "Every method's drift and cost; the classic RK4 steps", "energy", ""),
    ("ensemble", "Many twins", "diverge --ensemble 10000", ""),
    ("fan", "A fan comes apart", "simulate --fan 16 --spread 0.06 --t-max 6", ""),
    ("spectrum", "A Lyapunov spectrum converges", "lyapunov --t-max 5000", ""),
    ("lyapunov", "Where the chaos is", "lyapunov --grid 384 --classify", ""),
    (
        "chaotic-fraction",
        "Chaos against energy",
        "lyapunov --classify --x energy=-29:-5 --random 200 --grid 24",
        "",
    ),
    ("magnetic", "Which magnet wins?", "attractors --system magnetic --grid 900", "--view shaded"),
    (
        "duffing",
        "Four attractors of Duffing's oscillator",
        "attractors --system duffing --set delta=0.1 --set gamma=0.1 --set omega=1 "
        "--x x=-2:2 --y v=-1.5:1.5 --grid 900",
        "",
    ),
    (
        "escape",
        "Three ways out of a galaxy",
        "sweep --system henon-heiles --set energy=0.25 --x y=-0.6:1.2 --y y_dot=-0.72:0.72 "
        "--grid 900 --t-max 200 --tol 1e-11 --until 'up: x^2 + y^2 > 4 and y > 0' "
        "--until 'left: x^2 + y^2 > 4 and x < 0' --until 'right: x^2 + y^2 > 4'",
        "",
    ),
    ("poincare", "Islands in a chaotic sea", "poincare --set energy=-15 --random 120", ""),
    (
        "bifurcation",
        "Period doubling",
        "bifurcation --system rossler --x c=2:6.5 --grid 900 --lyapunov",
        "",
    ),
    ("lorenz", "The Lorenz attractor", "simulate --system lorenz --t-max 50", ""),
    ("gait", "A walker's limit cycle and multipliers", "gait --set gamma=0.05", ""),
    (
        "basin",
        "Where it keeps walking",
        "basin --x theta1=0.08:0.45 --y omega1=-0.55:-0.14 --grid 900",
        "",
    ),
    (
        "cascade",
        "Its road to chaos",
        "bifurcation --system walker --x gamma=0.05:0.072 --grid 900",
        "",
    ),
    ("ik", "Four ways to a target", "ik --lengths 1,0.7 --target 1.1,0.6", ""),
    (
        "ik-basins",
        "Which elbow does the pseudoinverse reach?",
        "ik --lengths 1,0.7 --target 1.1,0.6 --method pinv --grid 768",
        "--view solution",
    ),
]

# Name with its format, what it shows, the run, and the options of `animate`.
SCENES = [
    ("brass.gif", "A desk toy", "simulate --t-max 6", "--scene brass --size 512x288"),
    ("twins.gif", "Twins part", "diverge --t-max 12", "--speed 1.5 --fps 20"),
    (
        "walker.gif",
        "Down the ramp",
        "gait --set gamma=0.05",
        "--t-max 5.16 --size 480x270 --fps 20",
    ),
    ("ink.png", "Ink", "simulate --t-max 15", "--scene ink --size 960x540"),
    ("fan-10000.png", "Ten thousand", "simulate --t-max 6", "--fan 10000 --at 4.8 --size 960x540"),
]


def quicker(run: str) -> str:
    run = re.sub(r"--(grid|ensemble|random|fan) \S+", r"--\1 4", run)
    return re.sub(r"--(t-max|at) \S+", r"--\1 1", run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "results/gallery")
    parser.add_argument("--quick", action="store_true", help="tiny runs, to test this script")
    parser.add_argument("names", nargs="*", help="only these, leaving the other files as they are")
    options = parser.parse_args()

    page = ["# Gallery", "`python examples/gallery.py` makes this folder."]
    with tempfile.TemporaryDirectory() as stores:
        for name, subject, run, look in PICTURES:
            page += [f"## {subject}", f"`chaoskit {run} --plot`", f"![{subject}]({name}.png)"]
            if options.names and name not in options.names:
                continue
            store, picture = f"{stores}/{name}.zarr", str(options.out / f"{name}.png")
            words = shlex.split(quicker(run) if options.quick else run)
            app.run([*words, "--out", store], standalone_mode=False)
            words = ["--dpi", "110", *look.split(), *["--dpi", "25"] * options.quick]
            app.run(["plot", store, *words, "-o", picture], standalone_mode=False)
        for file, subject, run, look in SCENES:
            page += [f"## {subject}", f"`chaoskit {run}`, then `chaoskit animate {look} -o {file}`"]
            page += [f"![{subject}]({file})"]
            if not options.names or file in options.names:
                store = f"{stores}/{file}.zarr"
                hurry = " --size 128x72" + " --speed 50" * file.endswith("gif")
                app.run([*run.split(), "--out", store], standalone_mode=False)
                words = (quicker(look) + hurry if options.quick else look).split()
                app.run(
                    ["animate", store, *words, "-o", str(options.out / file)], standalone_mode=False
                )
    (options.out / "README.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
