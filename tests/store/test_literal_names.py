"""Users' names stay text, wherever they are shown."""

import io
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import pytest
from drawn import RUNS, result
from helpers import ROOT, warnings_allowed

import chaoskit

pytestmark = pytest.mark.slow

NAME = r"cost $5 to $x^ \frac{ 100%s {0} \$ [bold]"


def lettering(figure):
    """All that it shows, without the spaces, at which lines are wrapped."""
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file := io.BytesIO(), format="svg")
    texts = ElementTree.fromstring(file.getvalue()).iterfind(".//{*}text")
    return "".join("".join(part for text in texts for part in text.itertext()).split())


@pytest.mark.parametrize(
    "run",
    [run for run in RUNS if run != "fractal" and not run.endswith((" line", " members"))],
)
def test_a_systems_name_is_drawn_as_it_is_typed(run, rough_figures):
    ds = result(run)
    ds = ds.assign_attrs(system=ds.attrs["system"] | {"name": NAME})
    assert NAME.replace(" ", "") in lettering(chaoskit.plot(ds))


def test_a_title_that_is_asked_for_may_hold_tex(rough_figures):
    assert "α" in lettering(chaoskit.plot(result("reach"), title=r"$\alpha$"))


@warnings_allowed
def test_a_joints_name_keeps_its_place_in_a_legend(rough_figures):
    text = (ROOT / "examples/acrobot.urdf").read_text("utf-8")
    Path("r.urdf").write_text(text.replace('"elbow"', '"_Elbow"'), "utf-8")
    figure = chaoskit.plot(chaoskit.simulate(system="r.urdf", t_max=1), view="series")
    assert "_Elbow" in [text.get_text().strip() for text in figure.axes[0].get_legend().texts]


def test_the_terminal_shows_a_name_as_it_is_typed(cli):
    Path("s.toml").write_text(f"name = '{NAME}'\n[equations]\nx = '-x'\n[start]\nx = 1\n")
    assert NAME in cli("systems s.toml").out
