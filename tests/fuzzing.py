"""Seeded random command lines, made from the declared options. They write only in the folder."""

import math
import random
import shutil
from pathlib import Path

from helpers import ROOT

from chaoskit.cli.commands import ARGUMENTS, READERS
from chaoskit.engine.methods import METHODS
from chaoskit.films.animate import SCENES
from chaoskit.kinds import KINDS
from chaoskit.options.declaration import flag_of, options_of
from chaoskit.starts.sources import find_system
from chaoskit.systems import BUILT_IN

_TRIES = 4
NEVER = {"scheduler", "overwrite"}
"""No address is ever made up, and every run overwrites."""

EXTREMES = "0 -1 1 0.5 1e-9 1e-30 1e-300 5e-324 1e4 1e9 1e12 1e19 1e30 1e160 1.7e308 -1.7e308"
NONSENSE = ["", " ", "nan", "-inf", "x", "=", "1:", "1,", "1x", "$^$", "π", "²", "{0}%s", "9" * 400]

# Each is a choice of words, in which #, @ and & stand for a number, a variable and a state.
USUAL = {
    "set": "@=# @=# energy=#",
    "x y": "@=#:3 @=0.1:# @=0.01:#:log @=#,# @=# energy=-9:# #:#",
    "free": "@ @ @=0.1:# @=#:3",
    "measured": "&:c2 &:c2*# t:c1 tip_x:c2",
    "solve perturb maxima": "&",
    "box": "&=#:3 &=-1:#",
    "observe": "& a:maximum(&) mean(@*&) b:integral(abs(&)) crossings(&-#) minimum(energy) p1",
    "until": "&># a:abs(&)<# t># energy<#",
    "indicator": "ftle fli megno gali2 gali3 descriptor",
    "vectors": "1 1,0 1,#,0,0",
    "extend": "old.zarr",
    "labels": "status outcome value1",
    "section": "&=# p1=#",
    "direction": "up down both",
    "carry": "up down both",
    "elbow": "up down left right",
    "integrator": " ".join(METHODS),
    "precision": "float32 float64 double-double",
    "method": "dls pinv svd transpose analytic",
    "starts": "starts.csv",
    "grid": "1 2 3 4 9 33 3x2 1x4",
    "arm": "1 2 any",
    "link": "hand link2 lower upper",
    "tip to target rest": "#,# #,# #,#,#",
    "lengths": "1,# 1,1,#",
    "random ensemble fan count steps seed member levels workers period mode find": "1 2 3 5",
    "max_steps max_iterations": "1 3 100",
    "tol offset": "1e-3 1e-8 1e-13",
    "dt max_dt sample_dt": "0.01 0.07 0.3",
    "t_max transient classify_time at": "0.01 0.3 1 2",
    "scene": " ".join(SCENES),
    "cmap": "magma tab10 gray ember red,blue",
    "colour": "background=black no_flip=red 1=gold",
    "scale": "log linear even",
    "bits": "8 16",
    "font_size": "6 14",
    "frames": "2 3",
    "mark": "#,#",
    "vary": "@=#:# @=0.1:#:log t_max=0.1:0.5",
    "clim": "#:# 0.1:#",
    "size": "160x100 100x300 120 200x150 #x#in",
    "dpi fps factor": "20 40",
    "title": "a $x^2$ $",
    "view": "trusted angles energy phase path separation history verdict survival shares shaded "
    "refinement status flip_arm exponent value1,value2",
    "rows": "time member index offset theta1 time,member crossing",
}
WORDS = {name: words.split() for names, words in USUAL.items() for name in names.split()}

NEEDED = {
    "fliptime": "grid t_max",
    "bifurcation": "x grid t_max transient",
    "basin": "grid steps",
    "ik": "lengths target",
    "gait": "",
    "equilibria": "",
    "fit": "free",
    "orbit": "",
    "sweep": "t_max observe until",
    "animate": "size t_max",
}
"""To be valid and quick. Any other command that computes gets a `t_max`."""

FILES = {"plot": "png pdf svg jpg", "animate": "gif gif png", "export": "csv tsv", "fractal": "png"}
_READS = ["plot", "animate", "plot", "animate", "info", *FILES]
FORMS = """?+? ?-? ?*? ?/? -? ?^2 ?^? sin(?) cos(?) tan(?) exp(?) log(?) sqrt(?) abs(?) sign(?)
    floor(?) mod(?,?) min(?,?) atan2(?,?) tanh(?) asin(?) where(?<?,?,?) (?>?)""".split()  # noqa: SIM905


class Fuzzer(random.Random):
    def lines(self):
        """Runs until one leaves a store, and then some commands that read it."""
        if Path("a.zarr").exists():
            shutil.rmtree("old.zarr", ignore_errors=True)
            Path("a.zarr").rename("old.zarr")
        command = self.choice([name for name, kind in KINDS.items() if kind.plan])
        system = self.system(command)
        needed = NEEDED.get(command, "t_max").split()
        if command == "ik":
            needed, system = (needed[1:], system) if "urdf" in system else (needed, None)
        run = [command, *([f"--system={system}"] if system else []), "--out=a.zarr"]
        if command == "fit":
            run.append("record.csv")
        for _ in range(_TRIES):
            if not Path("a.zarr").exists():
                yield [*run, *self.flags(options_of(KINDS[command].options), needed)]
        for reader in self.choices(_READS, k=4) if Path("a.zarr").exists() else ():
            flags = self.flags(options_of(READERS[reader]), NEEDED.get(reader, "").split())
            kinds = FILES.get(reader, "").split()
            out = [f"--out=a.{self.choice(kinds)}"] if kinds else []
            yield [reader, self.usually("a.zarr", [".", "a.toml", "b.zarr"]), *flags, *out]

    def flags(self, options, needed):
        free = [n for n, option in options.items() if not option.python_only]
        free = [n for n in free if n not in {*NEVER, *ARGUMENTS, "out", "system"}]
        names = [*needed, *self.choices(free, k=self.choice([0, 1, 1, 2, 2, 4]))]
        return [flag_of(n) + (f"={self.value(n)}" if options[n].metavar else "") for n in names]

    def usually(self, usual, others, rarity=0.05):
        return self.choice(others) if self.random() < rarity else usual

    def number(self):
        return self.usually(self.choice(["0.1", "0.5", "1", "2", "-1"]), EXTREMES.split(), 0.15)

    def value(self, name):
        word = self.usually(self.choice(WORDS.get(name, ["#"])), EXTREMES.split(), 0.07)
        fill = {"#": self.number, "@": lambda: self.choice(self.variables)}
        fill["&"] = lambda: self.choice(self.states)
        return self.usually("".join(fill[c]() if c in fill else c for c in word), NONSENSE, 0.015)

    def system(self, command):
        """Its name, after writing the files that a command line may ask for."""
        Path("a.toml").write_text(self.definition())
        shutil.copy(ROOT / "examples" / "acrobot.urdf", "a.urdf")
        shutil.copy(ROOT / "examples" / "ball.toml", "ball.toml")
        apt = ["walker", "simplest-walker", "ball.toml"] if command in ("gait", "basin") else []
        name = self.choice(
            self.choice([apt or ["double"], ["a.toml"], [*BUILT_IN, "a.urdf", "ball.toml"]])
        )
        if name == "a.toml":
            self.states, self.variables = ["x"], ["x", "k"]
        else:
            system = find_system(name)
            self.states, self.variables = list(system.states), list(system.defaults)
        record = [f"{row},{math.sin(row / 3):.2f}" for row in range(14)]
        Path("record.csv").write_text("\n".join([f"t,{self.states[0]}", *record]))
        rows = [f"{self.number()},{self.value('')}" for _ in range(self.randrange(4))]
        Path("starts.csv").write_text("\n".join([",".join(self.sample(self.variables, 2)), *rows]))
        return name

    def definition(self):
        is_lagrangian = self.random() < 0.4
        rate = "x_dot" if is_lagrangian else "v"

        def formula(depth=2):
            if not depth or self.random() < 0.3:
                return self.choice(["x", "x", rate, "k", self.usually(self.number(), ["t"], 0.3)])
            return "".join(f"({formula(depth - 1)})" if c == "?" else c for c in self.choice(FORMS))

        lines = [f"parameters.k = {self.number()}", f"start.x = {self.number()}"]
        lines += self.usually([], [['angles = ["x"]']], 0.3)
        if is_lagrangian:
            lines += [f'lagrangian = "{self.usually("1", [formula()], 0.3)}*x_dot^2 + {formula()}"']
        else:
            lines += self.usually([], [[f'energy = "{formula()}"']], 0.3)
            table = self.usually("equations", ["next"], 0.25)
            lines += [f"start.v = {self.number()}", f'{table}.v = "{formula()} - sin(x)"']
            lines += [f'{table}.x = "{self.usually("v", [formula()], 0.3)}"']
        for _ in range(self.choice([0, 0, 1, 2])):
            ending = self.usually(f'reset.{rate} = "{formula(1)}"', ["stop = true"], 0.3)
            guard = self.usually("x - ", [""], 0.3) + formula(1)
            lines += ["[[events]]", f'guard = "{guard}"', ending]
            lines += self.usually([], [[f'when = "{formula(1)} > 0"'], ['direction = "both"']], 0.4)
        return "\n".join(lines)
