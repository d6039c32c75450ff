"""ptrace holds a process tree at each system call; inotify says whether the call changed a file.

inotify queues its event before the call returns, so the two agree without any table of system
calls, on every architecture.
"""

import ctypes
import os
import signal
import struct
import subprocess
import sys
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path

from gatewright.model.findings import Finding, Refusal
from gatewright.workspace import processes

# Each change, as a verb and a file. The save is held until the next is asked for, and is killed
# when the generator is closed.
Changes = Generator[tuple[str, Path], None, None]

_SYSCALL, _SEIZE, _INTERRUPT = 24, 0x4206, 0x4207
_OPTIONS = 0x1F | 1 << 20  # mark system calls; follow fork, vfork, clone and exec; die with us
_AT_A_CALL = signal.SIGTRAP | 0x80
_OWN_TRACEES = 0x40000000 | 0x20000000  # __WALL, __WNOTHREAD

_EVENT = struct.Struct("iIII")
_VERBS = {0x2: "changed", 0x8: "closed", 0x80: "renamed to", 0x100: "created", 0x200: "removed"}
_IS_FOLDER = 0x40000000


@cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.ptrace.argtypes = [ctypes.c_long] * 4
    return libc


def seize(pid: int) -> bool:
    """False on another system, in a sandbox that forbids it, or under a debugger."""
    if sys.platform != "linux" or _libc().ptrace(_SEIZE, pid, 0, _OPTIONS):
        return False
    _libc().ptrace(_INTERRUPT, pid, 0, 0)
    return True


def changes(process: "subprocess.Popen[bytes]", folder: Path) -> Changes:
    """For a seized process that starts work when its input is closed. Sets its `returncode`."""
    assert process.stdin
    ptrace, alive = _libc().ptrace, {process.pid}
    with ExitStack() as stack:
        try:
            watch = stack.enter_context(closing(_Watch()))
            watch.add(folder)
            process.stdin.close()
            while process.returncode is None:
                thread, status = _next_stop(process, alive)
                if change := watch.read():
                    yield change
                if os.WIFSTOPPED(status):
                    stop = os.WSTOPSIG(status)
                    ptrace(_SYSCALL, thread, 0, 0 if status >> 16 or stop == _AT_A_CALL else stop)
        finally:
            _kill(process, alive)  # before the watch is closed, which takes milliseconds


def _next_stop(process: "subprocess.Popen[bytes]", alive: set[int]) -> tuple[int, int]:
    thread, status = os.waitpid(-1, _OWN_TRACEES)
    (alive.add if os.WIFSTOPPED(status) else alive.discard)(thread)
    if thread == process.pid and not os.WIFSTOPPED(status):
        process.returncode = os.waitstatus_to_exitcode(status)
    return thread, status


def _kill(process: "subprocess.Popen[bytes]", alive: set[int]) -> None:
    """Every tracee, whichever group or session it has moved to."""
    if process.returncode is None:
        processes.kill_group(process.pid)
    with suppress(ChildProcessError):
        while True:
            for thread in alive:
                with suppress(ProcessLookupError):
                    os.kill(thread, signal.SIGKILL)
            _next_stop(process, alive)


class _Watch:
    def __init__(self) -> None:
        self.descriptor = _checked(_libc().inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        self.folders: dict[int, Path] = {}

    def add(self, top: Path) -> None:
        for folder, _, _ in os.walk(top):
            number = _libc().inotify_add_watch(self.descriptor, os.fsencode(folder), sum(_VERBS))
            if number >= 0 or os.path.isdir(folder):
                self.folders[_checked(number)] = Path(folder)

    def read(self) -> tuple[str, Path] | None:
        """The last change since the previous call."""
        try:
            data = os.read(self.descriptor, 1 << 14)
        except BlockingIOError:
            return None
        change, at = None, 0
        while at < len(data):
            number, mask, _, length = _EVENT.unpack_from(data, at)
            at += _EVENT.size + length
            if verb := _VERBS.get(mask & ~_IS_FOLDER):
                path = self.folders[number] / os.fsdecode(data[at - length : at].rstrip(b"\0"))
                change = verb, path
                if mask & _IS_FOLDER:
                    self.add(path)
        return change

    def close(self) -> None:
        os.close(self.descriptor)


def _checked(result: int) -> int:
    if result < 0:
        message = f"cannot watch the save: {os.strerror(ctypes.get_errno())}"
        raise Refusal(Finding("crash/cannot-watch", message, hint="raise the fs.inotify limits"))
    return result
