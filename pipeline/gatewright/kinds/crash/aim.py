"""Running a save, counting its writes, and killing it at one of them.

A small file is empty for only microseconds between `open` and `write`, which no timer can hit. So
the save is held at each system call, and the folder is asked whether that call changed it.
"""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from gatewright.kinds.crash import linux
from gatewright.kinds.trial.workers import Worker
from gatewright.workspace import processes


class Moment(NamedTuple):
    write: int  # counted from 1
    delay: float = 0  # seconds after it


class Write(NamedTuple):
    what: str
    path: Path
    time: float


class Save(NamedTuple):
    done: processes.Completed
    writes: list[Write]
    killed: bool
    exact: bool  # it was held at each write, and not merely watched


def run(
    worker: Worker, command: str, env: Mapping[str, str], folder: Path, moment: Moment | None
) -> Save:
    """Call it on a thread that has no other child process: it waits for all of them."""
    began, writes = time.perf_counter(), list[Write]()
    late, fired = threading.Event(), threading.Event()
    with TemporaryFile(dir=worker.home) as output:
        streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
        # It waits for the end of its input, so that nothing is written before we are looking.
        held = ["/bin/sh", "-c", 'read _; exec "$@"', "sh", *processes.shell(command)]
        process = worker.context.spawn(held, env=env, memory=worker.memory, **streams)

        def kill(reason: threading.Event) -> None:
            reason.set()
            processes.kill_group(process.pid)

        timers = [threading.Timer(worker.timeout or threading.TIMEOUT_MAX, kill, [late])]
        timers[0].start()
        exact = linux.seize(process.pid)
        try:
            with closing((linux.changes if exact else _polled)(process, folder)) as changes:
                for verb, path in changes:
                    name = Path(*path.relative_to(folder).parts[1:])
                    writes.append(Write(f"{verb} {name}", path, time.perf_counter()))
                    if moment and len(writes) == moment.write:
                        if not moment.delay:
                            fired.set()
                            break
                        timers.append(threading.Timer(moment.delay, kill, [fired]))
                        timers[-1].start()
        finally:
            for timer in timers:
                timer.cancel()
        output.seek(max(0, output.seek(0, os.SEEK_END) - 8000))
        seconds = time.perf_counter() - began
        done = processes.Completed(process.returncode, output.read(), b"", seconds, late.is_set())
    return Save(done, writes, fired.is_set() and done.code == -signal.SIGKILL, exact)


def _polled(process: "subprocess.Popen[bytes]", folder: Path) -> "linux.Changes":
    """Where there is no ptrace. It sees only the states that last long enough."""
    assert process.stdin
    before = dict(_states(folder))
    process.stdin.close()
    try:
        while True:
            ended, now = process.poll() is not None, dict(_states(folder))
            if differing := before.items() ^ now.items():
                yield "changed", Path(max(differing, key=lambda item: len(item[0]))[0])
            if ended:
                return
            before = now
    finally:
        (processes.kill_tree if process.poll() is None else processes.kill_group)(process.pid)
        process.wait()


def _states(folder: Path) -> Iterator[tuple[str, tuple[int, int, int]]]:
    for parent, _, names in os.walk(folder):
        for path in (f"{parent}/{name}" for name in names):
            with suppress(OSError):
                status = os.lstat(path)
                yield path, (status.st_ino, status.st_size, status.st_mtime_ns)
