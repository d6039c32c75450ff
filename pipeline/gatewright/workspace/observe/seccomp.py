"""A seccomp filter that pauses each system call on a path, and tells a listener. See
seccomp_unotify(2)."""

import ctypes
import os
import struct
import sys
from contextlib import suppress
from functools import cache

from gatewright.workspace import channel
from gatewright.workspace.observe.signals import ROUTINE

# Each call's number on x86-64 and on arm64, which has only the newer forms.
NUMBERS: dict[str, tuple[int, int | None]] = {
    "openat": (257, 56),
    "newfstatat": (262, 79),
    "statx": (332, 291),
    "open": (2, None),
    "stat": (4, None),
    "lstat": (6, None),
    "rt_sigaction": (13, 134),
    "access": (21, None),
    "connect": (42, 203),
    "sendto": (44, 206),
    "bind": (49, 200),
    "listen": (50, 201),
    "execve": (59, 221),
    "truncate": (76, 45),
    "getdents": (78, None),
    "chdir": (80, 49),
    "fchdir": (81, 50),
    "rename": (82, None),
    "mkdir": (83, None),
    "rmdir": (84, None),
    "creat": (85, None),
    "link": (86, None),
    "unlink": (87, None),
    "symlink": (88, None),
    "readlink": (89, None),
    "chmod": (90, None),
    "mknod": (133, None),
    "pivot_root": (155, 41),
    "chroot": (161, 51),
    "mount": (165, 40),
    "getdents64": (217, 61),
    "mkdirat": (258, 34),
    "mknodat": (259, 33),
    "unlinkat": (263, 35),
    "renameat": (264, 38),
    "linkat": (265, 37),
    "symlinkat": (266, 36),
    "readlinkat": (267, 78),
    "fchmodat": (268, 53),
    "faccessat": (269, 48),
    "utimensat": (280, 88),
    "setns": (308, 268),
    "renameat2": (316, 276),
    "execveat": (322, 281),
    "io_uring_setup": (425, 425),
    "openat2": (437, 437),
    "faccessat2": (439, 439),
    "fchmodat2": (452, 452),
}
# The column above, the audit architecture, and the number of seccomp itself.
_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}
COLUMN, ARCHITECTURE, _SECCOMP = _MACHINES.get(os.uname().machine, (0, 0, 0))

RECEIVE, SEND, SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
NOTIFICATION = struct.Struct("=QI4xiI8x6Q")  # id, thread, call, architecture, arguments
RESPONSE = struct.Struct("=Q8xiI")  # id, error, flags
CONTINUE = SYNC_WAKE_UP = 1

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_BITS, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _NOTIFY = (_RETURN, 0, 0, 0x7FFF0000), (_RETURN, 0, 0, 0x7FC00000)
_AT_EMPTY_PATH, _X32 = 0x1000, 0x40000000
_SET_MODE_FILTER, _PR_SET_NO_NEW_PRIVS = 1, 38
_SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE = 4, 8, 32


def _program() -> bytes:
    def argument(index: int, half: int = 0) -> tuple[int, int, int, int]:
        return _LOAD, 0, 0, 16 + 8 * index + 4 * half

    def unless_fstat(flags: int) -> list[tuple[int, int, int, int]]:
        return [argument(flags), (_IF_BITS, 0, 1, _AT_EMPTY_PATH), _ALLOW, _NOTIFY]

    def unless_null(index: int) -> list[tuple[int, int, int, int]]:
        low, high = argument(index), argument(index, 1)
        return [low, (_IF_EQUAL, 0, 3, 0), high, (_IF_EQUAL, 0, 1, 0), _ALLOW, _NOTIFY]

    special = {"newfstatat": unless_fstat(3), "statx": unless_fstat(2), "sendto": unless_null(4)}
    routine = [(_IF_EQUAL, len(ROUTINE) - n, 0, number) for n, number in enumerate(ROUTINE)]
    special["rt_sigaction"] = [argument(0), *routine, _ALLOW, *unless_null(1)]
    # Calls of another architecture have other numbers, so the listener hears of them all.
    lines = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, ARCHITECTURE), _NOTIFY]
    lines += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _X32), _NOTIFY]
    for name, numbers in NUMBERS.items():
        if (number := numbers[COLUMN]) is not None:
            body = special.get(name, [_NOTIFY])
            lines += [(_IF_EQUAL, 0, len(body), number), *body]
    return b"".join(struct.pack("=HBBI", *line) for line in [*lines, _ALLOW])


def install() -> int:
    """Filter this process and all that it starts. Gives the listener, or -1 if refused."""
    libc, program = ctypes.CDLL(None), _program()
    code = ctypes.create_string_buffer(program, len(program))
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))

    def attempt() -> int:
        flags = _NEW_LISTENER | _SPEC_ALLOW
        # Since Linux 5.19, a signal need not interrupt a call that the listener has taken up.
        listener = libc.syscall(_SECCOMP, _SET_MODE_FILTER, flags | _WAIT_KILLABLE, header)
        return int(listener if listener >= 0 else libc.syscall(_SECCOMP, 1, flags, header))

    # Only root may filter without giving up the right to gain privileges.
    if (listener := attempt()) < 0:
        libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        listener = attempt()
    return listener


@cache
def available() -> bool:
    """False off Linux, before 5.5, under another listener, and where a sandbox forbids it."""
    if sys.platform != "linux" or not ARCHITECTURE or sys.maxsize < 1 << 32:
        return False
    major, minor = os.uname().release.replace("-", ".").split(".")[:2]
    if (int(major), int(minor)) < (5, 5):
        return False
    with suppress(OSError), open("/proc/sys/kernel/yama/ptrace_scope") as policy:
        if int(policy.read()) > (2 if os.geteuid() == 0 else 1):
            return False  # paths could not be read from a child's memory
    answers, sink = os.pipe()

    def probe() -> None:
        # With the listener closed, a filtered call fails at once instead of waiting for ever.
        if (listener := install()) >= 0:
            os.close(listener)
            channel.send(sink, True)

    pid = channel.fork(probe)
    os.close(sink)
    answer = channel.receive(answers)
    os.close(answers)
    os.waitpid(pid, 0)
    return bool(answer)
