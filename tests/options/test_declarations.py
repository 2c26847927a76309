"""Flags, keywords, help and settings all come from one declaration of each option."""

import doctest
import inspect
import re
import shlex
import types
import typing
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

import pytest
from helpers import ROOT, python, warnings_allowed
from matplotlib.colors import Colormap

import chaoskit
from chaoskit.cli import actions
from chaoskit.cli.commands import ARGUMENTS, GivenAnimate, GivenStoredPlot
from chaoskit.engine.devices import Device
from chaoskit.kernels.precision import Precision
from chaoskit.kinds import KINDS
from chaoskit.model import System
from chaoskit.options.declaration import flag_of, options_of, those_in
from chaoskit.options.given import Given, GivenDevice
from chaoskit.options.shared import RunOptions
from chaoskit.systems import SystemLike

COMMANDS = [name for name, kind in KINDS.items() if kind.plan]

TABLE = "--starts starts.csv"
FILMED = f"{ROOT / 'examples/filmed.csv'} --system compound"
FIXED, ADAPTIVE = "--integrator rk4 --dt 0.02", "--tol 1e-8 --max-steps 9000 --max-dt 2"
PLANE = "--x theta1=0:1 --y energy=20:30 --grid 3x2 --solve omega2"
MAPS = [f"{PLANE} {FIXED} --t-max 0.2", f"--random 2 --seed 4 {ADAPTIVE} --t-max 0.2"]
MAPS += [f"{TABLE} --system compound --set m2=2 --t-max 0.2", "--y m2=1,2 --t-max 0.2"]
MAPS += ["--random 2 --box theta1=0:1 --box omega2=-1:1 --t-max 0.2"]
LINE = "--system compound --x m2=1:2 --grid 2 --set energy=30 --solve omega2 --t-max 0.2"
LINES = {
    "fliptime": [
        *MAPS,
        "--grid 2 --arm any --verify --precision float32 --no-shortcuts --t-max 1",
        "--grid 2 --refine --t-max 1",
    ],
    "sweep": [
        *(f"{line} --observe maximum(p1)" for line in MAPS),
        "--grid 2 --until tip_y>1 --observe top:maximum(tip_y) --transient 1 --t-max 2",
        "--grid 2 --observe maximum(p1) --backward --precision float32 --t-max 1",
        "--grid 2 --verify --refine --t-max 1",
    ],
    "attractors": [
        *(f"--set damping=2 {line.replace('--t-max 0.2', '--t-max 200')}" for line in MAPS),
        "--set damping=2 --grid 2 --verify --refine",
    ],
    "diverge": [
        f"{PLANE} --t-max 0.2 --precision float64 --verify --refine",
        f"{LINE} {FIXED} --offset 1e-3 --offset 1e-4 --perturb omega1 --threshold 1",
        f"--tip 1,1 --elbow up --ensemble 2 --spread 0.1 --seed 3 --sample-dt 1 {ADAPTIVE}",
    ],
    "energy": [
        *MAPS,
        "--grid 2 --no-shortcuts --t-max 1 --verify --refine",
        "--t-max 1 --sample-dt 0.5 --tol 1e-6 --max-dt 1",
    ],
    "lyapunov": [
        *MAPS,
        "--grid 2 --count 1 --transient 0 --precision float64 --classify --classify-time 1",
        "--grid 2 --count 2 --transient 1 --precision float32 --no-shortcuts --t-max 1",
        "--t-max 1 --sample-dt 0.5",
        "--t-max 1 --covariant",
        "--grid 2 --t-max 1 --verify --refine",
        "--grid 2 --t-max 1 --backward --indicator fli --indicator gali2 --vectors 1,0,2,0",
    ],
    "simulate": [
        *MAPS,
        "--tip 1,1 --elbow left --fan 2 --spread 1 --perturb theta2 --transient 1",
        "--system walker --steps 1 --sample-dt 0.5",
        "--backward --t-max 1 --precision double-double",
    ],
    "poincare": [
        *MAPS,
        "--period 1 --t-max 3 --backward",
        "--section p1=0 --direction down --transient 1",
    ],
    "bifurcation": [
        f"{LINE} {FIXED} --section theta1=0 --direction both --transient 0",
        f"{LINE} {ADAPTIVE} --maxima theta2 --lyapunov --transient 1",
        f"{LINE} --period 0.1 --transient 1",
        "--system walker --x gamma=0.01,0.02 --t-max 5 --transient 0 --carry both",
        "--system logistic --x r=2,3.2 --y x=0.1,0.2 --verify",
        "--system logistic --x r=2,3.2 --y x=0.1,0.2 --refine --period 3 --transient 10",
    ],
    "equilibria": [
        "--system logistic --set r=2 --box x=-1:1",
        "--system logistic --x r=2:4 --grid 4",
        "--system henon --x a=0:1 --y b=0.1,0.2 --grid 2x2 --verify --refine",
    ],
    "orbit": [
        "--system logistic --x r=2.8:3.1 --grid 4 --period 1 --doublings 1",
        "--system henon --find 2",
        f"--mode 1 --set energy=-29 {FIXED}",
        f"--set theta1=0.1 --set theta2=0.14 --set energy=-29 --solve omega2 {ADAPTIVE}",
    ],
    "fit": [
        f"{FILMED} --free l1=0.1:1 --free l2 --set m2=0.6 {ADAPTIVE} --transient 1 --t-max 1",
        f"{FILMED} --free g {FIXED} --measured theta2:c3*pi/180 --sample-dt 0.02 --t-max 1 "
        "--set l1=0.3 --set l2=0.22 --set m2=0.6",
    ],
    "ik": [
        "--lengths 1,1 --target 1,1 --x q1=0:1 --y q2=1:2 --grid 2 --damping 0.2 --tol 1e-6",
        "--lengths 1,1,1 --target 1,1 --method pinv --rest 0,1,1 --set q2=1 --max-step 1",
        f"--system {ROOT / 'examples/acrobot.urdf'} --link tip --target 1,0,0.5",
        "--lengths 1,1 --target 1,1 --grid 2 --verify --refine",
        "--lengths 1,1 --target 1,1 --target 0,1 --max-iterations 50",
    ],
    "gait": [
        f"--system simplest-walker --x gamma=0.009:0.01 --grid 2 --period 1 {FIXED}",
        f"--set theta1=0.18 --set omega1=-0.25 {ADAPTIVE}",
    ],
    "basin": [
        "--grid 4 --steps 2 --set energy=1.6 --verify --refine",
        f"--x theta1=0.1:0.2 --y energy=1.5:1.6 --grid 2 --solve omega2 --steps 2 {FIXED}",
        f"--system walker {TABLE} --t-max 5 {ADAPTIVE}",
    ],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_those_lines_use_every_option(command):
    own = options_of(KINDS[command].options).keys() - options_of(RunOptions).keys()
    own -= {"extend"}  # which leaves no trace in the settings, as test_extend.py shows
    own -= set(ARGUMENTS)
    assert {flag_of(name) for name in own} <= set(" ".join(LINES[command]).split())


def derived_from(cls):
    return {each for own in cls.__subclasses__() for each in (own, *derived_from(own))}


def test_each_given_class_has_the_options_of_its_group_and_no_other():
    for given in derived_from(Given):
        options, names = options_of(given.group), {field.name for field in fields(given)}
        is_for_a_plan = issubclass(given, GivenDevice)
        assert names - options.keys() <= ({"device"} if is_for_a_plan else set()), given
        assert options.keys() - names <= (options_of(RunOptions).keys() if is_for_a_plan else set())


def is_of_type(value, hint):
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(is_of_type(value, part) for part in parts)
    if hint is typing.Any or not isinstance(value, origin or hint):
        return hint is typing.Any
    if origin is tuple:
        return len(value) == len(parts) and all(map(is_of_type, value, parts))
    items = value.values() if isinstance(value, Mapping) else value
    return not parts or all(is_of_type(item, parts[-1]) for item in items)


PICTURES = "--cmap ember --colour no_flip=red --scale log --clim 1:2 --bare --size 9x9 --view a"
TYPED = [(KINDS[name].given, f"{name} {line}") for name in LINES for line in LINES[name]]
TYPED += [
    (GivenStoredPlot, f"plot {PICTURES} --bits 8 --levels 3 --dpi 9 --font-size 9 --title a"),
    (GivenAnimate, f"animate {PICTURES} --frames 2 --mark 1,2 --at 1 --speed 1 --fps 1 --t-max 1"),
    (GivenAnimate, "animate --member 0 --fan 2 --to 1,2 --factor 2 --device cpu --vary g=1:2"),
]


@pytest.mark.parametrize(("given", "line"), TYPED, ids=[line for _, line in TYPED])
def test_checked_values_are_of_the_types_that_mypy_is_told(cli, monkeypatch, given, line):
    typed = {}
    monkeypatch.setattr(actions, "perform", lambda _, options: typed.update(options))
    assert cli(line).code == 0
    checked = given.read(those_in(given.group, typed), "test")
    heavy = {each.__name__: each for each in (System, Precision, Colormap)}
    hints = typing.get_type_hints(given, None, heavy | {"Device": Device, "SystemLike": SystemLike})
    for field in fields(given):
        assert is_of_type(getattr(checked, field.name), hints[field.name]), field.name


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize("line", [f"{name} {each}" for name in LINES for each in LINES[name]])
def test_the_settings_and_the_command_make_the_same_run_again(cli, line):
    Path("starts.csv").write_text("theta1\n0.18\n0.2\n")
    store = cli(f"{line} --json").json["store"]
    command = re.search(r"(?m)^command +chaoskit (.*)", cli("info").out)[1]
    assert cli("", *shlex.split(command), "--json").json["store"] == store

    ds = chaoskit.open(store)
    tables = ds.attrs["settings"].keys() & {"starts", "data"}
    settings = ds.attrs["settings"] | dict.fromkeys(tables, store)
    again = getattr(chaoskit, ds.attrs["kind"])(**settings)
    assert again.assign_attrs(store=store).identical(ds)


@pytest.mark.parametrize("name", [*COMMANDS, "plot", "animate"])
def test_the_signature_the_docstring_and_the_help_list_the_same_options(cli, name):
    function = getattr(chaoskit, name)
    (group,) = typing.get_args(function.__annotations__["options"])
    assert name not in KINDS or group is KINDS[name].options
    flags = set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", cli(f"{name} --help").out))
    for keyword, option in options_of(group).items():
        assert inspect.signature(function).parameters[keyword].default == option.default
        assert f"\n    {keyword}: " in function.__doc__
        is_for_maps = keyword in ("scheduler", "patience")
        assert (
            flag_of(keyword) in flags or option.python_only or is_for_maps or keyword in ARGUMENTS
        )


@pytest.mark.parametrize("name", [*COMMANDS, "fractal"])
def test_a_docstring_names_a_paper(name):
    assert re.search(
        r'"[^"]+",? \(?(19|20)\d\d\)', " ".join(getattr(chaoskit, name).__doc__.split())
    )


WRONG_PLAN = """\
from dataclasses import replace
from chaoskit.analyses.fliptime.options import GivenFlipTime
def plan(given: GivenFlipTime) -> None:
    given.tmax
    given.transient
    len(given.t_max or 1)
    replace(given, t_max="1")
    replace(given, tmax=1)
"""


@pytest.mark.slow
def test_a_type_checker_takes_the_manuals_calls_and_objects_to_wrong_ones():
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    texts = (page.read_text("utf-8") for page in pages)
    blocks = [block for text in texts for block in re.findall(r"(?s)```python\n(.*?)```", text)]
    for name in chaoskit.__all__:
        examples = doctest.DocTestParser().get_examples(getattr(chaoskit, name).__doc__ or "")
        blocks.append("import chaoskit\n" + "".join(example.source for example in examples))
    for i, block in enumerate(blocks):
        Path(f"right{i}.py").write_text(block, "utf-8")
    wrong = ["fliptime(gird=3)", "fliptiem()", "lyapunov(t_max=[1])", "gait(y='l=1:2')"]
    wrong += ["plot(chaoskit.fliptime(), bare='yes')"]
    Path("wrong.py").write_text("\n".join(["import chaoskit", *(f"chaoskit.{x}" for x in wrong)]))
    Path("wrong_plan.py").write_text(WRONG_PLAN)

    skipped = "import-not-found", "name-defined"  # an example may leave some things to its reader
    report = python("-m", "mypy", *(f"--disable-error-code={code}" for code in skipped), ".").stdout
    errors = re.findall(r"(?m)^(\S+:\d+): error", report)
    expected = [f"wrong.py:{line}" for line in range(2, 2 + len(wrong))]
    expected += [f"wrong_plan.py:{line}" for line in range(4, 9)]
    assert sorted(errors) == expected, report
