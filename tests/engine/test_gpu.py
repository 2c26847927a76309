"""A GPU gives the CPU's bits. Tests run on the emulator, and on a real card if there is one."""

import ctypes
import functools
import importlib.util
import logging
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from pathlib import Path
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
import pytest
from clusters import Cluster
from helpers import ROOT, flow, snapshot, tiles_done, warnings_allowed

import chaoskit
from chaoskit.cells.planning import plan
from chaoskit.engine.gpu import card, cuda, emulator, module
from chaoskit.engine.gpu.solver import GpuSolver
from chaoskit.engine.solver import Solver
from chaoskit.engine.wasm.module import Module
from chaoskit.kernels.jit import host_machine
from chaoskit.kernels.precision import FLOAT64
from chaoskit.runs.cluster import connected, take_turns

pytestmark = warnings_allowed

QUICK = "fliptime --grid 128 --t-max 0.5"
Failure = IntEnum(
    "Failure",
    {
        "CUDA_ERROR_OUT_OF_MEMORY": 2,
        "CUDA_ERROR_NO_DEVICE": 100,
        "CUDA_ERROR_INVALID_PTX": 218,
        "CUDA_ERROR_LAUNCH_FAILED": 719,
    },
)


def has_a_card():
    try:
        return card.count_of(cuda.driver()) > 0
    except chaoskit.InputError:
        return False


@pytest.fixture
def emulated(monkeypatch):
    monkeypatch.setenv(card.EMULATOR, "1")


@pytest.fixture(params=["emulator", "card"])
def gpu(request, monkeypatch):
    if request.param == "card" and not has_a_card():
        pytest.skip("needs a GPU")
    monkeypatch.setenv(card.EMULATOR, str(int(request.param == "emulator")))


@pytest.fixture
def new_driver(monkeypatch):
    """An emulator that no card has met yet."""
    driver = emulator.Driver()
    monkeypatch.setattr(card, "_backend", lambda _: (driver, emulator.image))
    return driver


FRICTION = flow({"x": 1.05, "v": 0}, x="v", v="-x - 0.1*sign(v) + exp(-((t - 3)/0.01)^2)")
STIFF = flow({"x": 2, "v": 0, "m": 300}, x="v", v="m*(1 - x^2)*v - x + sign(sin(t/9))/9", m="0")
DECAY = flow({"x": 1}, x="-k*x") | {"parameters": {"k": 1}}
DECAYING = np.round(np.exp(-0.14 * np.arange(20)), 2)
LATE = {"theta2": -0.039306640625}
PHASED = flow({"x": 0.7, "v": 0.1, "phase": 0.1}, x="v", v="cos(phase) - sin(x)", phase="0.7")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("fliptime", {"grid": 24}),
        ("fliptime", {"grid": 12, "dt": 0.02, "arm": "any", "verify": True}),
        ("fliptime", {"grid": 12, "precision": "float32"}),
        ("fliptime", {"grid": 6, "integrator": "prince9", "x": "m2=1:2", "set": {"theta1": 2}}),
        ("fliptime", {"grid": 4, "system": "chain:12", "t_max": 1, "no_shortcuts": True}),
        ("lyapunov", {"grid": 4, "classify": True, "classify_time": 30, "transient": 1}),
        ("lyapunov", {"system": "lorenz", "t_max": 10, "count": 1}),
        ("energy", {"grid": 6, "integrator": "gauss", "t_max": 2}),
        ("energy", {"integrator": "euler", "dt": 0.01, "t_max": 1}),
        ("simulate", {"system": FRICTION, "fan": 70}),
        ("simulate", {"system": ROOT / "examples/ball.toml", "x": "e=0.3,0.9"}),
        ("simulate", {"system": flow({"h": 1}, h="-0.5*sqrt(h)"), "fan": 2}),
        ("simulate", {"system": flow({"x": 0}, x="interp(x, [0, 1, 2], [1, 3, 0])"), "fan": 2}),
        ("simulate", {"system": PHASED, "t_max": 8}),
        ("diverge", {"ensemble": 100, "t_max": 2}),
        ("diverge", {"grid": "3x3", "t_max": 8}),
        ("sweep", {"grid": 6, "t_max": 3, "observe": ["maximum(abs(omega2))", "mean(p1)"]}),
        ("sweep", {"grid": 6, "until": ["tip_y > 1 and tip_x < 0", "omega1 > 6"]}),
        ("sweep", {"system": flow({"x": 1}, x="-1"), "observe": ["sqrt(x)", "maximum(log(x))"]}),
        ("attractors", {"system": flow({"x": 0}, x="x - x^3"), "x": "x=-2:2", "grid": 4}),
        ("poincare", {"random": 5, "t_max": 50}),
        ("bifurcation", {"system": "driven", "x": "drive=1,1.2", "t_max": 50, "lyapunov": True}),
        ("bifurcation", {"system": "lorenz", "x": "rho=5,160", "y": "x=1,2", "t_max": 40}),
        ("fliptime", {"grid": 4, "t_max": 3, "precision": "double-double"}),
        ("fliptime", {"x": "theta1=1.83349609375,2", "set": LATE, "t_max": 50, "refine": True}),
        ("simulate", {"system": FRICTION, "t_max": 4, "precision": "double-double"}),
        ("diverge", {"offset": 1e-20, "t_max": 1, "precision": "double-double"}),
        ("basin", {"system": "simplest-walker", "grid": 8, "steps": 3}),
        ("sweep", {"system": STIFF, "x": "m=0.1:300", "grid": 70, "t_max": 300}),
        ("simulate", {"system": STIFF, "integrator": "rodas", "t_max": 30, "sample_dt": 3}),
        ("gait", {"system": "simplest-walker"}),
        ("fit", {"system": DECAY, "data": {"x": DECAYING}, "sample_dt": 0.2, "free": "k"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_kind_gives_the_same_store(gpu, monkeypatch, kind, options):
    getattr(chaoskit, kind)(**options, out="cpu.zarr")
    monkeypatch.setattr(Solver, "_work", lambda *_: pytest.fail("it ran on the CPU"))
    getattr(chaoskit, kind)(**options, out="gpu.zarr", device="cuda")
    assert snapshot("gpu.zarr") == snapshot("cpu.zarr")


@pytest.mark.slow
def test_lanes_may_pause_after_any_round(gpu, monkeypatch):
    options = {"system": ROOT / "examples/ball.toml", "fan": 70, "t_max": 2, "sample_dt": 0.2}
    chaoskit.simulate(**options, out="cpu.zarr")
    chaoskit.simulate(**options, device="cuda")
    for kernel in card.card_number(0)._kernels.values():
        monkeypatch.setattr(kernel, "rounds", 1)
    monkeypatch.setattr("chaoskit.engine.gpu.solver.next_rounds", lambda *_: 1)
    chaoskit.simulate(**options, out="gpu.zarr", device="cuda")
    assert snapshot("gpu.zarr") == snapshot("cpu.zarr")


def solvers(**options):
    """Of a flip map: the CPU's, and a GPU's."""
    for device in ("cpu", "cuda"):
        analysis = plan("fliptime", grid=2, device=device, **options)
        yield analysis.integration.solver(analysis.starts.system, [])


@pytest.mark.slow
def test_parameters_that_overflow_the_argument_reach_their_own_rows(gpu, monkeypatch):
    monkeypatch.setattr("chaoskit.engine.gpu.solver.MOST_SHARED", 6)
    on_cpu, on_gpu = solvers(dt=0.02)
    for name in ("g", "l2"):
        values = {"theta1": 2.0, name: np.array([1.5, 2.5])}
        np.testing.assert_array_equal(on_gpu.solve(values, 1).state, on_cpu.solve(values, 1).state)


@pytest.mark.slow
def test_a_launch_fills_the_card_and_no_more(new_driver):
    launch, blocks = new_driver.cuLaunchKernel, set()
    new_driver.cuLaunchKernel = lambda *a: blocks.add(a[1]) or launch(*a)
    _, solver = solvers(dt=0.02)
    solver.solve({"theta1": np.linspace(1, 2, 1000)}, 0.1)
    assert blocks == {new_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor()[1]}


@pytest.mark.slow
def test_idle_threads_count_for_no_progress(new_driver):
    (_, solver), shares = solvers(dt=0.02), []
    solver.solve({"theta1": np.linspace(1, 2, 65)}, 0.02 * 640, progress=shares.append)
    assert shares[0] == pytest.approx(0.1, abs=0.01)  # the first launch has 64 rounds


@pytest.mark.slow
def test_each_thread_has_the_context_while_it_works_and_gives_it_back(new_driver):
    depths = Counter()

    def watch(name, change=0):
        function = getattr(new_driver, name)

        def watched(*arguments):
            assert change > 0 or depths[threading.get_ident()], name
            depths[threading.get_ident()] += change
            return function(*arguments)

        setattr(new_driver, name, watched)

    for name in filter(re.compile("cu(Mem|Module|Stream|Launch|Occupancy)").match, dir(new_driver)):
        watch(name)
    watch("cuCtxPushCurrent", 1)
    watch("cuCtxPopCurrent", -1)
    chaoskit.fliptime(grid=128, t_max=0.1, dt=0.02, device="cuda", workers=2)
    assert set(depths.values()) == {0}


ONE_THREAD = """
declare void @lane(ptr, i64)
declare i64 @vote_with_threads(i64)
define i64 @any_in_warp(i64 %vote) {
  %any = call i64 @vote_with_threads(i64 %vote)
  ret i64 %any
}
define void @drive(ptr %argument, i64 %thread) {
  call void @lane(ptr %argument, i64 %thread)
  ret void
}
"""


@pytest.fixture
def in_warps(new_driver, monkeypatch):
    """Gives each of a launch's threads one of the host's. Each 32 wait for one another's votes."""
    own, deserted = threading.local(), []

    class Warp(threading.Barrier):
        def __init__(self):
            super().__init__(32, self.count, timeout=60)
            self.votes = []

        def count(self):
            self.result, self.votes = any(self.votes), []

    @ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
    def vote(value):
        own.warp.votes.append(value)
        try:
            own.warp.wait()
        except threading.BrokenBarrierError:
            deserted.append(own.warp)
            return 0
        return own.warp.result

    def launch(function, blocks, _y, _z, threads, *details):
        warps = [Warp() for _ in range(blocks * threads // 32)]

        def run(thread):
            own.warp = warps[thread // 32]
            function[1](ctypes.c_void_p.from_address(details[-2]), thread)

        with ThreadPoolExecutor(blocks * threads) as pool:
            list(pool.map(run, range(blocks * threads)))
        assert not deserted, "a thread left its warp to vote without it"
        return (emulator.CUresult(0),)

    llvm.add_symbol("vote_with_threads", ctypes.cast(vote, ctypes.c_void_p).value)
    monkeypatch.setattr(emulator, "_ENTRY", ONE_THREAD)
    new_driver.cuLaunchKernel = launch
    yield  # which keeps `vote` alive


@pytest.mark.slow
def test_threads_may_run_at_once_and_fill_the_records(in_warps, monkeypatch):
    monkeypatch.setattr("chaoskit.engine.gpu.solver.RECORDS_AT_ONCE", 50)
    monkeypatch.setattr("chaoskit.engine.gpu.solver._RECORDS_FOR_A_THREAD", 0)
    options = {"system": ROOT / "examples/ball.toml", "fan": 150, "t_max": 0.6, "sample_dt": 0.2}
    chaoskit.simulate(**options, out="cpu.zarr")
    chaoskit.simulate(**options, out="gpu.zarr", device="cuda")
    assert snapshot("gpu.zarr") == snapshot("cpu.zarr")


@pytest.mark.slow
def test_progress_is_told_and_can_stop_a_long_job(gpu):
    analysis, shares = plan("energy", grid=2, t_max=1e7, device="cuda"), []

    def stop_soon(share):
        shares.append(share)
        if len(shares) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        analysis.solve_cells(np.arange(4), stop_soon)
    assert 0 < shares[0] < shares[3] < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("failure", "cause"),
    [(Failure(2), "GPU cuda:0 is full"), (Failure(719), "GPU cuda:0 failed.*LAUNCH_FAILED")],
)
def test_a_card_that_fails_loses_no_tile_and_the_cpu_goes_on(cli, new_driver, failure, cause):
    launch = new_driver.cuLaunchKernel
    new_driver.cuLaunchKernel = lambda *a: (failure,) if tiles_done("map.zarr") else launch(*a)
    reply = cli(f"{QUICK} -o map.zarr --device cuda --workers 1")
    assert reply.code == 1
    assert re.search(cause, reply.err)
    assert "50.0% of its cells are done" in cli(f"{QUICK} -o map.zarr").err
    cli(f"{QUICK} -o whole.zarr")
    assert snapshot("map.zarr") == snapshot("whole.zarr")


@pytest.mark.slow
def test_a_cards_memory_does_not_grow_with_the_tiles(new_driver):
    def held(grid):
        chaoskit.fliptime(grid=grid, t_max=0.1, no_shortcuts=True, device="cuda", workers=1)
        return sum(block.nbytes for block in new_driver.memory.values())

    assert held(64) == held(256) > 0


@pytest.mark.slow
def test_a_card_that_is_slow_in_float64_mentions_float32(cli, new_driver, caplog):
    caplog.set_level(logging.INFO, "chaoskit")
    new_driver.cuDeviceGetAttribute = lambda *_: (emulator.CUresult(0), 64)
    assert "float32" not in cli("fliptime --grid 2 --device cuda --precision float32").err
    assert "64 times as slow" in cli("fliptime --grid 2 --device cuda").err


def no_library():
    raise RuntimeError("Failed to dlopen libcuda.so.1")


@pytest.mark.parametrize(
    ("driver", "cause"),
    [
        (None, "extra [cuda]"),
        ({"cuDriverGetVersion": no_library}, "needs NVIDIA's driver"),
        ({"cuDriverGetVersion": lambda: (0, 11040)}, "too old: it has CUDA 11"),
        (
            {"cuDriverGetVersion": lambda: (0, 12000), "cuInit": lambda _: (Failure(100),)},
            "finds no GPU",
        ),
    ],
)
def test_what_is_missing_is_named(cli, monkeypatch, tmp_path, driver, cause):
    monkeypatch.delenv(card.EMULATOR, raising=False)
    monkeypatch.setattr(card, "_backend", card._backend.__wrapped__)
    bindings = driver and SimpleNamespace(driver=SimpleNamespace(**driver))
    monkeypatch.setitem(sys.modules, "cuda.bindings", bindings)
    reply = cli("fliptime --device cuda")
    assert (reply.code, cause in reply.err, "GPU" in reply.err) == (2, True, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "line", ["fliptime --device cuda:7", "fliptime --device gpu", "ik --lengths 1,1 --device cuda"]
)
def test_a_device_that_cannot_serve(cli, emulated, line):
    reply = cli(line)
    assert (reply.code, "GPU" in reply.err) == (2, True)


def test_the_emulator_has_only_the_real_drivers_names():
    driver = pytest.importorskip("cuda.bindings.driver")
    assert {name for name in vars(emulator.Driver) if name[:2].lower() == "cu"} <= set(dir(driver))
    for attribute in emulator.Driver.CUdevice_attribute:
        assert attribute.name in driver.CUdevice_attribute.__members__
    for option in emulator.Driver.CUjit_option:
        assert getattr(driver.CUjit_option, option.name) == option.value


def test_workers_on_one_host_take_different_cards():
    turns = take_turns(dict.fromkeys(["tcp://a:5", "tcp://a:7", "tcp://b:1"]), {})
    assert turns == {"tcp://a:5": 0, "tcp://a:7": 1, "tcp://b:1": 0}
    later = dict.fromkeys(["tcp://a:7", "tcp://a:9"])
    assert take_turns(later, turns) == {"tcp://a:7": 1, "tcp://a:9": 0}


@pytest.mark.parametrize(
    "views", [["0,1,2,3", "1,2,3,0", "2,3,0,1", "3,0,1,2"], ["0,1", "0,1", "2,3", "2,3"]]
)
def test_workers_that_were_shown_their_own_cards_use_them_all(views):
    visible = {f"tcp://a:{port}": view for port, view in enumerate(views)}
    turns = take_turns(visible, {})
    assert {visible[worker].split(",")[turn] for worker, turn in turns.items()} == set("0123")


@pytest.mark.slow
def test_a_cluster_asks_its_workers_which_cards_they_see(monkeypatch, tmp_path):
    with Cluster(tmp_path) as cluster:
        for view in ("0,1", "1,0"):
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", view)
            cluster.add_worker()
        cluster.client.wait_for_workers(2)
        with connected(cluster.client, 1, False, "cuda") as pool:
            assert list(pool._turns.values()) == [0, 0]


@pytest.mark.parametrize(("setting", "queues"), [("", 8), ("2", 2), ("many", 8)])
def test_a_card_has_no_more_streams_than_queues(new_driver, monkeypatch, setting, queues):
    monkeypatch.setenv("CUDA_DEVICE_MAX_CONNECTIONS", setting)
    own, all_at_once = card.card_number(0), threading.Barrier(queues, timeout=60)

    def work(_):
        with own.stream() as stream:
            all_at_once.wait()
            time.sleep(0.02)  # room for the other threads to get in, if they can
            return stream

    with ThreadPoolExecutor(3 * queues) as pool:
        assert len(set(pool.map(work, range(3 * queues)))) == queues


@pytest.mark.slow
def test_a_refused_kernel_is_told_with_the_compilers_log(cli, new_driver):
    def refuse(_image, _count, options, values):
        given, said = dict(zip(options, values, strict=True)), b"ptxas fatal: out of registers\n"
        given[new_driver.CUjit_option.CU_JIT_ERROR_LOG_BUFFER][: len(said)] = said
        return Failure.CUDA_ERROR_INVALID_PTX, None

    new_driver.cuModuleLoadDataEx = refuse
    reply = cli("fliptime --grid 2 --dt 0.1 --device cuda")
    assert reply.code == 1
    assert re.search("INVALID_PTX.*out of registers", " ".join(reply.err.split()))


def test_threads_with_a_cold_cache_start_one_compiler(emulated, monkeypatch, tmp_path):
    started = []

    def compiler(command, **_):
        started.append(command)
        time.sleep(0.2)
        return SimpleNamespace(returncode=0, stdout="")

    own = [[*solvers(dt=0.02)][1].traced for _ in range(3)]
    monkeypatch.setattr(module, "folder_for_this_source", lambda: tmp_path)
    monkeypatch.setattr(module, "_thread", functools.cache(module._thread.__wrapped__))
    monkeypatch.setattr(module, "subprocess", SimpleNamespace(run=compiler))

    def source(solver):
        return module.source_of(solver, FLOAT64, (), np.arange(4), with_partner=False)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(source, own))
    assert len(started) == 1


def test_only_the_hosts_triple_is_changed_on_windows(monkeypatch):
    monkeypatch.setattr(llvm.targets, "os", SimpleNamespace(name="nt"))
    assert Module()._machine.triple == "wasm32-unknown-unknown"
    assert cuda._machine.__wrapped__().triple == "nvptx64-nvidia-cuda"
    assert host_machine(effort=0).triple.endswith("-elf")


@pytest.mark.slow
def test_only_a_clusters_workers_need_a_card(gpu, monkeypatch, tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.add_worker()
        monkeypatch.setattr(card, "_backend", lambda *_: pytest.fail("the client asked"))
        ds = chaoskit.fliptime(grid=8, client=cluster.client, device="cuda")
        with pytest.raises(chaoskit.RunError, match="no GPU cuda:99"):
            chaoskit.fliptime(grid=8, client=cluster.client, device="cuda:99")
    assert ds.identical(chaoskit.fliptime(grid=8))


@pytest.mark.slow
def test_a_zoom_is_the_same_picture(gpu, monkeypatch):
    ds = chaoskit.fliptime(grid=8, t_max=2)
    options = {"factor": 2, "to": (2, 2), "size": (160, 90)}
    chaoskit.animate(ds, "cpu.png", **options)
    monkeypatch.setattr(Solver, "_work", lambda *_: pytest.fail("it ran on the CPU"))
    chaoskit.animate(ds, "gpu.png", **options, device="cuda")
    assert Path("gpu.png").read_bytes() == Path("cpu.png").read_bytes()


@pytest.mark.slow
def test_the_benchmark_runs_and_leaks_none_of_the_cards_memory(new_driver):
    from gpu import ours

    times, seconds, rate = ours(2, dt=0.02)
    held = len(new_driver.memory)
    ours(2, dt=0.02)
    assert len(new_driver.memory) == held
    assert times.shape == (4,)
    assert rate * seconds > 0


def assembled(kind, **options):
    """The PTX of a map's kernel, and what ptxas says of it for an H100."""
    if not importlib.util.find_spec("nvidia"):
        pytest.skip("needs NVIDIA's ptxas")
    from nvidia import cuda_nvcc

    class Found(Exception):
        pass

    def catch(solver, job):
        raise Found(solver.source(job))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Found) as found:
        patch.setattr(GpuSolver, "_work", catch)
        analysis = plan(kind, **options, device="cuda")
        analysis.solve_cells(np.arange(4), None)
    ptx = cuda.ptx(*found.value.args).rstrip(b"\0").decode()
    Path("drive.ptx").write_text(ptx)
    ptxas = Path(next(iter(cuda_nvcc.__path__)), "bin", "ptxas")
    run = subprocess.run([ptxas, "-v", "-arch=sm_90", "drive.ptx"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert ".extern" not in ptx
    assert ptx.count("vote.sync") == 1
    assert not re.search(r"\b(add|sub|mul|mad)\.f(32|64)|\.approx|\.ftz|div\.full", ptx)
    return run.stderr


@pytest.mark.slow
def test_double_double_assembles_with_no_operation_left_to_fuse(emulated):
    assert "registers" in assembled("fliptime", grid=2, precision="double-double")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("fliptime", {}),
        ("fliptime", {"dt": 0.02}),
        ("fliptime", {"integrator": "prince9"}),
        ("fliptime", {"precision": "float32"}),
        ("lyapunov", {"integrator": "dop853"}),
        ("energy", {}),
    ],
)
def test_the_pendulums_lanes_live_in_registers(emulated, kind, options):
    report = assembled(kind, grid=2, **options)
    assert "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in report, report


@pytest.mark.slow
def test_with_two_triggers_nothing_spills_either(emulated):
    assert " 0 bytes spill stores" in assembled("fliptime", grid=2, arm="any")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("fliptime", {"verify": True, "precision": "float32", "dt": 0.02}),
        ("fliptime", {"system": "chain:12"}),
        ("lyapunov", {}),
        ("lyapunov", {"system": FRICTION, "x": "x=0:1", "y": "v=0:1"}),
        ("basin", {}),
    ],
)
def test_other_kernels_assemble(emulated, kind, options):
    assert "registers" in assembled(kind, grid=2, **options)
