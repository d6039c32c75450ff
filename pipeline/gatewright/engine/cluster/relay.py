"""What runs inside a Dask worker: it starts an agent, and passes requests on to it unread.

A request is pickled bytes, and so is its answer; text in place of an answer says what went wrong.
Nothing here raises, because Dask logs the arguments of a call that does, and they may be secret.
"""

import asyncio
import itertools
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from gatewright.workspace import channel

NOT_YET = "its agent has not started"
_relays: dict[str, "_Relay"] = {}


class _Relay:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", "gatewright.engine.cluster.agent"]
        pipe = subprocess.PIPE
        self.agent = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        self.numbers, self.sending = itertools.count(1), threading.Lock()
        self.waiting: dict[int, Future[bytes | str]] = {}
        self.why, self.ended = "its agent was killed", threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, request: bytes) -> bytes | str:
        answer: Future[bytes | str] = Future()
        self.waiting[number := next(self.numbers)] = answer
        with self.sending, suppress(OSError, ValueError):
            assert self.agent.stdin
            channel.send(self.agent.stdin.fileno(), (number, request))
        return self.why if self.ended.is_set() and not answer.done() else answer.result()

    def _listen(self) -> None:
        assert self.agent.stdout
        while (message := channel.receive(self.agent.stdout.fileno())) and message[0]:
            self.waiting.pop(message[0]).set_result(message[1])
        self.why = message[1] if message else self.why
        self.ended.set()
        for answer in list(self.waiting.values()):
            answer.set_result(self.why)

    def close(self) -> None:
        with self.sending:
            assert self.agent.stdin
            self.agent.stdin.close()
        self.ended.wait()
        with self.agent:
            pass


def lease(name: str) -> str:
    """A Dask task that lasts as long as the run, and takes no thread of the worker's.

    Dask cancels it when the caller goes, however that happens. Dask itself would leave the
    processes of a cancelled task running.
    """
    distributed: Any = sys.modules["distributed"]
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    relay = _relays[name] = _Relay()
    distributed.secede()
    while not relay.ended.wait(0.1):
        if task.state == "cancelled" or worker.status.name in ("closing", "closed", "failed"):
            break
    relay.close()
    del _relays[name]
    return relay.why


def work(name: str, request: bytes) -> bytes | str:
    """As a Dask task, this takes one of the worker's threads, so that callers share it fairly."""
    relay = _relays.get(name)
    return relay.ask(request) if relay else NOT_YET


async def call(name: str, request: bytes) -> bytes | str:
    """For requests that must not wait for a thread."""
    deadline = time.monotonic() + 0.5
    while name not in _relays and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
    return await asyncio.to_thread(work, name, request)
