"""A run that leaves an option out gets what `--help` and the Python docstring say."""

import re

import pytest
from helpers import warnings_allowed

import chaoskit
from chaoskit.cells.planning import plan
from chaoskit.kernels.precision import DOUBLE_DOUBLE
from chaoskit.kinds import KINDS
from chaoskit.options.declaration import flag_of, options_of

ARM = {"lengths": "1,1", "target": "1,1"}
LOGISTIC = {"system": "logistic", "x": "r=3:4"}

RUNS = [
    # The command, what it is asked, the help's name for that form, and what it leaves out.
    ("fliptime", {}, "", "grid t_max tol integrator"),
    ("fliptime", {"integrator": "rk4"}, "", "dt"),
    ("fliptime", {"random": 2, "x": "m2=1:2"}, "with --random", "grid seed"),
    ("fliptime", {"precision": "double-double"}, "in double-double", "integrator"),
    ("sweep", {}, "", "grid t_max tol"),
    ("sweep", LOGISTIC, "", "t_max"),
    ("attractors", {"system": "magnetic"}, "", "grid tol"),
    ("diverge", {"x": "m2=1:2"}, "", "grid t_max tol sample_dt offset threshold"),
    ("diverge", LOGISTIC, "", "t_max"),
    ("diverge", {"ensemble": 2}, "with --ensemble", "t_max tol spread seed"),
    ("diverge", {"y": "m2=1:2"}, "in a map", "grid t_max tol offset"),
    ("energy", {}, "", "t_max tol sample_dt"),
    ("energy", {"x": "m2=1:2"}, "in a map", "grid t_max tol integrator"),
    ("energy", {"x": "m2=1:2", "integrator": "rk4"}, "in a map", "dt"),
    ("lyapunov", {}, "", "t_max tol"),
    ("lyapunov", {"system": "henon"}, "", "t_max"),
    ("lyapunov", {"system": "lorenz", "x": "x=1:2"}, "in a map of starts", "grid t_max tol"),
    ("lyapunov", {"x": "theta1=1:2"}, "in a map of a pendulum's starts", "tol"),
    ("lyapunov", {"system": "henon", "x": "x=0:1"}, "in a map of starts", "t_max"),
    ("simulate", {"x": "m2=1:2"}, "", "grid t_max tol sample_dt"),
    ("simulate", {"fan": 2}, "", "spread"),
    ("simulate", LOGISTIC, "", "t_max"),
    ("poincare", {"x": "m2=1:2"}, "", "grid t_max tol direction"),
    ("poincare", LOGISTIC, "", "t_max"),
    ("bifurcation", {"x": "m2=1:2"}, "", "grid t_max tol transient"),
    ("bifurcation", LOGISTIC, "", "t_max"),
    ("bifurcation", LOGISTIC | {"y": "x=0:1"}, "with --y", "grid t_max"),
    ("equilibria", {"x": "m2=1:2"}, "", "grid"),
    ("orbit", {"x": "m2=1:2"}, "", "grid tol max_steps"),
    ("ik", ARM | {"x": "q1=0:1"}, "", "grid method damping max_iterations"),
    ("gait", {"x": "gamma=0.01:0.02"}, "", "grid tol period system"),
    ("basin", {"x": "theta1=0:1", "y": "omega1=-1:0"}, "", "grid tol steps system"),
]


def stated(cli, command, name):
    """The default in an option's own paragraph of the help."""
    paragraphs = re.split(r"\n  (?=-)", cli(f"{command} --help").out)
    (own,) = (text for text in paragraphs if text.startswith(f"{flag_of(name)} "))
    return re.search(r"Default: (.*?)\.( |$)", re.sub(r"(?<=\w-) ", "", " ".join(own.split())))[1]


def in_form(default, form, is_discrete):
    """The value that such a text gives for one form of run."""
    usual, *others = default.split("; ")
    text = dict(other.split(", ", 1) for other in others).get(form, usual)
    iterations = re.search(r"(\d+) iterations", text)
    return iterations[1] if is_discrete and iterations else text.split()[0]


@warnings_allowed
@pytest.mark.parametrize(("command", "asked", "form", "names"), RUNS)
def test_a_run_is_the_same_with_the_helps_defaults_spelt_out(cli, command, asked, form, names):
    bare = plan(command, **asked)
    is_discrete = bare.starts.system.is_discrete
    spelt = {name: in_form(stated(cli, command, name), form, is_discrete) for name in names.split()}
    assert plan(command, **asked, **spelt).run == bare.run


@pytest.mark.parametrize("command", [name for name, kind in KINDS.items() if kind.plan])
def test_the_docstring_gives_the_helps_defaults(cli, command):
    docstring = " ".join(getattr(chaoskit, command).__doc__.split())
    for name in options_of(KINDS[command].options).keys() & {"grid", "t_max", "tol"}:
        default = re.sub(r"--(\w+)", r"`\1`", stated(cli, command, name))
        assert re.search(rf" {name}: [^`]*?Default: {re.escape(default)}\.", docstring), name


def test_the_help_gives_the_tolerance_of_double_double(cli):
    text = " ".join(cli("simulate --help").out.split())
    assert float(re.search(r"default --tol (\S+)\)", text)[1]) == DOUBLE_DOUBLE.usual_tol
