"""A long-lived side: requests on its standard input, replies on a pipe of their own.

Requests are sent ahead and answered in order, so a death or a silence belongs to the first one
that has no reply. What the program prints goes elsewhere, and only the end of it is kept.
"""

import os
import select
import subprocess
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gatewright.kinds.corpus import outcomes
from gatewright.kinds.corpus.outcomes import ACCEPTED, CRASHED, REJECTED, TIMED_OUT, VALUE, Outcome
from gatewright.kinds.trial.workers import Worker, ending
from gatewright.model.units import show_size
from gatewright.workspace import processes

START_SECONDS = 120.0
_KINDS = frozenset((VALUE, ACCEPTED, REJECTED, CRASHED))

# The replies to one batch that are already parsed. Sides that agree mostly send the same bytes.
Read = dict[tuple[bytes, int], tuple[Outcome, bool]]


class CannotStart(Exception):
    """Why, and what it printed."""


class _Lost(Exception):
    """The process is of no more use. Its arguments are an outcome's kind and its why."""


class Server:
    def __init__(
        self, worker: Worker, command: processes.Command, env: Mapping[str, str], pipe: Path
    ) -> None:
        self.worker, self.command, self.pipe = worker, command, pipe
        self.env = {**env, "REPLIES": str(pipe)}
        self.process: subprocess.Popen[bytes] | None = None

    def ask(
        self, requests: Sequence[tuple[int, bytes]], timeout: float, read: Read
    ) -> list[Outcome]:
        """An outcome for each request, which is its id and its line."""
        results: list[Outcome] = []
        while len(results) < len(requests):
            if not self.process:
                self._start()
            waiting = requests[len(results) :]
            self.unsent = memoryview(b"".join(line for _, line in waiting))
            try:
                for number, _ in waiting:
                    key = self._line(timeout), number
                    outcome, restart = read.get(key) or read.setdefault(key, _reply(*key))
                    results.append(outcome)
                    if restart:
                        self.stop(0)
                        break
            except _Lost as lost:
                results.append(Outcome(lost.args[0], None, lost.args[1], self.stop(0)))
        return results

    def _start(self) -> None:
        # A named pipe reaches the program through wrappers that close other descriptors.
        self.pipe.unlink(missing_ok=True)
        os.mkfifo(self.pipe)
        try:
            self.process = self.worker.context.spawn(
                self.command,
                env=self.env,
                memory=self.worker.memory,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            raise CannotStart(str(error), "") from None
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin.fileno(), self.process.stdout.fileno()
        self.replies = os.open(self.pipe, os.O_RDWR)
        os.set_blocking(self.input, False)
        self.poll = select.poll()
        self.poll.register(self.replies, select.POLLIN)
        self.poll.register(self.output, select.POLLIN)
        self.lines: deque[bytes] = deque()
        self.partial, self.printed, self.unsent = bytearray(), b"", memoryview(b"")
        self.tick = 50  # milliseconds between looks at whether it is alive
        try:
            first = self._line(max(START_SECONDS, self.worker.timeout or 0))
            if first.strip() != b"ready":
                raise _Lost(CRASHED, "its first reply was not the line `ready`")
        except _Lost as lost:
            why = lost.args[1] or "it never wrote the line `ready` to $REPLIES"
            raise CannotStart(why, self.stop(0)) from None
        self.printed = b""

    def _line(self, timeout: float) -> bytes:
        if not self.lines:
            assert self.process
            deadline = time.monotonic() + timeout
            while not self.lines:
                late = time.monotonic() > deadline
                if self._pump(0 if late else self.tick):
                    if late and not self.lines:
                        raise _Lost(TIMED_OUT, "")
                elif (status := self.process.poll()) is not None:
                    while not self.lines and self._pump(0):  # its last words
                        pass
                    if not self.lines:
                        raise _Lost(CRASHED, ending(status))
                elif late:
                    raise _Lost(TIMED_OUT, "")
        return self.lines.popleft()

    def _pump(self, wait: int) -> bool:
        """Move bytes each way, and say whether a reply grew."""
        if self.unsent:
            try:
                self.unsent = self.unsent[os.write(self.input, self.unsent) :]
            except BlockingIOError:
                pass
            except BrokenPipeError:
                self.unsent = self.unsent[:0]
        if sending := bool(self.unsent):
            self.poll.register(self.input, select.POLLOUT)
        ready = dict(self.poll.poll(wait))
        if sending:
            self.poll.unregister(self.input)
        if self.output in ready:
            if chunk := os.read(self.output, 1 << 16):
                self.printed = (self.printed + chunk)[-2000:]
            else:
                self.poll.unregister(self.output)
                self.tick = 1
        if self.replies not in ready:
            return False
        chunk = os.read(self.replies, 1 << 16)
        self.partial += chunk
        if len(self.partial) > processes.OUTPUT_LIMIT:
            raise _Lost(CRASHED, f"its reply is over {show_size(processes.OUTPUT_LIMIT)}")
        if b"\n" in chunk:
            *whole, rest = bytes(self.partial).split(b"\n")
            self.lines += whole
            self.partial = bytearray(rest)
        return True

    def stop(self, patience: float = 1) -> str:
        """End the process and whatever it started. Gives the end of what it printed."""
        process, self.process = self.process, None
        if not process:
            return ""
        with process:
            assert process.stdin
            process.stdin.close()
            deadline, self.unsent = time.monotonic() + patience, self.unsent[:0]
            with suppress(_Lost):
                self._pump(0)
                while process.poll() is None and time.monotonic() < deadline:
                    self._pump(1)
            (processes.kill_tree if process.poll() is None else processes.kill_group)(process.pid)
        os.close(self.replies)
        return outcomes.tail(self.printed)


def _reply(line: bytes, number: int) -> tuple[Outcome, bool]:
    """The outcome, and whether the program asked to be started again."""
    try:
        reply = outcomes.parse(line)
    except ValueError as error:
        raise _Lost(CRASHED, f"its reply is not JSON: {error}") from None
    kinds = _KINDS.intersection(reply) if isinstance(reply, dict) else ()
    if len(kinds) != 1 or reply.get("id") != number:
        raise _Lost(CRASHED, f"its reply breaks the protocol: {outcomes.show(reply)}")
    if VALUE in kinds:
        return Outcome(VALUE, reply[VALUE], "", "", line), False
    (kind,) = kinds
    if reply[kind] is False or reply[kind] is None:
        raise _Lost(CRASHED, f"its reply breaks the protocol: {outcomes.show(reply)}")
    why = reply[kind] if isinstance(reply[kind], str) else ""
    return Outcome(kind, None, why, str(reply.get("trace", ""))[-2000:]), bool(reply.get("restart"))
