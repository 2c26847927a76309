import logging
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import python

import chaoskit
from chaoskit.engine import numba_support
from chaoskit.runs.progress import Progress

HEAVY = ("numba", "zarr", "dask", "xarray", "matplotlib", "numpy")


def test_version(cli):
    assert cli("--version").out == f"chaoskit {chaoskit.__version__}\n"


@pytest.mark.parametrize("line", ["--help", "fliptime --help", "plot --help"])
def test_help_has_examples_and_imports_nothing_heavy(line):
    run = python("-X", "importtime", "-m", "chaoskit", *line.split())
    assert "Examples:" in run.stdout
    assert not re.findall(rf"\| +({'|'.join(HEAVY)})$", run.stderr, re.MULTILINE)


@pytest.mark.slow
def test_the_summary_and_the_files(cli):
    summary = cli("fliptime --grid 12x10 --plot --json").json
    assert re.fullmatch(r"results.fliptime-12x10-v[0-9.]+-[0-9a-f]+\.zarr", summary["store"])
    assert Path(summary.pop("figure")) == Path(summary["store"]).with_suffix(".png")
    assert summary.items() <= chaoskit.open(summary["store"]).attrs.items()
    assert sum(summary[key] for key in ("flipped", "no_flip", "cannot_flip", "failed")) == 120
    assert summary.items() <= cli("info --json").json.items()
    assert re.search(rf"flipped +{summary['flipped']} ", cli("info").out)


def test_one_start_prints_its_time(cli):
    assert "4.8249855 s" in cli("fliptime --set theta1=2 --set theta2=2").out
    assert "cannot flip" in cli("fliptime --set theta1=1.4 --set theta2=0").out


@pytest.mark.slow
@pytest.mark.parametrize(
    "line, with_units, without",
    [
        ("fliptime --grid 4 --t-max 1", "double", "driven"),
        ("lyapunov --t-max 50", "double", "lorenz"),
        ("energy --integrator rk4 --t-max 1", "double", "henon-heiles"),
        ("simulate --t-max 1", "double", "driven"),
    ],
)
def test_a_summary_has_units_only_if_the_system_states_some(cli, line, with_units, without):
    def units(system):
        cli(f"{line} --system {system}")
        return re.findall(r"\d (?:s|/s|m|m/s|rad/s)\b", cli("info").out)

    assert units(with_units) and not units(without)


@pytest.mark.parametrize("option, span", [("--transient 3", 5), ("--backward", 2)])
def test_no_stop_names_all_the_time_in_which_a_stop_was_sought(cli, option, span):
    line = f"sweep --system henon-heiles --x x=0:0.1 --grid 3 --t-max 2 --until late:t>9 {option}"
    assert f"no stop in {span} time units" in cli(line).out


def test_warnings_go_to_stderr_and_come_again_on_reuse(cli):
    for _ in range(2):
        reply = cli("fliptime --grid 8 --dt 0.2 --json")
        assert f"Warning: {reply.json['warnings'][0]}" in reply.err


@pytest.mark.slow
def test_without_a_store_the_one_last_run_or_reused_is_meant(cli):
    assert cli("plot").code == 2
    first = cli("fliptime --grid 3 --json").json["store"]
    cli("fliptime --grid 4 -o elsewhere.zarr")
    assert cli("plot --json").json == {"store": "elsewhere.zarr", "figure": "elsewhere.png"}
    cli("fliptime --grid 3")
    assert cli("info --json").json["store"] == first


def test_progress_gives_the_rate_and_the_time_left(monkeypatch):
    lines, clock = [], [0.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    progress = Progress(10_000, "cells", lambda share, text: lines.append((share, text)))
    for clock[0], amount in ((50.0, 100), (52.0, 200)):
        progress.advance(amount)
    assert lines[-1] == (0.03, "  3% of 10,000 cells, 100 a second, 0:01:37 left")


@pytest.mark.slow
def test_the_engine_is_compiled_once():
    chaoskit.fliptime(grid=2)
    run = python("-m", "chaoskit", "fliptime", "--set", "theta1=2", "--set", "theta2=2")
    assert "4.8249855" in run.stdout
    assert "Compiling" not in run.stderr


def _doubled(numbers):
    numbers[0] *= 2


def test_a_bad_cache_only_costs_a_compilation(tmp_path, monkeypatch, caplog):
    def compiles(cache):
        monkeypatch.setattr(numba_support, "folder_for_this_source", lambda: cache)
        caplog.clear()
        numba_support.EntryPoint(_doubled)(numbers := np.array([21.0]))
        assert numbers[0] == 42
        return "Compiling" in caplog.text

    caplog.set_level(logging.INFO, "chaoskit")
    assert compiles(tmp_path / "cache")
    assert not compiles(tmp_path / "cache")
    (index,) = tmp_path.glob("cache/**/*.nbi")
    index.write_bytes(index.read_bytes()[:30])
    assert compiles(tmp_path / "cache")
    (tmp_path / "file").write_text("")
    assert compiles(tmp_path / "file" / "unwritable" / "engine")
    assert "CHAOSKIT_CACHE_DIR" in caplog.text


@pytest.mark.slow
def test_the_real_engine_survives_a_damaged_cache(tmp_path):
    def compiles(cache):
        line = "-m chaoskit fliptime --set theta1=2 --set theta2=2 --overwrite"
        run = python(*line.split(), CHAOSKIT_CACHE_DIR=str(cache))
        assert "4.8249855" in run.stdout, run.stderr
        return "Compiling" in run.stderr

    assert compiles(tmp_path / "cache")
    assert not compiles(tmp_path / "cache")
    (index,) = tmp_path.glob("cache/**/*.nbi")
    index.write_bytes(index.read_bytes()[:30])
    assert compiles(tmp_path / "cache")
    (code,) = tmp_path.glob("cache/**/*.nbc")
    with code.open("r+b") as file:
        file.seek(4096)
        file.write(bytes(4096))
    assert compiles(tmp_path / "cache")
    assert not compiles(tmp_path / "cache")


# All 9,000 powers are alive at once, which takes over half a megabyte with AVX-512.
LARGE_KERNEL = """
import numpy as np
from chaoskit import System, systems
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver

def slope(x):
    powers = [x]
    for _ in range(9000):
        powers.append(powers[-1] * x)
    quotient = x
    for power in reversed(powers):
        quotient = power / quotient
    return [quotient]

starts, dt = np.linspace(0.9999, 1.0001, 512), 1e-6
solver = Solver(systems.load(System(slope, {"x": 1})), [], Integrator("euler", dt=dt))
(ends,) = solver.solve({"x": starts}, dt).state
np.testing.assert_allclose((ends - starts) / dt, slope(starts)[0], rtol=1e-8)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs ulimit")
def test_a_large_kernel_needs_no_large_stack():
    chaoskit.fliptime(grid=2)  # so that the driver need not be compiled in so little room
    command = f"ulimit -s 384; exec {shlex.join([sys.executable, '-c', LARGE_KERNEL])}"
    run = subprocess.run(["sh", "-c", command], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
