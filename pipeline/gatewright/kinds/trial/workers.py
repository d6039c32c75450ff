"""Cases in parallel, each with an empty folder and limits on time and memory."""

import signal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from gatewright.kinds.context import Context
from gatewright.model import units
from gatewright.workspace import processes

C = TypeVar("C")
R = TypeVar("R")


@dataclass(frozen=True)
class Worker:
    """One of the parallel slots. It is given one case at a time."""

    context: Context
    number: int
    home: Path  # its own folder, which lasts from case to case: the place for a copy of the tree
    timeout: float | None  # `case_timeout`
    memory: int | None  # `case_memory`

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder for one case."""
        with TemporaryDirectory(dir=self.home, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def run(
        self,
        command: processes.Command,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> processes.Completed:
        """`Context.run` within a case's limits, which `timeout=` and `memory=` override."""
        limits = {"timeout": self.timeout, "memory": self.memory}
        return self.context.run(command, cwd, env, **limits | options)

    def play(
        self, command: processes.Command, paths: Mapping[str, Path], **env: str
    ) -> processes.Completed:
        """Run with these variables. Runs that did the same give equal results: the time is left
        out, and each of the paths is printed as its variable."""
        env |= {name: str(path) for name, path in paths.items()}
        done = self.run(command, env=env, limit=1 << 20)
        streams = [done.stdout, done.stderr]
        for name, path in paths.items():
            streams = [stream.replace(bytes(path), f"${name}".encode()) for stream in streams]
        return done._replace(stdout=streams[0], stderr=streams[1], seconds=0)


@contextmanager
def hire(context: Context, count: int | None = None) -> Iterator[list[Worker]]:
    """`context.jobs` workers, with the limits in the task's settings."""
    timeout, memory = map(context.task.settings.get, ("case_timeout", "case_memory"))
    limits = timeout and units.seconds(timeout), units.size(memory) if memory else None
    with context.scratch() as folder:
        workers = [
            Worker(context, n, folder / str(n), *limits) for n in range(count or context.jobs)
        ]
        for worker in workers:
            worker.home.mkdir()
        yield workers


def attempt_all(
    workers: list[Worker],
    cases: Iterable[C],
    attempt: Callable[[Worker, C], R],
    label: str = "cases",
) -> Iterator[tuple[C, R]]:
    """Each case with its result, as they end. A case is taken only when a worker is free.

    Progress is reported if `cases` has a length.
    """
    waiting, done = iter(cases), 0
    running: dict[Future[R], tuple[Worker, C]] = {}
    with ThreadPoolExecutor(len(workers)) as pool:

        def give(worker: Worker) -> None:
            for case in islice(waiting, 1):
                running[pool.submit(attempt, worker, case)] = worker, case

        for worker in workers:
            give(worker)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, case = running.pop(future)
                result, done = future.result(), done + 1
                give(worker)
                if isinstance(cases, Sized):
                    worker.context.progress(done, len(cases), label)
                yield case, result


def signal_name(status: int) -> str | None:
    """The signal behind an exit status. A shell reports its child's as 128 and the number."""
    try:
        return signal.Signals(-status if status < 0 else status - 128).name
    except ValueError:
        return None


def ending(status: int) -> str:
    """How a process ended: "SIGSEGV" or "exit status 2"."""
    return signal_name(status) or f"exit status {status}"
