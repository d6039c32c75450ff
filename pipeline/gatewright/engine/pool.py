"""Supervisor processes, forked when first needed and kept for the run."""

import os
import select
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from gatewright.workspace import channel

Serve = Callable[[int, int], None]  # takes the pipes for jobs and for results


class _Worker(NamedTuple):
    role: str
    pid: int
    jobs: int
    results: int


class Pool:
    def __init__(self) -> None:
        self.idle: list[_Worker] = []
        self.busy: dict[int, tuple[_Worker, str]] = {}

    def submit(self, role: str, serve: Serve, name: str, job: tuple[Any, ...]) -> None:
        worker = next((worker for worker in self.idle if worker.role == role), None)
        if worker:
            self.idle.remove(worker)
        else:
            (jobs, to_worker), (results, from_worker) = os.pipe(), os.pipe()
            # A worker stops when its pipe closes, so no other worker may hold that pipe open.
            theirs = [fd for other in self._workers() for fd in (other.jobs, other.results)]
            pid = channel.fork(lambda: serve(jobs, from_worker), [to_worker, results, *theirs])
            os.close(jobs)
            os.close(from_worker)
            worker = _Worker(role, pid, to_worker, results)
        self.busy[worker.results] = worker, name
        with suppress(BrokenPipeError):  # `wait` reports its death
            channel.send(worker.jobs, job)

    def wait(self, seconds: float | None) -> dict[str, dict[str, Any] | None]:
        """Results by task. None means that the supervisor itself was killed."""
        poll, ended = select.poll(), {}
        for descriptor in self.busy:
            poll.register(descriptor, select.POLLIN)
        for descriptor, _ in poll.poll(seconds and seconds * 1000):
            worker, name = self.busy.pop(descriptor)
            ended[name] = channel.receive(descriptor)
            self.idle.append(worker) if ended[name] else self._dismiss([worker])
        return ended

    def close(self) -> None:
        """Returns once every process of every task is gone."""
        self._dismiss(self._workers())
        self.idle, self.busy = [], {}

    def _workers(self) -> list[_Worker]:
        return self.idle + [worker for worker, _ in self.busy.values()]

    def _dismiss(self, workers: list[_Worker]) -> None:
        for worker in workers:
            os.close(worker.jobs)
            os.close(worker.results)
        for worker in workers:
            os.waitpid(worker.pid, 0)
