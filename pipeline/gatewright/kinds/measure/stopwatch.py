"""Runs commands, and measures wall time, CPU time and the peak memory of their process trees."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import psutil

from gatewright.kinds.measure.log import present
from gatewright.workspace import processes

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_STOPS = (signal.SIGINT, signal.SIGTERM)
_WATCHING_SHARE = 0.01  # of one core


class Timed(NamedTuple):
    command: str
    code: int
    began: float
    ended: float
    cpu: float
    memory: int  # 0 if it ended before it was seen
    timed_out: bool


def timing(runs: Sequence[Timed]) -> dict[str, Any]:
    """One boundary around consecutive commands; empty if none ran."""
    if not runs:
        return {}
    seconds, cpu = runs[-1].ended - runs[0].began, sum(run.cpu for run in runs)
    # A command that was killed never collected its children's CPU time.
    whole = round(cpu, 6) if all(run.code >= 0 for run in runs) else None
    memory = max(run.memory for run in runs) or None
    return present({"seconds": round(seconds, 6), "cpu": whole, "memory": memory})


class Stopwatch:
    def __init__(self, timeout: float | None) -> None:
        self.timeout = timeout or float("inf")
        self.cancelled = False
        self._running: int | None = None
        self._lingering: list[int] = []

    @contextmanager
    def cancellable(self) -> Iterator[None]:
        """A signal ends the command, and leaves us the time to record its sample as cancelled."""

        def cancel(*_: object) -> None:
            self.cancelled = True
            if self._running:
                processes.kill_tree(self._running)

        before = {number: signal.signal(number, cancel) for number in _STOPS}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def run(self, command: str, cwd: Path, env: Mapping[str, str], output: BinaryIO) -> Timed:
        """Output goes straight to a file, and we sleep in the kernel, so that we cost nothing."""
        watcher = _Watcher(self)
        watcher.start()
        try:
            began = time.perf_counter()
            process = processes.spawn(command, cwd, env, stdout=output, stderr=subprocess.STDOUT)
            self._running = process.pid
            if self.cancelled:
                processes.kill_tree(process.pid)
            _, status, usage = os.wait4(process.pid, 0)
            ended = time.perf_counter()
        finally:
            self._running = None
            watcher.done.set()
        process.returncode = code = os.waitstatus_to_exitcode(status)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, 0)
            self._lingering.append(process.pid)
        if -code in _STOPS or code - 128 in _STOPS:
            time.sleep(0.05)  # a signal to the whole tree may reach the command before us
        # The kernel's figure is exact for one process, but it starts from that of the parent.
        ours = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        largest = usage.ru_maxrss * _RSS_UNIT if usage.ru_maxrss > ours * 1.05 else 0
        cpu = usage.ru_utime + usage.ru_stime
        return Timed(command, code, began, ended, cpu, max(watcher.peak, largest), watcher.late)

    def sweep(self) -> None:
        """End what commands left in the background, which would compete with the next sample."""
        while self._lingering:
            processes.kill_group(self._lingering.pop())


class _Watcher(threading.Thread):
    """Adds up the tree's memory now and then, and ends a command that takes too long."""

    def __init__(self, stopwatch: Stopwatch) -> None:
        super().__init__(daemon=True)
        self.stopwatch = stopwatch
        self.done = threading.Event()
        self.peak = 0
        self.late = False

    def run(self) -> None:
        deadline, pause = time.perf_counter() + self.stopwatch.timeout, 0.02
        while not self.done.wait(max(0.001, min(pause, deadline - time.perf_counter()))):
            if not (pid := self.stopwatch._running):
                continue
            if time.perf_counter() >= deadline:
                self.late = True
                processes.kill_tree(pid)
                return
            before = time.thread_time()
            self.peak = max(self.peak, _resident(pid))
            pause = max(0.02, (time.thread_time() - before) / _WATCHING_SHARE)


def _resident(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        for member in [leader, *leader.children(recursive=True)]:
            with suppress(psutil.Error):
                total += member.memory_info().rss
    return total
