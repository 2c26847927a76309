"""Each cell of a map has the colour that its legend or its scale gives to the cell's value."""

import matplotlib as mpl
import numpy as np
import pytest
from drawn import RUNS, colour_bars, dots, legend, panels, points, result, same, shown
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize

import chaoskit

pytestmark = pytest.mark.slow

EVENT, HORIZON, CANNOT_FLIP = 1, 2, 3

# For each kind: the variable on its scale, the kind of scale, and limits that clip some cells.
SCALES = {
    "fliptime": ("flip_time", LogNorm, (1, 6)),
    "energy": ("max_energy_error", LogNorm, (3e-10, 1e-8)),
    "lyapunov": ("exponent", Normalize, (0.2, 1.5)),
    "ik": ("iterations", LogNorm, (5, 11)),
    "basin": ("steps", LogNorm, (1, 4)),
}


def names(*forms):
    return [name for name in RUNS if name.endswith(forms)]


def categories(ds, view):
    """The cells that each entry of the legend stands for. A later one covers an earlier."""
    if view in ("flip_time", "trusted"):
        flips = {"no flip in 10 s": ds.status == HORIZON, "cannot flip": ds.status == CANNOT_FLIP}
        return flips | ({"not trusted": ~ds.trusted} if view == "trusted" else {})
    if view == "verdict":
        words = ["regular", "chaotic", "not yet converged"]
        return {word: ds.verdict == code for code, word in enumerate(words, 1)}
    if view in ("solution", "iterations"):
        found = {f"solution {n}": ds.solution == n for n in (1, 2)} if view == "solution" else {}
        return found | {"not reached": ds.status == HORIZON}
    if view == "steps":
        return {"no step": ds.steps == 0, "still walking after 8": ds.status == HORIZON}
    return {}


def expected_colours(ds, view, ax, cmap, limits):
    variable, norm, _ = SCALES[ds.attrs["kind"]]
    places = np.ma.filled(norm(*limits)(ds[variable].clip(*limits).values), np.nan)
    colours = cmap(places)[..., :3]
    patches = ax.get_legend().get_patches() if ax.get_legend() else []  # none without classes
    swatches = dict(zip(legend(ax), patches, strict=True))
    assert len({swatch.get_facecolor() for swatch in swatches.values()}) == len(swatches)
    for label, cells in categories(ds, view).items():
        assert (label in swatches) == cells.any()
        if label in swatches:
            colours[cells.values] = swatches[label].get_facecolor()[:3]
    if view == "solution":  # darker, the longer it took
        reached = ds.status.values == EVENT
        colours[reached] *= 1 - 0.7 * places[reached, None]
    return colours


def drawn_colours(ds, ax):
    """The rendered pixel at each cell's coordinates, or the colour of each member's dot."""
    dims = ds.status.dims
    if dims == ("member",):
        (members,) = dots(ax)
        return members.get_facecolors()[:, :3]
    if len(dims) == 2:
        x, y = ax.transData.transform(points(*np.meshgrid(ds[dims[1]], ds[dims[0]]))).T
    else:  # the band along the top
        x, y = ax.get_xaxis_transform().transform(points(ds[dims[0]], 0.97)).T
    picture = np.asarray(ax.figure.canvas.buffer_rgba())
    return picture[-1 - y.astype(int), x.astype(int), :3].reshape(*ds.status.shape, 3) / 255


def assert_colours(ds, figure, cmap, limits):
    figure.canvas.draw()
    for view, ax in panels(figure).items():
        expected = expected_colours(ds, view, ax, cmap, limits)
        assert len(np.unique(expected.reshape(-1, 3), axis=0)) > 1
        assert drawn_colours(ds, ax) == pytest.approx(expected, abs=1.5 / 255), view


@pytest.mark.parametrize("name", names("map", "line", "members"))
def test_each_cell_has_the_colour_of_its_value_on_a_given_scale(name):
    ds = result(name)
    *_, limits = SCALES[ds.attrs["kind"]]
    figure = chaoskit.plot(ds, cmap="cividis", clim=limits, dpi=80)
    assert_colours(ds, figure, mpl.colormaps["cividis"], limits)


@pytest.mark.parametrize("name", names("map", "members"))
def test_by_default_the_colour_bar_is_the_key_to_the_cells(name):
    ds = result(name)
    variable, norm, _ = SCALES[ds.attrs["kind"]]
    figure = chaoskit.plot(ds, dpi=80)
    assert colour_bars(figure)
    for bar in colour_bars(figure):
        (gradient,) = (each for each in shown(bar.collections) if isinstance(each, QuadMesh))
        low, high = bar.get_ylim()
        assert bar.get_yscale() == ("log" if norm is LogNorm else "linear")
        assert_colours(ds, figure, gradient.get_cmap(), (low, high))

        values = ds[variable].values[np.isfinite(ds[variable].values) & (ds[variable].values > 0)]
        assert np.mean(np.isclose(values.clip(low, high), values, atol=0)) > 0.9


@pytest.mark.parametrize("name", names("line"))
def test_a_line_has_a_dot_at_each_value_in_the_colour_of_its_cell(name):
    ds = result(name)
    variable, norm, _ = SCALES[ds.attrs["kind"]]
    values = ds[variable].values
    placed = np.isfinite(values) & ((values > 0) | (norm is Normalize))
    figure = chaoskit.plot(ds, dpi=80)
    figure.canvas.draw()
    for view, ax in panels(figure).items():
        if view in ("verdict", "solution"):  # these have no scale, and are all band
            assert not dots(ax)
            continue
        (cells,) = dots(ax)
        assert same(cells.get_offsets(), points(ds[ds.status.dims[0]], values)[placed])
        assert cells.get_facecolors()[:, :3] == pytest.approx(drawn_colours(ds, ax)[placed])


@pytest.mark.parametrize("name", names("members"))
def test_members_are_drawn_at_their_initial_conditions(name):
    starts = RUNS[name][1]["starts"]
    for ax in panels(chaoskit.plot(result(name))).values():
        (members,) = dots(ax)
        assert same(members.get_offsets(), points(*starts.values()))


@pytest.mark.parametrize("name", ["fliptime map", "ik map", "basin map"])
def test_these_maps_have_cells_of_every_category(name):
    """Or the tests above would say nothing of that category's colour."""
    ds = result(name)
    for view in panels(chaoskit.plot(ds)):
        assert all(cells.any() for cells in categories(ds, view).values())
