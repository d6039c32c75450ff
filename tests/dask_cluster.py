"""A real Dask scheduler and workers on loopback. Each worker has its own home and cache."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from harness import Project, unavailable, wait_for

# Left to itself, Dask finds its address by way of a public one, and listens on every interface.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class DaskCluster:
    def __init__(self, box, env):
        self.box, self.env, self.processes = box, env, {}
        file = box / "scheduler.json"
        self.start("scheduler", "dask_scheduler", "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start(self, name, program, *args):
        machine = Project(self.box / name, "cwd", git=False)
        env = machine.env | self.env | {"MACHINE": name, "TMPDIR": str(machine.root)}
        command = [sys.executable, "-m", f"distributed.cli.{program}", *LOOPBACK, *map(str, args)]
        with open(machine.box / "log", "wb") as log:
            self.processes[name] = subprocess.Popen(
                command, cwd=machine.root, env=env, stdout=log, stderr=log
            )

    def add(self, *names, threads=1):
        for name in names:
            options = "--name", name, "--nthreads", threads, "--no-nanny"
            self.start(name, "dask_worker", self.address, *options)
        for name in names:
            wait_for(lambda name=name: "Registered to" in (self.box / name / "log").read_text())

    def kill(self, name):
        os.kill((process := self.processes.pop(name)).pid, signal.SIGKILL)
        process.wait()


@contextmanager
def running(box, **env):
    if not find_spec("distributed"):
        unavailable("distributed is not installed")
    box.mkdir(exist_ok=True)
    cluster = DaskCluster(box, env)
    try:
        yield cluster
    finally:
        for process in reversed(cluster.processes.values()):
            process.terminate()
            with suppress(subprocess.TimeoutExpired):  # a worker may wait for a dead scheduler
                process.wait(3)
            process.kill()
            process.wait()
