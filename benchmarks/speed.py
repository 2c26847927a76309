"""Times chaoskit and its peers side by side, and prints the table in docs/performance.md.

Run it on an idle machine: `pip install --only-binary heyoka heyoka pin pynamicalsys py-spy`, then
this. Arguments choose rows by name.
"""

import compileall
import functools
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import odeint_peer
import peers
import walker_peer
from host import host_rows
from racing import (
    ANGLES,
    ROOT,
    Row,
    Timed,
    compare,
    ours,
    print_table,
    race,
    share_within,
    skipped,
    timed,
)

import chaoskit
from chaoskit import systems
from chaoskit.cells.planning import plan
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.kernels.jit import Kernel, aligned_zeros, compile_kernel
from chaoskit.kernels.target import target
from chaoskit.runs.threads import CPU_COUNT
from chaoskit.systems.pendulums import undamped
from chaoskit.trace.expr import symbol

FILE, ARM6 = str(ROOT / "examples/double.toml"), str(ROOT / "tests/reference/robots/arm6.urdf")

FLIP_WINDOW, FIXED_STEP_WINDOW, RATE_WINDOW = 1e-3, 0.03, 0.01
HORIZONS = 10, 25
ODEINT_TOLERANCES = [float(f"{10 ** (-k / 8):.2g}") for k in range(56, 113)]


@functools.cache
def true_flips(t_max: float) -> np.ndarray:
    return peers.heyoka_flips(*ANGLES, tol=1e-16, t_max=t_max)[0]


@functools.cache
def true_rates(t_max: float) -> np.ndarray:
    return peers.heyoka_lyapunov(*ANGLES, tol=1e-16, t_max=t_max)[0]


def our_flips(**options: object) -> Callable[[], Timed]:
    return ours("fliptime", "flip_time", **options)


def fixed_step_rows() -> list[Row]:
    results = race(our_flips(dt=0.02), lambda: peers.plain_numba(*ANGLES))
    work = "flip map, `--dt 0.02`"
    return [compare(work, "`plain_numba`", *results, true_flips(10), FIXED_STEP_WINDOW)]


def float32_rows() -> list[Row]:
    results = race(our_flips(dt=0.02, precision="float32"), our_flips(dt=0.02))
    work = "flip map, `--dt 0.02 --precision float32`"
    return [compare(work, "`float64`", *results, true_flips(10), FIXED_STEP_WINDOW)]


def flip_rows() -> list[Row]:
    results = race(our_flips(), lambda: peers.heyoka_flips(*ANGLES))
    work = "flip map, default method"
    return [compare(work, "`heyoka_flips`", *results, true_flips(10), FLIP_WINDOW)]


def odeint_rows() -> list[Row]:
    try:
        odeint_peer.compiled()
    except odeint_peer.MissingToolError as error:
        return [skipped("flip map, against Boost's odeint", error)]
    return [odeint_row(t_max) for t_max in HORIZONS]


def odeint_row(t_max: float) -> Row:
    """odeint gets the loosest tolerance at which it is as often right as the default."""
    own = our_flips(t_max=t_max)
    truth = true_flips(t_max)
    wanted = share_within(own()[0], truth, FLIP_WINDOW)
    for tol in ODEINT_TOLERANCES:
        peer = functools.partial(odeint_peer.odeint_flips, *ANGLES, tol, t_max)
        if share_within(peer()[0], truth, FLIP_WINDOW) >= wanted:
            break
    work = f"flip map to {t_max:g} s"
    return compare(work, f"`odeint_flips` at {tol:g}", *race(own, peer), truth, FLIP_WINDOW)


def prince9_rows() -> list[Row]:
    """Against the default method, and at the loosest tolerance that gets 99.9% right."""
    truth = true_flips(10)
    methods = race(our_flips(integrator="prince9", tol=1e-7), our_flips())
    for tol in (3e-6, 2e-6, 1e-6, 7e-7, 5e-7, 3e-7, 1e-7):
        loosest = our_flips(integrator="prince9", tol=tol)
        if share_within(loosest()[0], truth, FLIP_WINDOW) >= 0.999:
            break
    best = race(loosest, lambda: peers.heyoka_flips(*ANGLES))
    return [
        compare("flip map, `prince9` at 1e-7", "`dop853`", *methods, truth, FLIP_WINDOW),
        compare(f"flip map, `prince9` at {tol:g}", "`heyoka_flips`", *best, truth, FLIP_WINDOW),
    ]


def lyapunov_rows() -> list[Row]:
    results = race(ours("lyapunov", "exponent"), lambda: peers.heyoka_lyapunov(*ANGLES))
    return [compare("Lyapunov map", "`heyoka_lyapunov`", *results, true_rates(10), RATE_WINDOW)]


def file_rows() -> list[Row]:
    from_file, built_in = race(our_flips(system=FILE), our_flips())
    work = "flip map of `examples/double.toml`"
    *cells, _ = compare(work, "`double`", from_file, built_in, true_flips(10), FLIP_WINDOW)
    return [(*cells, f"{built_in[1] / from_file[1]:.0%} of its speed")]


def accuracy_rows() -> list[Row]:
    """How often the default options are right. Nothing is timed, so the machine may be busy."""

    def right(result: Timed, truth: np.ndarray, window: float) -> str:
        return f"{share_within(result[0], truth, window):.3%} right"

    rows = []
    for t_max in HORIZONS:
        truth = true_flips(t_max)
        theirs = right(peers.heyoka_flips(*ANGLES, t_max=t_max), truth, FLIP_WINDOW)
        for name, system in (("double", "double"), ("examples/double.toml", FILE)):
            own = right(our_flips(system=system, t_max=t_max)(), truth, FLIP_WINDOW)
            work = f"flip map of `{name}` to {t_max:g} s"
            rows.append((work, own, f"`heyoka_flips`: {theirs}", ""))

        truth = true_rates(t_max)
        own = right(ours("lyapunov", "exponent", t_max=t_max)(), truth, RATE_WINDOW)
        theirs = right(peers.heyoka_lyapunov(*ANGLES, t_max=t_max), truth, RATE_WINDOW)
        rows.append((f"Lyapunov map to {t_max:g} s", own, f"`heyoka_lyapunov`: {theirs}", ""))
    return rows


def spectrum_rows() -> list[Row]:
    starts, dt, t_max = np.random.default_rng(0).uniform(1, 2, (256, 3)), 0.01, 200.0
    table = dict(zip("xyz", starts.T, strict=True))
    analysis = plan(
        "lyapunov", system="lorenz", starts=table, count=3, dt=dt, t_max=t_max, transient=0
    )

    def batch() -> Timed:
        return timed(lambda: analysis.solve(analysis.starts.values())["exponent"][:, None])

    results = race(batch, lambda: peers.pynamicalsys_spectra(starts[:4], dt, t_max))
    times = [seconds / len(spectra) for spectra, seconds in results]
    own, peer = (
        f"{each * 1e3:.3g} ms each, mean λ₁ {spectra[:, 0].mean():.2f}"
        for each, (spectra, _) in zip(times, results, strict=True)
    )
    work = "Lorenz spectra, RK4 at 0.01 for 200"
    return [(work, own, f"pynamicalsys: {peer}", f"{times[1] / times[0]:.0f}× as fast")]


def robot_rows() -> list[Row]:
    robot, rows = chaoskit.Robot.from_urdf(ARM6), []
    states = np.random.default_rng(0).uniform(-2, 2, (3, 100_000, 6))
    for name, algorithm in (("forward", "aba"), ("inverse", "rnea")):
        (values, own), (truth, theirs) = race(
            functools.partial(timed, getattr(robot, f"{name}_dynamics"), *states),
            functools.partial(peers.pinocchio, algorithm, ARM6, states),
        )
        np.testing.assert_allclose(values, truth, rtol=1e-9, atol=1e-9)
        peer = f"Pinocchio's `{algorithm}InParallel`: {theirs * 1e4:.0f} ns"
        work = f"{name} dynamics of a 6-joint arm"
        rows.append((work, f"{own * 1e4:.0f} ns a state", peer, f"{theirs / own:.0f}× as fast"))
    return rows


def basin_rows() -> list[Row]:
    return [
        basin_row("walker", walker_peer.compass),
        basin_row("simplest-walker", walker_peer.simplest),
    ]


def basin_row(system: str, equations: Callable[[dict], tuple]) -> Row:
    """scipy takes a sample of the default map, with a fair share of each number of steps."""
    analysis = plan("basin", system=system)
    values, model = analysis.starts.values(), equations(analysis.starts.fixed)
    sample = np.argsort(analysis.solve(values)["steps"], kind="stable")[64::128]
    starts = np.column_stack([values[name][sample] for name in analysis.starts.system.states])

    def scipy() -> np.ndarray:
        return np.array([len(walker_peer.walk(model, start, 50, 1e-9)) for start in starts])

    (ours, own), (truth, theirs) = race(
        lambda: timed(lambda: analysis.solve(values)["steps"]), lambda: timed(scipy), repeats=2
    )
    own, theirs = own / len(ours), theirs / len(truth)
    peer = (
        f"scipy's `solve_ivp`: {theirs * 1e6:,.0f} µs, {np.mean(ours[sample] == truth):.1%} equal"
    )
    return (
        f"basin of `{system}`",
        f"{own * 1e6:.1f} µs a cell",
        peer,
        f"{theirs / own:.0f}× as fast",
    )


def seven_joints() -> str:
    """The 6-joint arm, with one more on its end."""
    last, mass = chaoskit.Robot.from_urdf(ARM6).links[-1], '<mass value="0.4"/>'
    more = f"""<link name="l7"><inertial><origin xyz="0.02 0.01 0.05" rpy="0.1 0.2 0.3"/>{mass}
        <inertia ixx="0.002" iyy="0.003" izz="0.001"/></inertial></link>
        <joint name="j7" type="continuous"><parent link="{last}"/><child link="l7"/>
        <origin xyz="0.01 0.02 0.1" rpy="0.3 0.2 0.1"/><axis xyz="1 2 3"/></joint></robot>"""
    return Path(ARM6).read_text(encoding="utf-8").replace("</robot>", more)


def single_rows() -> list[Row]:
    """Where SIMD across trajectories is no help."""
    solver = Solver(undamped(systems.load("double")), [], Integrator("dop853", tol=1e-15))
    start = 2.2, 2.6
    (_, own), (_, theirs) = race(
        lambda: timed(lambda: solver.solve({}, 1000).state), lambda: peers.heyoka_one(*start, 1000)
    )
    work, peer = "one pendulum for 1,000 s, at 1e-15", f"heyoka: {theirs * 1e3:.0f} ms"
    return [(work, f"{own * 1e3:.0f} ms", peer, f"{own / theirs:.1f}× as long")]


def arithmetic_in(kernel: Kernel) -> int:
    """The vector multiplies, adds and multiply-adds of one call. It has no subroutine."""
    pattern = r"\tv?(?:fn?m(?:add|sub)\d*|mul|add|sub)pd|\tf(?:ml[as]|mul|add|sub)\tv"
    return len(re.findall(pattern, kernel.assembly()))


def peak_rows() -> list[Row]:
    """The RK4 kernel's arithmetic instructions, against chains of nothing but multiply-adds."""
    analysis, lanes, calls = plan("fliptime", dt=0.02), target().register_lanes, 200_000
    solver = analysis._flips._watch(analysis.integration.integrator)._solver
    step, _ = solver.cpu.kernels(width := solver.cpu.width_for(calls))
    chain = first = symbol("x")
    for _ in range(100):
        chain = chain * chain + 0.1
    peak = compile_kernel({first: 0}, {1: chain}, 8 * lanes)  # eight abreast hide the latency

    def rate(kernel: Kernel, width: int) -> Callable[[], Timed]:
        count = arithmetic_in(kernel)
        block = aligned_zeros(256, width)
        again = np.lib.stride_tricks.as_strided(block, (calls, *block.shape), (0, *block.strides))
        return lambda: (np.array(count), timed(kernel.sweep, again)[1] / (calls * count * lanes))

    undivided = Kernel(step.source.replace("fdiv", "fmul"))
    *owns, (_, best) = race(rate(step, width), rate(undivided, width), rate(peak, 8 * lanes))
    works = "the RK4 kernel's multiplies and adds", "the same, if its divisions were multiplies"
    limit = f"the core's peak: {1e-9 / best:.1f} billion a second"
    return [
        (work, f"{1e-9 / own:.1f} billion a second", limit, f"{best / own:.0%} of it")
        for work, (_, own) in zip(works, owns, strict=True)
    ]


def cores_rows() -> list[Row]:
    def run(workers: int) -> Timed:
        began = time.perf_counter()
        chaoskit.fliptime(grid=round(cores**0.5) * 1024, workers=workers)
        return np.empty(0), time.perf_counter() - began

    cores = min(CPU_COUNT, 16)
    (_, many), (_, one) = race(lambda: run(cores), lambda: run(1), repeats=3)
    work = f"the default flip map on {cores} cores"
    return [(work, f"{many:.2f} s", f"one core: {one:.2f} s", f"{one / many:.2f}× as fast")]


def start_up_rows() -> list[Row]:
    compileall.compile_dir(Path(chaoskit.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:

        def python(*args: str) -> Callable[[], Timed]:
            def run() -> Timed:
                began, env = time.perf_counter(), os.environ | {"CHAOSKIT_CACHE_DIR": folder}
                command = [sys.executable, *args]
                subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
                return np.empty(0), time.perf_counter() - began

            return run

        run = "-m", "chaoskit", "fliptime", "--grid", "48", "--overwrite"
        _, first = python(*run)()
        libraries = python("-c", "import numba, zarr, dask.threaded, typer")
        Path(folder, "arm7.urdf").write_text(seven_joints(), encoding="utf-8")
        simulate = "-m", "chaoskit", "simulate", "--t-max", "0.1", "--overwrite"
        (_, warm), (_, floor), (_, own), (_, arm) = race(
            python(*run),
            libraries,
            python(*run, "--system", FILE),
            python(*simulate, "--system", "arm7.urdf"),
        )
        large = python(*run[:3], "--grid=2048", "--dt=0.02", "--workers=1", "--overwrite")
        # A sample that takes as long, or only one side could fall wholly in a quick spell.
        many = np.tile(ANGLES, 8)
        fixed = *run[:3], "--dt=0.02", "--workers=1", "--overwrite", "--no-shortcuts"
        (_, whole), (cells, sample), (_, every), (_, small) = race(
            large,
            lambda: peers.plain_numba(*many),
            python(*fixed, "--grid=1024"),
            python(*fixed, "--grid=32"),
            repeats=5,
        )
    plain = sample * 2048**2 / len(cells)
    imports = f"importing numba, zarr, dask and typer: {floor:.2f} s"
    return [
        (
            "the whole command, `--grid 2048 --dt 0.02 --workers 1`, shortcuts on",
            f"{whole:.1f} s",
            f"`plain_numba`, from a sample: {plain:.0f} s",
            f"{plain / whole:.0f}× as fast",
        ),
        (
            "the same at `--grid 1024 --no-shortcuts`, less its start-up",
            f"{every - small:.1f} s",
            f"`plain_numba`, from a sample: {plain / 4:.0f} s",
            f"{plain / 4 / (every - small):.1f}× as fast",
        ),
        ("`fliptime --grid 48`, warm", f"{warm:.2f} s", imports, f"{warm / floor:.1f}× as long"),
        ("the same, of `examples/double.toml`", f"{own:.2f} s", "", f"{own - warm:+.2f} s"),
        ("the same, the very first time", f"{first:.1f} s", "", ""),
        ("`simulate --t-max 0.1` of a 7-joint arm", f"{arm:.1f} s", "", ""),
    ]


MEASURES = {
    "dt": fixed_step_rows,
    "float32": float32_rows,
    "flip": flip_rows,
    "odeint": odeint_rows,
    "prince9": prince9_rows,
    "lyapunov": lyapunov_rows,
    "file": file_rows,
    "right": accuracy_rows,
    "peak": peak_rows,
    "host": lambda: host_rows("all but the driver, in `--grid 4096`"),
    "host-no-shortcuts": lambda: host_rows("the same, with `--no-shortcuts`", no_shortcuts=True),
    "cores": cores_rows,
    "commands": start_up_rows,
    "lorenz": spectrum_rows,
    "robots": robot_rows,
    "walkers": basin_rows,
    "single": single_rows,
}

if __name__ == "__main__":
    print_table(__doc__, MEASURES)
