"""Keeps signals from changing what an observed program sees.

A call that waits for the tracer can be interrupted, where `stat` or `open` otherwise never is. The
kernel repeats it if the signal's handler has SA_RESTART, and fails it with EINTR if not.
"""

import os
import signal
import struct

# Signals that arrive while a program is going about its work.
ROUTINE = (signal.SIGCHLD, signal.SIGALRM, signal.SIGVTALRM, signal.SIGPROF)
ACTION = struct.Struct("=QQ")  # the start of the kernel's sigaction: the handler and its flags

_SA_RESTART = 0x10000000
# These wait for children with sigsuspend, which the flag does not affect. Without it, `test -f`
# would say no when a background job happened to end.
_SHELLS = ("dash", "busybox")


def make_safe(thread: int, number: int, address: int, action: bytes) -> bool:
    """Given a handler that is about to be installed, says whether calls will survive it."""
    handler, flags = ACTION.unpack(action)
    if handler <= signal.SIG_IGN or flags & _SA_RESTART:
        return True
    program = os.path.basename(os.readlink(f"/proc/{thread}/exe"))
    if number != signal.SIGCHLD or program not in _SHELLS:
        return False
    with open(f"/proc/{thread}/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), ACTION.pack(handler, flags | _SA_RESTART), address)
    return True
