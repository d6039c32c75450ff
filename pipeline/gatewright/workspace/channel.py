"""Forked helpers, and the pipes that carry plain values to and from them."""

import marshal
import os
import signal
import sys
from collections.abc import Callable, Iterable
from typing import Any

from gatewright.workspace.signals import STOPS


def send(descriptor: int, value: Any) -> None:
    body = marshal.dumps(value)
    data = memoryview(len(body).to_bytes(8) + body)
    while data:
        data = data[os.write(descriptor, data) :]


def receive(descriptor: int) -> Any:
    """The next value, or None once the other end is gone."""
    header = _exactly(descriptor, 8)
    body = header and _exactly(descriptor, int.from_bytes(header))
    return marshal.loads(body) if body else None


def _exactly(descriptor: int, size: int) -> bytearray | None:
    data = bytearray()
    while len(data) < size:
        if not (chunk := os.read(descriptor, min(size - len(data), 1 << 16))):
            return None
        data += chunk
    return data


def fork(work: Callable[[], object], closing: Iterable[int] = ()) -> int:
    """Do `work` in a child that never returns here, and give its pid."""
    if pid := os.fork():
        return pid
    try:
        # Signals meant for the run reach it through the parent, which ends it in good order. That
        # includes `pkill doit`, which finds this process too. A handler, unlike SIG_IGN, does not
        # pass to the commands that it starts.
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in STOPS:
            signal.signal(number, lambda *_: None)
            signal.siginterrupt(number, False)
        for descriptor in closing:
            os.close(descriptor)
        work()
    except ConnectionError:  # whoever it worked for is gone
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)
