"""One small result for each form of figure, and ways to read what a figure holds."""

import functools
import warnings

import numpy as np
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.text import Text

import chaoskit

LENGTHS = (1, 0.7)
TARGETS = [(1.1, 0.6), (-0.4, 1.2), (0.2, -0.9), (2, 1), (-1.3, -0.5), (0.1, 0.05)]


def scattered(**ranges):
    generator = np.random.default_rng(1)
    return {"starts": {name: generator.uniform(*ends, 40) for name, ends in ranges.items()}}


# No grid is square or symmetric, so that a map drawn transposed or mirrored differs.
GRID = {"x": "theta1=-3:3", "y": "theta2=-1:3", "grid": (12, 9)}
LINE = {"x": "theta1=0:3", "set": {"theta2": 1}, "grid": 24}
MEMBERS = scattered(theta1=(-3, 3), theta2=(-1, 3))

# These are coarse or cut short, so that some cells are not trusted, or not reached.
FLIPS = {"t_max": 10, "tol": 1e-4, "verify": True}
SEARCH = {"lengths": LENGTHS, "target": TARGETS[0], "method": "pinv", "max_iterations": 12}

RUNS = {
    "twins": ("diverge", {"offset": 1e-3, "t_max": 10}),
    "offsets": ("diverge", {"offset": [1e-3, 1e-5, 1e-7], "t_max": 15}),
    "ensemble": ("diverge", {"ensemble": 60, "offset": 1e-3, "t_max": 6, "sample_dt": 0.1}),
    "ensembles": ("diverge", {"ensemble": 40, "offset": [1e-3, 1e-6], "t_max": 7}),
    "swept twins": ("diverge", {"x": "theta1=2:3", "grid": 4, "offset": [1e-4, 1e-6]}),
    "energy": ("energy", {}),
    "spectrum": ("lyapunov", {"t_max": 15}),
    "long spectrum": ("lyapunov", {"t_max": 50, "transient": 5}),
    "trajectory": ("simulate", {}),
    "flow": ("simulate", {"system": "lorenz", "t_max": 5}),
    "narrow fan": ("simulate", {"x": ("theta1", [1, 2, 2.5]), "t_max": 3}),
    "wide fan": ("simulate", {"fan": 8, "spread": 0.06, "t_max": 3}),
    "walk": ("simulate", {"system": "walker", "steps": 3}),
    "section": (
        "poincare",
        {"set": {"energy": -15}, "random": 4, "t_max": 30, "direction": "both"},
    ),
    "stroboscope": ("poincare", {"system": "driven", "t_max": 300}),
    "bifurcation": (
        "bifurcation",
        {"system": "rossler", "x": "c=2:6", "grid": 12, "maxima": "x", "lyapunov": True},
    ),
    "fractal": ("fliptime", {"grid": 128, "t_max": 3}),
    "reach": ("ik", {"lengths": LENGTHS, "target": TARGETS[0]}),
    "targets": ("ik", {"lengths": LENGTHS, "target": TARGETS}),
    "gait": ("gait", {}),
    "unstable gait": ("gait", {"set": {"gamma": 0.063}}),
    "limp": ("gait", {"set": {"gamma": 0.063}, "period": 2}),
    "gaits": ("gait", {"x": "gamma=0.04:0.07", "grid": 6}),
    "fliptime map": ("fliptime", GRID | FLIPS),
    "fliptime line": ("fliptime", LINE | FLIPS),
    "fliptime members": ("fliptime", MEMBERS | FLIPS),
    "energy map": ("energy", GRID | {"t_max": 2}),
    "energy line": ("energy", LINE | {"t_max": 2}),
    "energy members": ("energy", MEMBERS | {"t_max": 2}),
    "lyapunov map": ("lyapunov", GRID | {"classify": True, "classify_time": 200}),
    "lyapunov line": ("lyapunov", LINE | {"classify": True, "classify_time": 200}),
    "lyapunov members": ("lyapunov", MEMBERS | {"classify": True, "classify_time": 200}),
    "ik map": ("ik", SEARCH | {"x": "q1=-3:3", "y": "q2=-1:3", "grid": (12, 9)}),
    "ik line": ("ik", SEARCH | {"x": "q1=-3:3", "set": {"q2": 1}, "grid": 24}),
    "basin map": (
        "basin",
        {"x": "theta1=0.1:0.4", "y": "omega1=-0.5:-0.15", "grid": (12, 9), "steps": 8},
    ),
    "basin line": (
        "basin",
        {"x": "theta1=0.1:0.4", "set": {"omega1": -0.3}, "grid": 24, "steps": 8},
    ),
    "basin members": ("basin", scattered(theta1=(0.15, 0.3), omega1=(-0.45, -0.3)) | {"steps": 8}),
}


@functools.cache
def result(name):
    """Computed once, for all the test modules that draw it."""
    command, options = RUNS[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", chaoskit.ChaoskitWarning)  # short runs raise doubts
        ds = getattr(chaoskit, command)(**options)
        return chaoskit.fractal(ds) if name == "fractal" else ds


def panels(figure):
    """By the names of their views. Colour bars are left out."""
    return {ax.get_label(): ax for ax in shown(figure.axes) if ax.get_label() != "<colorbar>"}


def colour_bars(figure):
    return [ax for ax in shown(figure.axes) if ax.get_label() == "<colorbar>"]


def panel(name, view):
    """A result, and one panel of its whole figure."""
    return result(name), panels(chaoskit.plot(result(name)))[view]


def shown(artists):
    return [artist for artist in artists if artist.get_visible() and artist.get_alpha() != 0]


def legend(ax):
    box = ax.get_legend()
    return [text.get_text() for text in box.get_texts()] if box and box.get_visible() else []


def notes(ax):
    return [text.get_text() for text in shown(ax.texts) if text.get_text()]


def words(figure):
    """Every text that shows, with its box."""
    hidden = set()
    for ax in figure.findobj(lambda each: hasattr(each, "xaxis")):
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            near = 1e-9 * (high - low) if axis.get_scale() == "linear" else 0
            in_use = [*axis.get_major_ticks(), *axis.get_minor_ticks()]
            for tick in (*axis.majorTicks, *axis.minorTicks):
                if tick not in in_use or not low - near <= tick.get_loc() <= high + near:
                    hidden |= {tick.label1, tick.label2}
    texts = dict.fromkeys(x for x in shown(figure.findobj(Text)) if x.get_text().strip())
    return [(x, Text.get_window_extent(x)) for x in texts if x not in hidden]


def data_points(ax):
    lines = [x.get_xydata() for x in ax.lines if x.get_transform() == ax.transData]
    dots = [x.get_offsets() for x in ax.collections if isinstance(x, PathCollection)]
    paths = [p for x in ax.collections if isinstance(x, LineCollection) for p in x.get_segments()]
    pixels = ax.transData.transform(np.vstack([np.empty((0, 2)), *lines, *dots, *paths]))
    return pixels[(pixels >= ax.bbox.min).all(axis=1) & (pixels <= ax.bbox.max).all(axis=1)]


def dots(ax):
    return [each for each in shown(ax.collections) if isinstance(each, PathCollection)]


def points(x, y):
    return np.column_stack([np.ravel(values) for values in np.broadcast_arrays(x, y)])


def level(y):
    """A line across the whole panel, as `axhline` holds it."""
    return points([0, 1], y)


def finite(xy):
    xy = np.ma.filled(xy, np.nan)
    return xy[np.isfinite(xy).all(axis=1)]


def without_repeats(xy):
    xy = finite(xy)
    return xy[np.diff(xy, axis=0, prepend=np.inf).any(axis=1)]


def same(drawn, expected, atol=0):
    """Points that are not finite are not drawn, and an empty curve proves nothing."""
    drawn, expected = finite(drawn), finite(expected)
    if not len(expected) or drawn.shape != expected.shape:
        return False
    return np.allclose(drawn, expected, rtol=1e-9, atol=atol)


def assert_lines(ax, named, unnamed=(), atol=0):
    """The panel has these lines and no others. `named` holds those in the legend, by entry."""
    left = shown(ax.lines)
    for label, expected in [*named.items(), *((None, each) for each in unnamed)]:
        found = [
            line
            for line in left
            if label in (None, line.get_label())
            and same(without_repeats(line.get_xydata()), without_repeats(expected), atol)
        ]
        assert found, f"no line {label or ''} through {expected}"
        left.remove(found[0])
    assert not left
    assert set(named) <= set(legend(ax))


def without_seams(xy):
    """A line on a torus is cut at each seam, and both ends run past the edge so as to meet it."""
    cuts = np.flatnonzero(np.isnan(xy[:, 0]))
    return np.delete(xy, np.concatenate([cuts - 1, cuts, cuts + 1]), axis=0)
