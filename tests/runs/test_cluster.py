"""Against a real scheduler and workers, each in its own process, on loopback."""

import io
import pickle
import shutil
import socket
from pathlib import Path

import cloudpickle
import distributed
import numpy as np
import pytest
from clusters import Cluster
from helpers import launch, snapshot, tiles_done, wait_until

import chaoskit
from chaoskit.runs import cluster as runs

pytestmark = pytest.mark.slow

QUICK = "fliptime --grid 200 --t-max 1"


@pytest.fixture
def empty_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_worker()
        yield cluster


@pytest.mark.parametrize(
    "line",
    [
        f"{QUICK} --verify",
        "lyapunov --random 50 --t-max 1 --classify",
        "sweep --random 50 --x energy=0,9 --t-max 1 --observe maximum(p1) --until tip_y>1",
        "attractors --system magnetic --grid 70",
        "energy --grid 9 --dt 0.01 --t-max 1",
    ],
)
def test_a_cluster_makes_the_same_store_as_threads(cli, cluster, line):
    assert cli(f"{line} -o far.zarr --scheduler {cluster.address}").code == 0
    cli(f"{line} -o near.zarr")
    assert snapshot("far.zarr") == snapshot("near.zarr")


def test_workers_extend_a_map_and_refine_it(cli, cluster):
    cli(f"{QUICK} --refine -o old.zarr")
    line = "fliptime --extend old.zarr --t-max 3"
    assert cli(f"{line} -o far.zarr --scheduler {cluster.address}").code == 0
    cli(f"{QUICK} --t-max 3 --refine -o near.zarr")
    assert snapshot("far.zarr") == snapshot("near.zarr")


def test_a_notebooks_system_and_its_starts_reach_the_workers(cluster):
    swing = chaoskit.System(lambda a, w, k=2: (w, -k * np.sin(a)), {"a": 1, "w": 0}, angles=["a"])
    options = {"system": swing, "starts": {"w": np.linspace(0, 5, 5000), "tag": ["x"] * 5000}}
    chaoskit.fliptime(**options, out="far.zarr", client=cluster.client)
    chaoskit.fliptime(**options, out="near.zarr")
    assert snapshot("far.zarr") == snapshot("near.zarr")


def test_a_cluster_repairs_a_store_and_is_found_by_its_file(cli, cluster):
    cli(f"{QUICK} -o map.zarr")
    whole = snapshot("map.zarr")
    Path("map.zarr/flip_arm/c/1/1").unlink()
    assert "Resuming" in cli(f"{QUICK} -o map.zarr --scheduler {cluster.file}").err
    assert snapshot("map.zarr") == whole


def test_a_client_in_python_with_few_tasks_in_flight(cluster, monkeypatch):
    client, submit, in_flight = cluster.client, cluster.client.submit, []
    monkeypatch.setattr(
        client,
        "submit",
        lambda *args, **options: in_flight.append(len(client.futures)) or submit(*args, **options),
    )
    assert chaoskit.fliptime(grid=512, t_max=0.2, client=client).identical(
        chaoskit.fliptime(grid=512, t_max=0.2)
    )
    assert len(in_flight) == 32
    assert max(in_flight) <= 4
    assert client.submit(abs, -1).result() == 1


def test_a_tile_that_fails_is_tried_again(cli, cluster):
    def fail_once():
        from chaoskit.store.writer import Writer

        def broken(*_):
            Writer.write = write
            raise OSError("a passing fault")

        write, Writer.write = Writer.write, broken

    cluster.client.run(fail_once)
    assert cli(f"{QUICK} -o map.zarr --scheduler {cluster.address}").code == 0
    assert "a passing fault" in (cluster.folder / "worker.log").read_text()


def test_a_worker_is_killed_and_then_all_of_them(cli, empty_cluster):
    line = "fliptime --grid 640 --tol 1e-11"
    workers = [empty_cluster.add_worker() for _ in range(2)]
    remote = f"{line} -o far.zarr --scheduler {empty_cluster.address} --patience 2"
    with launch(remote) as process:
        for worker, tiles in zip(workers, (4, 24), strict=True):
            wait_until(lambda tiles=tiles: tiles_done("far.zarr") >= tiles)
            worker.kill()
        _, err = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "no workers" in err
    assert "is kept" in err

    empty_cluster.add_worker()
    assert "Resuming" in cli(remote).err
    cli(f"{line} -o near.zarr")
    assert snapshot("far.zarr") == snapshot("near.zarr")


def test_a_scheduler_that_dies(empty_cluster):
    empty_cluster.add_worker()
    empty_cluster.client.close()
    with launch(f"fliptime --grid 1024 -o map.zarr --scheduler {empty_cluster.address}") as process:
        wait_until(lambda: tiles_done("map.zarr"))
        empty_cluster.scheduler.kill()
        _, err = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "scheduler was lost" in err
    assert "Traceback" not in err


def test_no_workers_or_another_version_are_named_before_anything_is_written(
    cli, empty_cluster, tmp_path
):
    line = f"{QUICK} --scheduler {empty_cluster.address} --patience 0.5"
    assert "no workers for 0.5 s" in cli(line).err

    other = empty_cluster.folder / "other" / "chaoskit"
    shutil.copytree(Path(chaoskit.__file__).parent, other)
    version = other / "version.py"
    version.write_text(version.read_text().replace(chaoskit.__version__, "0.0.1"))
    empty_cluster.add_worker(PYTHONPATH=str(other.parent))
    reply = cli(line)
    assert reply.code == 1
    assert "has chaoskit 0.0.1" in reply.err
    assert not list(tmp_path.iterdir())


def test_what_travels_needs_only_the_standard_library(cluster, monkeypatch):
    sent = []
    for name in ("run", "submit"):
        send = getattr(cluster.client, name)
        monkeypatch.setattr(
            cluster.client, name, lambda *a, send=send, **k: sent.append(a) or send(*a, **k)
        )
    chaoskit.fliptime(grid=2, client=cluster.client)

    class Stranger(pickle.Unpickler):
        def find_class(self, module, name):
            assert module in ("builtins", "functools")  # bytecode would need cloudpickle
            return super().find_class(module, name)

    assert len(sent) == 3
    Stranger(io.BytesIO(cloudpickle.dumps(sent))).load()


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ("import platform; platform.python_version = lambda: '3.99.1'", "on Python 3.99, and"),
        (
            "import sys; sys.modules.update({'chaoskit': None, 'chaoskit.version': None})",
            "cannot import chaoskit",
        ),
    ],
)
def test_an_unfit_worker_that_joins_late_is_named(empty_cluster, monkeypatch, change, finding):
    client, run_tiles = empty_cluster.client, runs.Cluster.run_tiles
    empty_cluster.add_worker()

    def after_the_check(*arguments):
        client.run(lambda: exec(change, {}))
        run_tiles(*arguments)

    monkeypatch.setattr(runs.Cluster, "run_tiles", after_the_check)
    with pytest.raises(chaoskit.RunError, match=finding):
        chaoskit.fliptime(grid=2, client=client)


def test_an_adaptive_cluster_is_made_to_start_a_worker():
    place = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": "."}
    place["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, **place) as adaptive:
        adaptive.adapt(minimum=0, maximum=1, interval="100ms")
        with distributed.Client(adaptive, set_as_default=False) as client:
            far = chaoskit.fliptime(grid=8, client=client, patience=60)
    assert far.identical(chaoskit.fliptime(grid=8))


@pytest.mark.skipif(
    not Path("/proc/self/cwd").exists(), reason="needs a path of each process's own"
)
def test_a_store_that_the_workers_cannot_see(cli, cluster):
    reply = cli(f"{QUICK} -o /proc/self/cwd/map.zarr --scheduler {cluster.address}")
    assert reply.code == 1
    assert "no access to the store" in reply.err
    assert not (cluster.folder / "map.zarr").exists()


def test_a_scheduler_that_does_not_answer(cli, monkeypatch):
    monkeypatch.setattr("chaoskit.runs.cluster._SECONDS_TO_CONNECT", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        reply = cli(f"{QUICK} --scheduler tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert reply.code == 1
    assert "No dask scheduler answers" in reply.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{QUICK} --scheduler nothing.json", "does not exist"),
        (f"{QUICK} --scheduler nothing.json --workers 2", "--workers does not apply"),
        (f"{QUICK} --patience 5", "only with --scheduler"),
        ("lyapunov --scheduler nothing.json", "only to maps"),
    ],
)
def test_bad_input(cli, line, cause):
    reply = cli(line)
    assert reply.code == 2
    assert cause in reply.err
