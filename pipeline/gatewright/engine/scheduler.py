"""Walks the graph: longest path first, within the job slots and locks."""

import heapq
from collections.abc import Callable, Mapping
from itertools import takewhile
from typing import Protocol

from gatewright.engine.repeats import Repeats
from gatewright.manifest.graph import Tasks
from gatewright.model.outcome import ACCEPTED, GOOD, Outcome
from gatewright.model.task import Task


class Executor(Protocol):
    """Where tasks are reused or run. It reads earlier outcomes from the mapping it was given."""

    @property
    def slots(self) -> int: ...

    def reuse(self, task: Task) -> Outcome | str:
        """The task's outcome if it need not run, and otherwise the reason that it must."""

    def start(self, task: Task, reason: str) -> None: ...

    def wait(self, seconds: float) -> Mapping[str, Outcome | None]:
        """The tasks that have ended, waiting up to `seconds` for the first.

        None says that a task's processes are gone, and that the next call gives its outcome.
        """

    def overtaken(self) -> Mapping[str, tuple[str, str]]:
        """The tasks that read a file which another task then changed: that task, and the file."""

    def progress(self, name: str) -> str:
        """What a running gate last reported, as "DONE TOTAL LABEL"; or nothing."""

    def close(self) -> None:
        """End whatever still runs, and finish storing results."""


class Watcher(Protocol):
    def started(self, task: Task, reason: str) -> None: ...

    def ended(self, task: Task, outcome: Outcome) -> None: ...

    def reopened(self, task: Task) -> None: ...

    def tick(self, progress: Callable[[str], str]) -> None: ...


def settled(task: Task, outcomes: Mapping[str, Outcome]) -> Outcome | None:
    """The outcome of a group, or of a task that is blocked. Other tasks have none yet."""
    enough = ACCEPTED if task.is_group else GOOD
    bad = [name for name in task.needs if outcomes[name].status not in enough]
    if task.is_group:
        reason = f"{bad[0]} did not pass" if bad else ""
        return Outcome("failed" if bad else "passed", reason)
    return Outcome("blocked", f"it needs {bad[0]}, which did not pass") if bad else None


class Scheduler:
    def __init__(
        self,
        tasks: Tasks,
        order: list[str],
        seconds: Mapping[str, float],
        outcomes: dict[str, Outcome],
        executor: Executor,
        watcher: Watcher,
    ) -> None:
        self.tasks, self.order, self.outcomes = tasks, order, outcomes
        self.executor, self.watcher = executor, watcher
        self.waiting = {name: len(tasks[name].waits_for) for name in order}
        self.dependants: dict[str, list[str]] = {name: [] for name in order}
        self.path: dict[str, float] = {}
        for name in reversed(order):
            longest = max(map(self.path.__getitem__, self.dependants[name]), default=0)
            self.path[name] = longest + (0 if tasks[name].is_group else seconds.get(name, 1.0))
            for earlier in tasks[name].waits_for:
                self.dependants[earlier].append(name)
        self.ready = [name for name in order if not self.waiting[name]]
        self.queue: list[tuple[float, int, str, str]] = []
        self.running: dict[str, int] = {}  # the slots that each takes
        self.locks: set[str] = set()
        self.failed = self.fail_fast = False
        self.repeats = Repeats(tasks, outcomes)

    def run(self, fail_fast: bool, interrupted: Callable[[], object]) -> None:
        self.fail_fast = fail_fast

        def stopping() -> bool:
            return bool(interrupted()) or (fail_fast and self.failed)

        try:
            while (self.ready or self.queue or self.running) and not stopping():
                # All that can be reused is, before anything runs and makes each digest doubtful.
                while self.ready and not stopping():
                    batch, self.ready = self.ready, []
                    for name in takewhile(lambda _: not stopping(), batch):
                        self.decide(self.tasks[name])
                if not stopping():
                    self.dispatch()
                    self.collect()
                if not (self.ready or self.queue or self.running or stopping()):
                    self.reopen(self.executor.overtaken())
        finally:
            self.executor.close()
        self.repeats.annotate()
        why = "the run was interrupted" if interrupted() else "another task failed first"
        for name in self.order:
            if name not in self.outcomes:
                self.outcomes[name] = Outcome("cancelled", why)

    def reopen(self, overtaken: Mapping[str, tuple[str, str]]) -> None:
        for name in self.repeats.choose(overtaken, self.dependants):
            self.watcher.reopened(self.tasks[name])
            for dependant in self.dependants[name]:
                self.waiting[dependant] += 1
        self.ready = [name for name in self.repeats.superseded if not self.waiting[name]]

    def decide(self, task: Task) -> None:
        known = settled(task, self.outcomes) or self.repeats.settled(task)
        answer = known or self.executor.reuse(task)
        if isinstance(answer, str):
            heapq.heappush(self.queue, (-self.path[task.name], task.line, task.name, answer))
        else:
            self.end(task, answer)

    def dispatch(self) -> None:
        slots, locked_out = self.executor.slots, []
        while self.queue:
            task = self.tasks[self.queue[0][2]]
            wanted = min(task.cpus or slots, slots)
            if wanted + sum(self.running.values()) > slots:
                break  # letting smaller tasks past would starve it
            entry = heapq.heappop(self.queue)
            if self.locks.isdisjoint(task.locks):
                self.locks.update(task.locks)
                self.running[task.name] = wanted
                self.watcher.started(task, entry[3])
                self.executor.start(task, entry[3])
            else:
                locked_out.append(entry)
        for entry in locked_out:
            heapq.heappush(self.queue, entry)

    def collect(self) -> None:
        if self.running or self.queue:
            for name, outcome in self.executor.wait(0.1).items():
                if outcome:
                    del self.running[name]
                    self.locks.difference_update(self.tasks[name].locks)
                    self.end(self.tasks[name], outcome)
                elif self.may_overlap(name):
                    self.running[name] = 0
            self.watcher.tick(self.executor.progress)

    def may_overlap(self, name: str) -> bool:
        """Whether the next task may take this one's slot while its result is being stored."""
        slots = self.executor.slots
        if self.fail_fast or not self.queue or self.running[name] == slots:
            return False
        first = self.tasks[self.queue[0][2]]
        waiting = max(map(self.path.__getitem__, self.dependants[name]), default=0)
        return first.cpus == 1 and waiting <= self.path[first.name]

    def end(self, task: Task, outcome: Outcome) -> None:
        self.outcomes[task.name] = outcome
        self.failed |= outcome.status == "failed"
        self.watcher.ended(task, outcome)
        for name in self.dependants[task.name]:
            self.waiting[name] -= 1
            if not self.waiting[name]:
                self.ready.append(name)
