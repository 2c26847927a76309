"""On a machine with a GPU: runs its tests, and then times it beside its peers.

Install them first: `pip install ".[test]" cupy-cuda12x "jax[cuda12]" diffrax`. An argument sets the
side of the largest map, which at 32768 needs 5 GB of disk.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np

from chaoskit.cells.planning import plan
from chaoskit.engine.gpu import cuda
from chaoskit.engine.gpu.card import Stream, card_number

ROOT = Path(__file__).parents[1]
# Every cell here has the energy to flip, so no shortcut applies.
BOX = {"x": "theta1=2.2:3.1", "y": "theta2=-3:2.9"}

PEERS = r"""
extern "C" __global__ void peak(double* out, double a) {
    double x[8];
    for (int j = 0; j < 8; j++) x[j] = threadIdx.x + j;
    #pragma unroll 16
    for (int i = 0; i < 32768; i++)
        for (int j = 0; j < 8; j++) x[j] = fma(x[j], a, 0.5);
    for (int j = 1; j < 8; j++) x[0] += x[j];
    out[blockIdx.x * blockDim.x + threadIdx.x] = x[0];
}

__device__ double4 rhs(double4 s) {
    double sine = sin(s.x - s.y), cosine = cos(s.x - s.y), mass = 2 - cosine * cosine;
    double p = -sine * s.w * s.w - 19.62 * sin(s.x), q = sine * s.z * s.z - 9.81 * sin(s.y);
    return {s.z, s.w, (p - cosine * q) / mass, (2 * q - cosine * p) / mass};
}

__device__ double4 moved(double4 s, double4 k, double h) {
    return {s.x + h * k.x, s.y + h * k.y, s.z + h * k.z, s.w + h * k.w};
}

extern "C" __global__ void flips(const double* theta1, const double* theta2, double* times) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x, step = 0;
    double4 s = {theta1[cell], theta2[cell], 0, 0};
    for (const double h = 0.02; step < 500 && fabs(s.y) <= 3.141592653589793; step++) {
        double4 a = rhs(s), b = rhs(moved(s, a, h / 2));
        double4 c = rhs(moved(s, b, h / 2)), d = rhs(moved(s, c, h));
        s = moved(moved(moved(moved(s, a, h / 6), b, h / 3), c, h / 3), d, h / 6);
    }
    times[cell] = 0.02 * step;
}
"""


def best_of(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(4):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def starts(side: int) -> dict:
    return plan("fliptime", grid=side, **BOX).starts.values()


def ours(side: int, **options: object) -> tuple[np.ndarray, float, float]:
    """Flip times, the seconds of the launches alone, and float64 operations a second."""
    solver = plan("fliptime", grid=2, device="cuda", **options)
    watch = solver._flips._watch(solver.integration.integrator)
    solver, values, launches, jobs = watch._solver, watch.completed(starts(side)), [], []
    launch, work = Stream.launch, solver._work

    def clocked(*arguments: object) -> None:
        began = time.perf_counter()
        launch(*arguments)
        launches.append(time.perf_counter() - began)

    solver._work = lambda job: jobs.append(job) or work(job)
    with mock.patch.object(Stream, "launch", clocked):
        for _ in range(3):
            launches.clear()
            jobs.clear()
            ends = solver.solve(values, 10.0)
    # The step is the longest stretch with no label. The rest serves events, and seldom runs.
    stretches = cuda.ptx(solver.source(jobs[0])).decode().split("$L__BB")
    operations = max(len(re.findall(r"(fma|mul|add|sub)\.rn\.f64", each)) for each in stretches)
    times = np.where(ends.status == 1, ends.time, np.inf)
    return times, sum(launches), operations * ends.steps.sum() / sum(launches)


def peak_and_plain(side: int) -> tuple[float, float]:
    """The card's multiply-adds a second, and the seconds of RK4 with a pendulum for each thread."""
    import cupy

    module, values, out = cupy.RawModule(code=PEERS), starts(side), cupy.empty(side**2)
    angles = [cupy.asarray(values[name]) for name in ("theta1", "theta2")]

    def run(name: str, *arguments: object) -> None:
        module.get_function(name)((side**2 // 128,), (128,), arguments)
        cupy.cuda.runtime.deviceSynchronize()

    peak = 8 * 32768 * side**2 / best_of(lambda: run("peak", out, np.float64(0.9)))
    return peak, best_of(lambda: run("flips", *angles, out))


def with_diffrax(side: int) -> tuple[np.ndarray, float]:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import diffrax
    import jax
    import optimistix
    from jax import numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def rhs(_time: float, s: jax.Array, _args: None) -> jax.Array:
        sine, cosine = jnp.sin(s[0] - s[1]), jnp.cos(s[0] - s[1])
        p, q = -sine * s[3] ** 2 - 19.62 * jnp.sin(s[0]), sine * s[2] ** 2 - 9.81 * jnp.sin(s[1])
        mass = 2 - cosine**2
        return jnp.array([s[2], s[3], (p - cosine * q) / mass, (2 * q - cosine * p) / mass])

    flip = diffrax.Event(
        lambda t, y, args, **_: y[1] ** 2 - np.pi**2, optimistix.Newton(1e-9, 1e-9)
    )
    control = {"stepsize_controller": diffrax.PIDController(1e-9, 1e-9), "throw": False}

    @jax.jit
    @jax.vmap
    def solve(theta1: float, theta2: float) -> jax.Array:
        problem = diffrax.ODETerm(rhs), diffrax.Dopri8(), 0.0, 10.0, 0.01
        found = diffrax.diffeqsolve(
            *problem, jnp.array([theta1, theta2, 0, 0]), event=flip, **control
        )
        return jnp.where(found.event_mask, found.ts[-1], jnp.inf)

    angles = [jnp.asarray(starts(side)[name]) for name in ("theta1", "theta2")]
    return np.asarray(solve(*angles)), best_of(lambda: solve(*angles).block_until_ready())


def whole_command(side: int) -> float:
    command = [sys.executable, "-m", "chaoskit", "fliptime", "--device=cuda", f"--grid={side}"]
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began


def right(times: np.ndarray, truth: np.ndarray) -> str:
    return f"{np.isclose(times, truth, rtol=0, atol=1e-3).mean():.2%} right"


if __name__ == "__main__":
    print(card_number(0).model, flush=True)
    subprocess.run(
        [sys.executable, "-m", "pytest", "-k", "card", "tests/engine/test_gpu.py"],
        cwd=ROOT,
        check=True,
    )
    peak, plain = peak_and_plain(2048)
    print(f"The default flip map's kernel: {ours(2048)[2] / peak:.0%} of the card's peak")
    print(f"RK4 at 0.02: {plain / ours(2048, dt=0.02)[1]:.1f}× a plain CUDA kernel", flush=True)
    (times, own, _), (theirs, peer), truth = (
        ours(1024),
        with_diffrax(1024),
        ours(1024, tol=1e-14)[0],
    )
    print(f"Flips: {peer / own:.0f}× diffrax; {right(times, truth)} against {right(theirs, truth)}")
    side = int(sys.argv[1]) if sys.argv[1:] else 32768
    print(f"chaoskit fliptime --grid {side} --device cuda: {whole_command(side):.1f} s")
