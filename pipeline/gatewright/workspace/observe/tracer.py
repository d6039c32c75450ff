"""Listens to a filtered supervisor, and adds to each of its results what the job did."""

import errno
import os
import signal
import socket
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from fcntl import ioctl
from typing import Any

from gatewright.workspace import channel, supervisor
from gatewright.workspace.observe import seccomp, signals
from gatewright.workspace.observe.accesses import Accesses
from gatewright.workspace.observe.habits import Habits, is_cargos_build
from gatewright.workspace.observe.sockets import Sockets, unix_name

_AT_FDCWD = -100 & 0xFFFFFFFF
_PATH_MAX = 4096
_O_TMPFILE = 0o20000000
_ENCODING = sys.getfilesystemencoding()
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_RENAME_EXCHANGE = 2
_FINISHED = 0o7654
Arguments = tuple[int, ...]


def serve(jobs: int, results: int, state: Callable[[str, os.stat_result], str]) -> None:
    """Like `supervisor.serve`, with a `trace` in each result."""
    ours, theirs = socket.socketpair()

    def supervise() -> None:
        def deliver(result: dict[str, Any]) -> None:
            channel.send(theirs.fileno(), result)
            # The tracer waits for nothing but calls, and takes this one to mean "finished".
            with suppress(OSError):
                os.mkdir("", _FINISHED)

        aside = _free_thread()
        listener = seccomp.install()
        socket.send_fds(theirs, [b"."], [listener])
        os.close(listener)
        supervisor.serve(jobs, deliver, aside)

    def leave(number: int, frame: object) -> None:
        if os.waitpid(-1, os.WNOHANG)[0]:
            os._exit(0)

    signal.signal(signal.SIGCHLD, leave)
    pid = channel.fork(supervise, [results])
    theirs.close()
    if not (sent := socket.recv_fds(ours, 1, 1)[1]):
        return  # the supervisor was killed, and the run will say so
    listener = sent[0]
    # Since Linux 6.6: hand the processor straight over, which halves the cost of a call.
    with suppress(OSError):
        ioctl(listener, seccomp.SET_FLAGS, seccomp.SYNC_WAKE_UP)
    while True:
        trace = _Trace(Accesses(state)).follow(listener, pid)
        # The supervisor needs us to answer its calls until it has cleared up and gone.
        with suppress(BrokenPipeError):
            channel.send(results, channel.receive(ours.fileno()) | {"trace": trace})
        del trace  # not to be held while the run digests its copy


def _free_thread() -> supervisor.Aside:
    """A filter binds only the thread that installs it. One started earlier can still end a task's
    processes when the tracer has been killed, and every filtered call fails."""
    thread = ThreadPoolExecutor(1)

    def aside(work: Callable[[], None]) -> None:
        future = thread.submit(work)
        # An untimed wait would leave SIGCHLD unhandled, and under a debugger or coverage.py,
        # Python 3.11 then spins in the other thread.
        while not wait([future], 0.05).done:
            pass
        future.result()

    aside(lambda: None)
    return aside


class _Trace:
    def __init__(self, accesses: Accesses) -> None:
        self.files, self.sockets, self.habits = accesses, Sockets(), Habits()
        self.blind = ""  # why this trace may be incomplete
        self.memories: dict[int, int] = {}
        self.cwds: dict[int, str] = {}
        self.moving: set[int] = set()  # threads whose chdir may not have happened yet
        self.interrupted = False  # a signal took a call away from us
        self.fragile = False  # a handler is installed that would make such a call fail

    def follow(self, listener: int, supervisor_pid: int) -> dict[str, Any]:
        column, empty = seccomp.COLUMN, bytes(seccomp.NOTIFICATION.size)
        handlers = {seccomp.NUMBERS[name][column]: f for name, f in self.handlers().items()}
        ends = seccomp.NUMBERS["mkdir"][column], seccomp.NUMBERS["mkdirat"][column]
        unpack, pack = seccomp.NOTIFICATION.unpack, seccomp.RESPONSE.pack
        receive, send, native = seccomp.RECEIVE, seccomp.SEND, seccomp.ARCHITECTURE
        moving, expected, finished = self.moving, None, False
        while not finished:
            try:
                notice = unpack(ioctl(listener, receive, empty))
            except (FileNotFoundError, InterruptedError):  # a signal took the caller away
                continue
            ident, thread, call, arch = notice[:4]
            if ident != expected and expected is not None:
                self.interrupted = True
            expected, error = ident + 1, None
            try:
                if thread == supervisor_pid:
                    finished = call in ends and _FINISHED in notice[5:7]
                elif arch != native or call not in handlers:
                    self.blind = "it ran a program of another architecture"
                else:
                    if moving:
                        moving.discard(thread)
                    error = handlers[call](thread, notice[4:])
            except PermissionError:
                self.blind = "one of its processes forbids being inspected"
            except (OSError, ValueError, OverflowError, RecursionError):
                pass  # the caller is gone, or the kernel is about to reject its arguments
            try:
                ioctl(listener, send, pack(ident, -error, 0) if error else pack(ident, 0, 1))
            except FileNotFoundError:
                self.interrupted, finished = True, False
        self.forget_processes()
        stranger = self.sockets.stranger and f"it talked to {self.sockets.stranger}"
        doubts = {"doubt": self.blind or stranger, "disturbed": self.interrupted and self.fragile}
        return self.files.result() | doubts

    def handlers(self) -> dict[str, Callable[[int, Arguments], Any]]:
        files, path = self.files, self.path

        def both(old: str, new: str, act: Callable[[int, str], object]) -> dict[str, Any]:
            """Calls that take one path: from the working directory, or from a descriptor."""

            def plain(thread: int, args: Arguments) -> None:
                act(thread, path(thread, _AT_FDCWD, args[0]))

            def at(thread: int, args: Arguments) -> None:
                if args[1]:
                    act(thread, path(thread, args[0], args[1]))

            return dict.fromkeys(old.split(), plain) | dict.fromkeys(new.split(), at)

        def unseen(thread: int, args: Arguments) -> None:
            self.blind = "it changed what paths mean (mount, chroot or a namespace)"

        here = _AT_FDCWD
        return {
            **both("stat lstat access readlink", "newfstatat statx readlinkat", self.probe),
            **both("", "faccessat faccessat2", self.probe),
            **both("unlink rmdir", "unlinkat", lambda t, p: files.unlink(p)),
            **both("mkdir mknod", "mkdirat mknodat", lambda t, p: files.make(p)),
            **both("creat", "", lambda t, p: files.write(p, "replace")),
            **both("chmod truncate", "fchmodat fchmodat2 utimensat", self.touch),
            **both("execve", "execveat", self.execute),
            **dict.fromkeys(["mount", "chroot", "pivot_root", "setns"], unseen),
            **dict.fromkeys(["getdents", "getdents64"], self.list_folder),
            "open": lambda t, a: self.open(t, (here, *a)),
            "openat": self.open,
            "openat2": lambda t, a: self.open(t, (a[0], a[1], self.number(t, a[2]))),
            "rename": lambda t, a: files.rename(path(t, here, a[0]), path(t, here, a[1])),
            "renameat": lambda t, a: files.rename(path(t, a[0], a[1]), path(t, a[2], a[3])),
            "renameat2": self.rename,
            "link": lambda t, a: self.link(path(t, here, a[0]), path(t, here, a[1])),
            "linkat": lambda t, a: self.link(path(t, a[0], a[1]), path(t, a[2], a[3])),
            "symlink": lambda t, a: self.symlink(path(t, here, a[1])),
            "symlinkat": lambda t, a: self.symlink(path(t, a[1], a[2])),
            "chdir": lambda t, a: self.chdir(t, path(t, here, a[0])),
            "fchdir": lambda t, a: self.chdir(t, "/"),
            "bind": self.bind,
            "listen": lambda t, a: self.sockets.serve(t, a[0]),
            "connect": lambda t, a: self.connect(t, a[1], a[2]),
            "sendto": lambda t, a: self.connect(t, a[4], a[5]),
            "io_uring_setup": self.io_uring,
            "rt_sigaction": self.sigaction,
        }

    def memory(self, thread: int, address: int, size: int) -> bytes:
        if thread in self.memories and (data := os.pread(self.memories[thread], size, address)):
            return data
        if thread in self.memories or len(self.memories) > 128:
            self.forget_processes()
        self.memories[thread] = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
        return os.pread(self.memories[thread], size, address)

    def forget_processes(self) -> None:
        while self.memories:
            os.close(self.memories.popitem()[1])
        self.cwds.clear()

    def number(self, thread: int, address: int) -> int:
        return int.from_bytes(self.memory(thread, address, 8), "little")

    def path(self, thread: int, folder: int, address: int) -> str:
        """Nearly every call comes through here, so the usual case is written out."""
        memory, folder = self.memories.get(thread), folder & 0xFFFFFFFF
        data, end, _ = (os.pread(memory, 256, address) if memory else b"").partition(b"\0")
        if not end:
            data = self.memory(thread, address, _PATH_MAX).partition(b"\0")[0]
        name = data.decode(_ENCODING, "surrogateescape")
        if folder == _AT_FDCWD and name[:1] != "/" and thread in self.cwds:
            return f"{self.cwds[thread]}/{name}"
        return self.absolute(thread, folder, name)

    def absolute(self, thread: int, folder: int, name: str) -> str:
        if name[:1] == "/":
            if name.startswith(("/proc/self/cwd", "/proc/self/root", "/proc/self/fd/")):
                return os.path.realpath(name.replace("self", str(thread), 1))
            return name
        if folder != _AT_FDCWD:
            return f"{os.readlink(f'/proc/{thread}/fd/{folder}')}/{name}"
        if (cwd := self.cwds.get(thread)) is None:
            cwd = os.readlink(f"/proc/{thread}/cwd")
            if not self.moving:
                self.cwds[thread] = cwd
        return f"{cwd}/{name}"

    def probe(self, thread: int, path: str) -> None:
        in_passing = self.habits.is_pytests_walk(thread, path)
        if not in_passing and ("/.git/" not in path or not is_cargos_build(thread)):
            self.files.probe(path)

    def open(self, thread: int, args: Arguments) -> None:
        path, flags = self.path(thread, args[0], args[1]), args[2]
        if not flags & _WRITING or flags & _O_TMPFILE:
            if "/.git/" not in path or not is_cargos_build(thread):
                self.files.probe(path, True)
        elif flags & os.O_TRUNC:
            self.files.write(path, "replace")
        elif flags & os.O_ACCMODE != os.O_WRONLY:
            self.files.write(path, "update")
        else:
            self.files.write(path, "append" if flags & os.O_APPEND else "touch")

    def touch(self, thread: int, path: str) -> None:
        self.files.write(path, "touch")

    def execute(self, thread: int, path: str) -> None:
        self.forget_processes()  # the thread is about to get other memory
        self.files.execute(path)

    def list_folder(self, thread: int, args: Arguments) -> None:
        self.files.listed(os.readlink(f"/proc/{thread}/fd/{args[0] & 0xFFFFFFFF}"))

    def rename(self, thread: int, args: Arguments) -> None:
        source, target = self.path(thread, *args[:2]), self.path(thread, *args[2:4])
        if args[4] & _RENAME_EXCHANGE:
            self.files.write(target, "update", follow=False)
        self.files.rename(source, target)

    def link(self, source: str, target: str) -> None:
        self.files.write(source, "update")  # a new link changes the file's stamp
        self.files.make(target)

    def symlink(self, path: str) -> None:
        self.files.make(path)
        self.files.relink()

    def chdir(self, thread: int, path: str) -> None:
        self.cwds.clear()
        self.moving.add(thread)
        self.files.probe(path)

    def socket_name(self, thread: int, address: bytes) -> str | None:
        name = unix_name(address)
        return name if not name or name[0] == "@" else self.absolute(thread, _AT_FDCWD, name)

    def bind(self, thread: int, args: Arguments) -> None:
        name = self.socket_name(thread, self.memory(thread, args[1], args[2] & 0xFF))
        self.sockets.serve(thread, args[0], name or "")
        if name and name[0] != "@":
            self.files.make(name)

    def connect(self, thread: int, pointer: int, size: int) -> None:
        address = self.memory(thread, pointer, size & 0xFF)
        if name := self.socket_name(thread, address):
            self.sockets.reach_unix(name)
        elif len(address) >= 8:
            self.sockets.reach(thread, address)

    def sigaction(self, thread: int, args: Arguments) -> None:
        action = self.memory(thread, args[1], signals.ACTION.size).ljust(signals.ACTION.size)
        self.fragile |= not signals.make_safe(thread, args[0], args[1], action)

    def io_uring(self, thread: int, args: Arguments) -> int | None:
        """Calls through a ring are invisible. Node only tries for one, and does as well without."""
        if os.path.basename(os.readlink(f"/proc/{thread}/exe")).startswith("node"):
            return errno.ENOSYS
        self.blind = "it used io_uring, which cannot be observed"
        return None
