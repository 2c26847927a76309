"""A dask cluster of processes, for the tests that need one."""

import contextlib
import json
import os
import subprocess
import sys

import distributed
from helpers import wait_until


class Cluster(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.file = folder, folder / "scheduler.json"
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.common = [*loopback, "--scheduler-file", str(self.file)]
        self.scheduler = self._start("scheduler", "--port", "0")
        wait_until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]
        self.client = self.enter_context(distributed.Client(self.address, set_as_default=False))

    def add_worker(self, **env):
        count = len(self.client.nthreads())
        worker = self._start("worker", "--nthreads", "1", "--no-nanny", **env)
        self.client.wait_for_workers(count + 1, timeout=120)
        return worker

    def _start(self, role, *args, **env):
        log = self.enter_context((self.folder / f"{role}.log").open("a"))
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", role, *self.common, *args],
            cwd=self.folder,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)} | env,
            stdout=log,
            stderr=log,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process
