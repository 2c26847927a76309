"""Kills runs at random moments, and compares each finished store with an undisturbed one.

It gives the counts in docs/large-runs.md, needs the extra [test], and takes about a quarter of an
hour. An argument sets the number of kills. A store is killed again and again until it is finished.
"""

import contextlib
import logging
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import fsspec
from distributed import LocalCluster, Nanny, Status
from moto.server import ThreadedMotoServer

FLIPS = "fliptime --grid 640 --verify --t-max 5"
EXPONENTS = "lyapunov --grid 256 --t-max 15"
SECTION = "poincare --set energy=-15 --random 1000 --t-max 800"
RUNS = [
    ("folder", FLIPS),
    ("folder", "simulate --fan 2000 --t-max 300 --sample-dt 1"),
    ("folder", SECTION),
    ("folder", "bifurcation --system driven --x drive=1:1.5 --t-max 20000 --lyapunov"),
    ("folder", "diverge --ensemble 8000"),
    ("S3", EXPONENTS),
    ("S3", SECTION),
    ("cluster", FLIPS),
    ("cluster", EXPONENTS),
]


@contextlib.contextmanager
def local_s3() -> Iterator[None]:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    os.environ["AWS_ACCESS_KEY_ID"] = os.environ["AWS_SECRET_ACCESS_KEY"] = "dummy"
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    fsspec.filesystem("s3").mkdir("kills")
    yield
    server.stop()


def contents(store: str) -> dict[str, bytes]:
    files, root = fsspec.url_to_fs(store, use_listings_cache=False)
    return {key.removeprefix(root): files.cat_file(key) for key in files.find(root)}


def is_at_work(nanny: Nanny) -> bool:
    return bool(nanny.pid and nanny.process and nanny.process.status is Status.running)


def is_cut_short(line: str, seconds: float, nanny: Nanny | None = None) -> bool:
    """Runs `line`, and after so long kills it, and with it the worker of a cluster's `nanny`."""
    command = [sys.executable, "-m", "chaoskit", *line.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            _, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            if nanny and is_at_work(nanny):  # one that is killed as it starts has no successor
                with contextlib.suppress(ProcessLookupError):
                    os.kill(nanny.pid, signal.SIGKILL)
            process.send_signal(random.choice([signal.SIGKILL] * 3 + [signal.SIGINT]))
            process.communicate()
            return True
    if process.returncode:
        raise SystemExit(f"chaoskit {line} failed: {errors.decode()}")
    return False


def timed(line: str) -> float:
    began = time.perf_counter()
    is_cut_short(line, 600)
    return time.perf_counter() - began


def tally(place: str, line: str, kills: int, folder: Path, cluster: LocalCluster) -> Counter[str]:
    root = f"s3://kills/{folder.name}" if place == "S3" else str(folder)
    start_up, line_alone = timed(f"fliptime --grid 2 -o {folder}/small.zarr"), line
    line += f" --scheduler {cluster.scheduler_address}" if place == "cluster" else ""
    timed(f"{line_alone} -o {folder}/whole.zarr")
    whole, seconds = contents(f"{folder}/whole.zarr"), timed(f"{line} -o {root}/timed.zarr")
    counts = Counter[str]()
    while counts["kills"] < kills:
        store = f"{root}/{counts['stores']}.zarr"
        while True:
            moment = random.uniform(0.7 * start_up, seconds) if counts["kills"] < kills else 600
            workers = cluster.workers.values()
            victim = random.choice([None, None, *workers]) if place == "cluster" else None
            if not is_cut_short(f"{line} -o {store}", moment, victim):
                break
            counts["kills"] += 1
        counts["stores"] += 1
        counts["equal"] += contents(store) == whole
    return counts


if __name__ == "__main__":
    random.seed(0)
    total = int(sys.argv[1]) if sys.argv[1:] else 200
    quiet = {"dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with (
        local_s3(),
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster,
    ):
        print("| Place | Run | Kills | Stores | The same to the byte |\n|---|---|---|---|---|")
        for number, (place, line) in enumerate(RUNS):
            with tempfile.TemporaryDirectory() as folder:
                kills = len(range(number, total, len(RUNS)))
                counts = tally(place, line, kills, Path(folder), cluster)
            figures = " | ".join(str(counts[name]) for name in ("kills", "stores", "equal"))
            print(f"| {place} | `{line}` | {figures} |", flush=True)
