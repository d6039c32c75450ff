"""Runs commands, and measures wall time, CPU time and the peak memory of their process trees."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import psutil

from gatewright.kinds.measure.log import present
from gatewright.workspace import processes, signals

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_WATCHING_SHARE = 0.01  # of one core


class Timed(NamedTuple):
    command: str
    code: int
    began: float
    ended: float
    cpu: float
    memory: int  # 0 if it ended before it was seen
    timed_out: bool = False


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

    def cancel(self, number: int) -> None:
        """For a signal: the command ends, and we have the time to log its sample as cancelled."""
        self.cancelled = True
        if running := self._running:
            processes.kill_tree(running)

    def run(self, command: str, cwd: Path, env: Mapping[str, str], output: BinaryIO) -> Timed:
        """Watches memory and the time limit from this thread, which alone can hear a signal."""
        peak, pause, late = 0, 0.02, False
        with ThreadPoolExecutor(1) as pool:
            timed = pool.submit(self._time, command, cwd, env, output)
            deadline = time.perf_counter() + self.timeout
            while not wait([timed], max(0.001, min(pause, deadline - time.perf_counter()))).done:
                if not (pid := self._running):
                    continue
                if late := time.perf_counter() >= deadline:
                    processes.kill_tree(pid)
                    break
                before = time.thread_time()
                peak = max(peak, _resident(pid))
                pause = max(0.02, (time.thread_time() - before) / _WATCHING_SHARE)
        run = timed.result()
        if -run.code in signals.STOPS or run.code - 128 in signals.STOPS:
            time.sleep(0.05)  # a signal to the whole tree may reach the command before us
        return run._replace(memory=max(run.memory, peak), timed_out=late)

    def _time(self, command: str, cwd: Path, env: Mapping[str, str], output: BinaryIO) -> Timed:
        """Output goes straight to a file, and we sleep in the kernel, so that we cost nothing."""
        began = time.perf_counter()
        process = processes.spawn(command, cwd, env, stdout=output, stderr=subprocess.STDOUT)
        self._running = process.pid
        if self.cancelled:
            processes.kill_tree(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
        ended, self._running = time.perf_counter(), None
        process.returncode = code = os.waitstatus_to_exitcode(status)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, 0)
            self._lingering.append(process.pid)
        # The kernel's figure is exact for one process, but it starts from that of the parent.
        ours = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        largest = usage.ru_maxrss * _RSS_UNIT if usage.ru_maxrss > ours * 1.05 else 0
        return Timed(command, code, began, ended, usage.ru_utime + usage.ru_stime, largest)

    def sweep(self) -> None:
        """End what commands left in the background, which would compete with the next sample."""
        while self._lingering:
            processes.kill_group(self._lingering.pop())


def _resident(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        for member in [leader, *leader.children(recursive=True)]:
            with suppress(psutil.Error):
                total += member.memory_info().rss
    return total
