"""What holds for every command that computes."""

import io
import shlex
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import snapshot, warnings_allowed
from matplotlib import pyplot
from PIL import Image

import chaoskit

LINES = [
    "fliptime --random 20 --t-max 2",
    "fliptime --grid 4x3 --set energy=3 --solve omega2 --t-max 2",
    "diverge --t-max 10 --sample-dt 0.1",
    "diverge --offset 1e-3 --offset -1e-5 --ensemble 20 --t-max 7 --sample-dt 0.1 --set energy=25",
    "diverge --set theta1=0.1 --set theta2=0.1 --t-max 1 --ensemble 3",
    "diverge --x energy=10:40 --grid 3 --t-max 2 --sample-dt 0.1",
    "energy --t-max 0.07",
    "energy --t-max 2",
    "energy --integrator dop853 --t-max 2",
    "energy --dt 0.5 --set omega2=20",
    "energy --grid 4 --integrator gauss --t-max 1",
    "lyapunov --t-max 30 --count 3 --transient 1",
    "lyapunov --max-steps 5",
    "lyapunov --grid 4 --classify --classify-time 20",
    "lyapunov --x m2=1,2 --set theta2=1 --classify",
    "simulate --t-max 1",
    "simulate --t-max 1 --fan 3 --perturb omega2 --dt 0.01",
    "simulate --t-max 1 --set omega1=1e200",
    "bifurcation --system rossler --x c=2:6 --grid 5 --t-max 50 --transient 10 --lyapunov",
    "bifurcation --system driven --x theta=0,1 --t-max 30 --transient 0",
    "bifurcation --x energy=20:30 --grid 3 --section theta1=0 --t-max 9 --transient 1",
    "poincare --random 3 --t-max 20 --direction both --section p1=0",
    "simulate --tip 1,1 --elbow up --t-max 1",
    "gait",
    "gait --system simplest-walker --x gamma=0.01:0.02 --grid 3",
    "basin --x theta1=0.1:0.3 --y omega1=-0.4:-0.1 --grid 6 --steps 5",
    "simulate --system walker --x gamma=0.01,0.1 --steps 3 --sample-dt 0.1",
    "bifurcation --system simplest-walker --x gamma=0.016,0.03 --transient 50 --t-max 30",
    "poincare --system simplest-walker --t-max 30",
    "ik --lengths 1,0.7 --target 1.1,0.6",
    "ik --lengths 1,0.7 --target 3,0 --method analytic",
    "ik --lengths 1,0.7,0.5 --target 1,0 --target 9,0 --method pinv --rest 0,1,1",
    "ik --lengths 1,0.7 --target 1.1,0.6 --grid 6",
    "ik --lengths 1,1,1 --target 1,1 --x q3=-1:1 --set q2=1 --method svd --max-step 1",
]


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize("line", LINES)
def test_a_result_is_stored_told_drawn_exported_and_made_again(cli, rough_figures, line):
    summary = cli(f"{line} --json --plot").json
    store, figure = summary.pop("store"), summary.pop("figure")
    assert np.asarray(Image.open(figure).convert("L")).std() > 10
    assert "Traceback" not in cli(line).err
    assert cli(line).code == cli("info").code == 0
    assert cli("export --json").json["rows"] == len(pd.read_csv(store.replace(".zarr", ".csv")))

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ds = xr.open_zarr(store).load()
    assert summary.items() <= ds.attrs.items()
    assert all({"units", "long_name"} <= ds[name].attrs.keys() for name in ds.variables)
    assert getattr(chaoskit, ds.attrs["kind"])(**ds.attrs["settings"]).identical(ds)
    cli("", *shlex.split(ds.attrs["command"])[1:], "--out", "again.zarr", "--workers", "3")
    assert snapshot("again.zarr") == snapshot(store)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("diverge --offset 1e-17", "below the start's rounding"),
        ("diverge --offset 0", "below the start's rounding"),
        ("diverge --offset 2pi", "over half a turn"),
        ("diverge --perturb m1", "Unknown state 'm1'"),
        ("diverge --threshold 0", "--threshold must be positive"),
        ("diverge --spread 0.1", "applies only with --ensemble"),
        ("diverge --ensemble 0", "--ensemble must be"),
        ("diverge --sample-dt 30", "longer than the whole run"),
        ("diverge --sample-dt 1e-12", "too large for the memory: it needs"),
        ("energy --integrator rk4 --tol 1e-6", "--tol does not apply"),
        ("energy --integrator dop853 --dt 0.1", "--dt does not apply"),
        ("energy --grid 4 --dt 0.1 --dt 0.2", "one method"),
        ("energy --no-shortcuts", "applies only with --grid"),
        ("energy --verify", "applies only with --grid"),
        ("ik --lengths 1,1 --target 1,1 --refine", "applies only with --grid"),
        ("lyapunov --count 5", "has 4 exponents"),
        ("lyapunov --classify", "applies only with --grid"),
        ("lyapunov --grid 4 --sample-dt 2", "--sample-dt does not apply"),
        ("lyapunov --transient -1", "must not be negative"),
        ("simulate --fan 1", "--fan must be"),
        ("simulate --fan 3 --random 3", "--random does not apply"),
        ("simulate --random 1e9", "too large for the memory: it needs"),
        ("simulate --t-max 1e300", "too large for the memory"),
        ("simulate --seed 1", "applies only with --random"),
        ("simulate --random 3 --set theta1=1", "--random draws theta1"),
        ("simulate --solve omega1", "applies only with --set energy"),
        ("simulate --set energy=30 --set omega1=1 --solve omega1", "follows from the energy"),
        ("simulate --set energy=30 --set omega1=1 --set omega2=1", "leave a velocity free"),
        ("poincare --section theta1", "NAME=VALUE"),
        ("poincare --section p3=0", "Unknown state or momentum"),
        ("poincare --direction left", "Unknown direction"),
        ("poincare --random 1e9", "too large for the memory"),
        ("fliptime --system lorenz", "nothing in it can flip"),
        ("energy --system driven", "has no energy"),
        ("lyapunov --system lorenz --grid 4", "give --x and --y"),
        ("simulate --system lorenz --random 4", "has no energy"),
        ("poincare --system henon-heiles --random 4 --set energy=0.2", "has no bound"),
        ("simulate --system henon-heiles --set energy=0.1 --solve y", "Cannot solve for y"),
        ("simulate --system chain:99", "N from 1 to"),
        ("bifurcation --system lorenz", "needs a sweep"),
        ("bifurcation --system lorenz --x rho=1:2 --maxima z --section x=0", "does not apply"),
        ("poincare --system driven --direction down", "only with --section"),
        ("simulate --tip 3,0", "from 0 to 2"),
        ("simulate --tip 1,0 --set theta1=1", "--tip fixes the angles"),
        ("simulate --tip 1,0 --x l1=1,2", "--tip fixes the angles"),
        ("diverge --tip 1,0 --system lorenz", "built-in pendulums"),
        ("diverge --elbow up", "only with --tip"),
        ("gait --system double", "needs a system with impacts"),
        ("gait --x theta1=0:1", "can sweep a parameter"),
        ("gait --period 0", "--period must be"),
        ("basin --set m=-1", "m must not be negative"),
        ("simulate --steps 3", "needs a system with impacts"),
        ("energy --system walker", "not conserved"),
        ("ik --target 1,1", "needs an arm"),
        ("ik --system double --target 1,1", "needs an arm"),
        ("ik --lengths 1,1", "needs a point"),
        ("ik --lengths 1,0 --target 1,1", "must be positive"),
        ("ik --lengths 1,1 --target 1,1,1", "--target takes X,Y"),
        ("ik --lengths 1,1 --target 1", "--target takes X,Y"),
        ("ik --lengths 1,1 --target nan,1", "must be finite"),
        ("ik --lengths 1,1,1 --target 1,1 --method analytic", "for two links"),
        ("ik --lengths 1,1 --target 1,1 --method analytic --grid 4", "--grid does not apply"),
        ("ik --lengths 1,1 --target 1,1 --rest 0,0", "only with --method pinv"),
        ("ik --lengths 1,1 --target 1,1 --method pinv --damping 1", "only with --method dls"),
        ("ik --lengths 1,1 --target 1,1 --target 0,1 --grid 4", "one target"),
        ("fliptime --random 5 --grid 5", "--grid does not apply"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(cli, tmp_path, line, cause):
    reply = cli(line)
    assert (reply.code, reply.out) == (2, "")
    assert cause in reply.err
    assert not list(tmp_path.iterdir())


def read(text, **options):
    table = pd.read_csv(io.StringIO(text), dtype=str, **options)
    # Python's own parsing is exact, where that of pandas can miss the last digit.
    return table.apply(lambda cells: cells if "meaning" in cells.name else cells.map(float))


def test_a_maps_table_holds_every_digit_in_blocks_of_any_size(cli, monkeypatch):
    ds = chaoskit.fliptime(grid=(7, 5), out="map.zarr")
    whole = cli("export map.zarr -o -").out
    table = read(whole)
    assert table.set_index(["theta2", "theta1"]).to_xarray().flip_time.equals(ds.flip_time)
    assert set(table.status_meaning[table.status == 3]) == {"cannot_flip"}
    for rows in (3, 15):
        monkeypatch.setattr("chaoskit.store.export._ROWS_AT_ONCE", rows)
        assert cli("export map.zarr -o -").out == whole


@pytest.mark.slow
def test_the_rows_and_columns_of_other_tables(cli):
    ds = chaoskit.simulate(fan=2, t_max=0.5, out="fan.zarr")
    cli("export fan.zarr -o fan.tsv")
    table = read(Path("fan.tsv").read_text(), sep="\t")
    assert np.array_equal(table.joint_y2, ds.joint_y.sel(joint=2).values.ravel())
    assert np.array_equal(
        read(cli("export fan.zarr --rows member -o -").out).path_length, ds.path_length
    )

    chaoskit.diverge(t_max=0.1, out="twins.zarr")
    assert "joint_x2_twin1" in read(cli("export twins.zarr -o -").out)

    ds = chaoskit.poincare(random=4, t_max=20, out="section.zarr")
    assert len(read(cli("export section.zarr -o -").out)) == ds.attrs["crossings"]
    assert cli("export section.zarr --rows time").code == cli("export fan.zarr -o t.xlsx").code == 2


@pytest.mark.slow
def test_the_plane_has_no_line_across_its_seams():
    ds = chaoskit.simulate()
    ax = chaoskit.plot(ds, view="plane").axes[0]
    hops = np.concatenate(
        [np.diff(path.vertices, axis=0) for path in ax.collections[0].get_paths()]
    )
    assert np.isnan(hops).any()
    assert np.nanmax(np.abs(hops)) < 0.2


@pytest.mark.slow
def test_a_selection_along_any_dimension_can_be_drawn():
    ds = chaoskit.lyapunov(t_max=10, transient=100)
    ax = chaoskit.plot(ds.isel(index=1)).axes[0]
    assert np.array_equal(ax.lines[0].get_ydata(), ds.history[:, 1])
    assert ax.get_xlim() == pytest.approx((0.01, 10))


@pytest.mark.slow
def test_one_panel_goes_on_given_axes():
    ds, (_, ax) = chaoskit.diverge(offset=[1e-3, 1e-6]), pyplot.subplots()
    chaoskit.plot(ds.isel(offset=1), ax=ax)
    assert np.array_equal(ax.lines[0].get_ydata(), ds.separation[1])
    dots = chaoskit.plot(ds, view="splits").axes[0].collections[0].get_offsets()
    assert dots.tolist() == [[1e-3, 4.04], [1e-6, 8.45]]
    for options, cause in (({"view": "curvs"}, "curves"), ({"bare": True}, "no map")):
        with pytest.raises(chaoskit.InputError, match=cause):
            chaoskit.plot(ds, **options)
