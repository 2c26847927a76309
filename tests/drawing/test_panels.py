"""The panels of the measures of chaos hold their result's own numbers."""

import numpy as np
import pytest
from drawn import (
    assert_lines,
    dots,
    legend,
    level,
    notes,
    panel,
    panels,
    points,
    result,
    same,
    shown,
)
from matplotlib.colors import same_color, to_rgba

import chaoskit

pytestmark = pytest.mark.slow

THRESHOLD = 0.1


def fitted_growth(one):
    window = np.array([one.fit_start, one.fit_end])
    return points(window, one.fit_amplitude.item() * np.exp(one.exponent.item() * window))


def corners(band):
    return np.unique(band.get_paths()[0].vertices, axis=0)


@pytest.mark.parametrize(("name", "median"), [("twins", ""), ("ensemble", "median ")])
def test_curves_are_the_distances_and_their_fit(name, median):
    ds, ax = panel(name, "curves")
    ds = ds.squeeze("offset")
    named = {
        f"{median}distance between the tips": points(ds.time, ds.separation),
        f"{median}distance in phase space": points(ds.time, ds.phase_distance),
        f"its fit: {ds.exponent.item():.2f} /s": fitted_growth(ds),
        f"past 0.1 m at {ds.split_time.item():g} s": points(ds.split_time, THRESHOLD),
    }
    assert_lines(ax, named, [level(THRESHOLD)])
    assert [entry for entry in legend(ax) if "%" not in entry] == list(named)


@pytest.mark.parametrize(
    ("name", "offsets"), [("offsets", ["0.001", "1e-5", "1e-7"]), ("ensembles", ["0.001", "1e-6"])]
)
def test_each_offset_has_curves_of_its_own(name, offsets):
    ds, ax = panel(name, "curves")
    named, unnamed = {}, [level(THRESHOLD)]
    for offset in offsets:
        one = ds.sel(offset=float(offset))
        named[f"offset {offset}: {one.exponent.item():.2f} /s"] = points(ds.time, one.separation)
        unnamed += [points(ds.time, one.phase_distance), fitted_growth(one)]
    named["past 0.1 m"] = points(ds.split_time, THRESHOLD)
    assert_lines(ax, named, unnamed)
    assert legend(ax) == list(named)


def test_the_bands_of_an_ensemble_are_its_quantiles():
    ds, ax = panel("ensemble", "curves")
    bands = {"5% to 95% of the pairs": [0.05, 0.95], "25% to 75% of the pairs": [0.25, 0.75]}
    for band, (label, ends) in zip(shown(ax.collections), bands.items(), strict=True):
        edges = points(ds.time, ds.separation_quantiles.sel(quantile=ends))
        assert same(corners(band), np.unique(edges, axis=0))
        assert band.get_label() == label
        assert label in legend(ax)


@pytest.mark.parametrize("name", ["twins", "offsets", "ensemble", "ensembles"])
def test_paths_follow_both_tips_until_just_after_the_split(name):
    ds, ax = panel(name, "paths")
    ds = ds.isel(offset=0)
    ds = ds.isel(time=ds.time.values <= 1.15 * ds.split_time.item())
    twins = [ds.isel(twin=twin) for twin in range(2)]
    tips = [points(twin.joint_x[:, -1], twin.joint_y[:, -1]) for twin in twins]
    arms = [points([0, *twin.joint_x[-1].values], [0, *twin.joint_y[-1].values]) for twin in twins]
    assert_lines(ax, {"the start": tips[0], "offset by 0.001": tips[1]}, arms)
    assert ax.get_legend().get_title().get_text() == f"tips, up to {ds.time[-1].item():g} s"


@pytest.mark.parametrize("name", ["ensemble", "ensembles"])
def test_each_bar_counts_the_pairs_that_split_under_it(name):
    ds, ax = panel(name, "histogram")
    times = ds.time.values
    for bars, counts in zip(ax.containers, ds.split_count.values, strict=True):
        spans = [bar.get_bbox().intervalx for bar in shown(bars)]
        heights = [bar.get_height() for bar in shown(bars)]
        assert heights == [counts[(low <= times) & (times < high)].sum() for low, high in spans]
        assert sum(heights) == counts.sum() > 0
        assert set(bars) <= set(ax.patches)


def test_splits_are_the_split_times_and_their_trend():
    ds, ax = panel("offsets", "splits")
    (splits,) = dots(ax)
    assert same(splits.get_offsets(), points(ds.offset, ds.split_time))
    # The offsets are evenly spaced in digits, so the least-squares line has a closed form.
    first, _, last = ds.split_time.values
    middle, half = ds.split_time.values.mean(), (last - first) / 2
    trend = points([1e-7, 1e-3], [middle + half, middle - half])
    (entry,) = legend(ax)
    assert_lines(ax, {entry: trend})
    assert float(entry.removesuffix(" s for each digit")) == pytest.approx(half / 2, abs=0.006)


def test_an_offset_that_never_splits_has_no_dot():
    ds, ax = panel("ensembles", "splits")
    assert np.isinf(ds.split_time[1])
    (splits,) = dots(ax)
    assert same(splits.get_offsets(), points(1e-3, ds.split_time[0]))
    assert_lines(ax, {})


@pytest.mark.parametrize("view", ["split_time", "exponent"])
def test_swept_twins_have_a_line_for_each_offset(view):
    ds, ax = panel("swept twins", view)
    named = {
        f"offset {offset}": points(ds.theta1, ds[view].sel(offset=float(offset)))
        for offset in ("0.0001", "1e-6")
    }
    assert_lines(ax, named)


def test_drift_is_the_largest_relative_error_so_far():
    ds, ax = panel("energy", "drift")
    named = {}
    for run in ds.run.values:
        error = abs(ds.energy_error.sel(run=run) / ds.initial_energy)
        largest = error.to_series().cummax()
        named[run] = points(ds.time, largest)[largest > 0]
    assert_lines(ax, named)
    assert legend(ax) == list(named)
    assert ax.get_legend().get_title().get_text() == "method, step (s)"
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines}) == len(named)


def test_cost_sets_each_runs_drift_against_its_evaluations():
    ds = result("energy")
    drift, cost = panels(chaoskit.plot(ds)).values()
    places = points(ds.evaluations, ds.max_energy_error / abs(ds.initial_energy))
    assert_lines(cost, {}, places[:, None])
    keys = dict(zip(legend(cost), cost.get_legend().legend_handles, strict=True))
    for dot, method, step in zip(cost.lines, ds.integrator.values, ds["dt"].values, strict=True):
        assert same_color(dot.get_color(), keys[method].get_facecolor())
        assert dot.get_marker() == keys[f"step {step:g}" if step > 0 else "adaptive"].get_marker()
    assert [dot.get_color() for dot in cost.lines] == [line.get_color() for line in drift.lines]


@pytest.mark.parametrize(("name", "transient"), [("spectrum", 0), ("long spectrum", 5)])
def test_history_has_each_estimate_and_its_error_band(name, transient):
    ds, ax = panel(name, "history")
    named = {}
    for i, band in zip(range(4), shown(ax.patches), strict=True):
        one = ds.isel(index=i)
        value, error = one.exponents.item(), one.exponents_error.item()
        label = rf"$\lambda_{{{i + 1}}}$ = {value:.3f} ± {error:.3f}".replace("-", "−")
        named[label] = points(ds.time - transient, one.history)
        assert band.get_bbox().intervaly == pytest.approx([value - error, value + error])
    assert_lines(ax, named, [level(0)])
    assert legend(ax) == list(named)


@pytest.mark.parametrize(("name", "transient"), [("spectrum", 0), ("long spectrum", 5)])
def test_sali_is_drawn_with_the_level_of_alignment(name, transient):
    ds, ax = panel(name, "sali")
    assert_lines(ax, {}, [points(ds.time - transient, ds.sali.clip(min=1e-18)), level(1e-8)])
    assert notes(ax) == ["aligned"]


@pytest.mark.parametrize(("view", "sign"), [("up", 1), ("down", -1)])
def test_a_section_has_the_crossings_of_one_direction(view, sign):
    ds, ax = panel("section", view)
    chosen = ds.direction.values == sign
    (crossings,) = dots(ax)
    assert same(crossings.get_offsets(), points(ds.theta2.values[chosen], ds.p2.values[chosen]))
    assert notes(ax) == [f"{chosen.sum()} crossings, {view}ward"]

    colours = list(map(tuple, crossings.get_facecolors()))
    by_member = set(zip(np.nonzero(chosen)[0], colours, strict=True))
    assert len(by_member) == len(set(colours)) == ds.sizes["member"]


def test_a_stroboscopic_map_has_a_point_for_each_period():
    ds, ax = panel("stroboscope", "up")
    (samples,) = dots(ax)
    x, y = (ds[state] for state in ds.attrs["system"]["states"][:2])
    assert same(samples.get_offsets(), points(x, y))
    assert notes(ax) == [f"{x.count().item()} points"]


@pytest.mark.parametrize("state", ["x", "y", "z"])
def test_a_bifurcation_diagram_is_darker_where_more_points_fall(state):
    ds = result("bifurcation")
    ax = panels(chaoskit.plot(ds, view=None if state == "x" else state))[state]
    (image,) = shown(ax.images)
    assert image.origin == "lower"
    assert image.get_window_extent().extents == pytest.approx(ax.bbox.extents)
    assert ax.get_xlim() == pytest.approx((2, 6))

    shades, (low, high) = np.asarray(image.get_array()), ax.get_ylim()
    for column, values in zip(shades.T, ds[state].values, strict=True):
        rows = (values[np.isfinite(values)] - low) / (high - low) * len(column)
        counts = np.bincount(rows.astype(int), minlength=len(column))
        assert counts.any()
        expected = np.where(counts, 0.3 + 0.7 * np.sqrt(counts / counts.max()), 0)
        assert column == pytest.approx(expected)
    empty, lone, full = image.to_rgba(np.array([0, 0.3, 1]))
    assert tuple(empty) == to_rgba("white")
    assert empty.sum() > lone.sum() > full.sum()


def test_the_exponent_lies_under_the_diagram_on_the_same_sweep():
    ds, ax = panel("bifurcation", "exponent")
    assert_lines(ax, {}, [points(ds.c, ds.exponent), level(0)])
    assert ax.get_xlim() == pytest.approx((2, 6))


@pytest.mark.parametrize(
    ("view", "counted", "measure", "sign"),
    [
        ("boxes", "boundary_boxes", "dimension", -1),
        ("uncertainty", "uncertain_fraction", "uncertainty_exponent", 1),
    ],
)
def test_a_fractal_has_its_counts_and_the_power_law_through_them(view, counted, measure, sign):
    ds, ax = panel("fractal", view)
    counts, used = points(ds.scale, ds[counted]), ds.scale.isin(ds.attrs["scales_used"]).values
    value, (_, most) = ds.attrs[measure], ds.attrs[f"{measure}_interval"]
    # A least-squares line passes through the mean of its points.
    scale, count = np.exp(np.log(counts[used]).mean(axis=0))
    law = points(ds.scale, count * (ds.scale / scale) ** (sign * value))
    label = f"{measure.replace('_', ' ')} {value:.3f} ± {most - value:.3f}"
    assert_lines(ax, {"fitted": counts[used], "left out": counts[~used], label: law})
