"""A process that runs one task's commands at a time, and leaves nothing of them behind.

It adopts orphans, so a daemon cannot slip away, and it ends the tree when the pipe that brings it
jobs closes, so even SIGKILL of the run leaves no orphan.
"""

import os
import resource
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from gatewright.workspace import channel
from gatewright.workspace.masking import Masker

GRACE = 2.0  # seconds between SIGTERM and SIGKILL
_PR_SET_CHILD_SUBREAPER = 36
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Job(NamedTuple):
    commands: list[list[str]]  # run in turn until one fails
    cwd: str
    env: dict[str, str]
    log: str  # made only if something is printed
    secrets: list[str]
    timeout: float | None


Aside = Callable[[Callable[[], None]], None]


def serve(
    jobs: int, deliver: Callable[[dict[str, Any]], None], aside: Aside = lambda work: work()
) -> None:
    """Run each job, and deliver its `exit`, `seconds`, `cpu`, `memory`, `timed_out`.

    `aside` does the work that reads /proc, which must not depend on a tracer.
    """
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    wakeups, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.siginterrupt(signal.SIGCHLD, False)  # our own calls may be waiting for a tracer
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    while job := channel.receive(jobs):
        deliver(_Execution(Job(*job), jobs, wakeups, aside).run())


class _Execution:
    def __init__(self, job: Job, jobs: int, wakeups: int, aside: Aside) -> None:
        self.job, self.jobs, self.wakeups, self.aside = job, jobs, wakeups, aside
        self.began = time.monotonic()
        self.output, self.sink = os.pipe()
        self.masker = Masker(job.secrets)
        self.log: int | None = None
        self.leaders: list[int] = []
        self.exits: dict[int, int] = {}
        self.members: set[Any] = set()  # every process that a sample has met
        self.cpu, self.sampled, self.largest = 0.0, 0, 0
        self.timed_out = False

    def run(self) -> dict[str, Any]:
        code = 0
        try:
            for command in self.job.commands:
                if code := self.step(command):
                    break
        finally:
            seconds = time.monotonic() - self.began
            self.end_tree()
        while select.select([self.output], [], [], 0)[0]:
            self.copy_output()
        self.write(self.masker.feed(b""))
        for descriptor in (self.output, self.sink, *([] if self.log is None else [self.log])):
            os.close(descriptor)
        # The kernel's figure for a child starts at our own size, so below that it says nothing.
        floor = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT
        peak = self.largest if self.largest > floor or not self.sampled else 0
        return {
            "exit": code,
            "seconds": round(seconds, 3),
            "cpu": round(self.cpu, 3),
            "memory": max(self.sampled, peak),
            "timed_out": self.timed_out,
        }

    def spawn(self, command: list[str]) -> int:
        streams = [(os.POSIX_SPAWN_DUP2, self.sink, number) for number in (1, 2)]
        start = partial(
            os.posix_spawnp,
            file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), *streams],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these
        )
        os.chdir(self.job.cwd)
        with suppress(KeyError, OSError):
            os.putenv("PATH", self.job.env["PATH"])  # it is our own that is searched
            return start(command[0], command, self.job.env)
        # The shell also knows its built-ins and scripts with no `#!`, and says what is wrong.
        return start("/bin/sh", ["/bin/sh", "-c", '"$@"', "sh", *command], self.job.env)

    def step(self, command: list[str]) -> int:
        try:
            pid = self.spawn(command)
        except OSError as error:
            self.write(self.masker.feed(os.fsencode(f"{error.filename}: {error.strerror}\n")))
            return 127
        self.leaders.append(pid)
        deadline = self.began + (self.job.timeout or float("inf"))
        sample_at = time.monotonic() + 0.1
        while pid not in self.exits:
            now = time.monotonic()
            self.timed_out = now >= deadline
            if self.timed_out or self.pump(min(sample_at, deadline) - now, self.jobs):
                return -signal.SIGTERM
            if now >= sample_at:
                self.aside(self.sample)
                sample_at = now + min(1.0, now - self.began)
        return self.exits[pid]

    def pump(self, seconds: float, *others: int) -> bool:
        """Wait for output or an exit, and say whether one of `others` became readable."""
        ready = select.select([self.output, self.wakeups, *others], [], [], max(0, seconds))[0]
        if self.output in ready:
            self.copy_output()
        if self.wakeups in ready:
            os.read(self.wakeups, 4096)
            self.reap()
        return any(other in ready for other in others)

    def reap(self) -> bool:
        """Collect the children that have ended, and say whether any is left."""
        while True:
            try:
                pid, status, usage = os.wait4(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if not pid:
                return True
            self.exits[pid] = os.waitstatus_to_exitcode(status)
            self.cpu += usage.ru_utime + usage.ru_stime
            self.largest = max(self.largest, usage.ru_maxrss * _RSS_UNIT)

    def copy_output(self) -> None:
        self.write(self.masker.feed(os.read(self.output, 1 << 16)))

    def write(self, data: bytes) -> None:
        # A full disk costs the log, not the verdict.
        with suppress(OSError):
            if data and self.log is None:
                os.makedirs(os.path.dirname(self.job.log), exist_ok=True)
                self.log = os.open(self.job.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
            if data and self.log is not None:
                os.write(self.log, data)

    def sample(self) -> None:
        import psutil

        alive, total = psutil.Process().children(recursive=True), 0
        for member in alive:
            with suppress(psutil.Error):
                total += member.memory_info().rss
        self.members = {member for member in self.members if member.is_running()} | set(alive)
        self.sampled = max(self.sampled, total)

    def end_tree(self) -> None:
        if self.reap():
            self.signal_all(signal.SIGTERM)
            deadline = time.monotonic() + GRACE
            while self.reap() and time.monotonic() < deadline:
                self.pump(0.05)
            # Bounded, because a process that became another user's cannot be killed.
            while self.reap() and time.monotonic() < deadline + GRACE:
                self.signal_all(signal.SIGKILL)
                self.pump(0.05)
        if sys.platform != "linux":  # where orphans are not adopted
            self.signal_all(signal.SIGKILL)

    def signal_all(self, number: int) -> None:
        def send() -> None:
            import psutil

            self.sample()
            for member in self.members:
                with suppress(psutil.Error):
                    member.send_signal(number)

        self.aside(send)
        for leader in self.leaders if sys.platform != "linux" else ():
            with suppress(OSError):
                os.killpg(leader, number)
