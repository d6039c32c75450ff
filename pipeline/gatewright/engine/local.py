"""The executor for this machine. What runs tasks is imported only once one must run."""

import gc
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from gatewright.cache.store import LocalStore
from gatewright.engine.keys import Keys
from gatewright.engine.reuse import Finder, is_cached
from gatewright.manifest import graph
from gatewright.model.outcome import ACCEPTED, Outcome
from gatewright.model.task import Task

if TYPE_CHECKING:
    from gatewright.engine.dodo import Dodo
    from gatewright.engine.dodo_runner import DodoRunner
    from gatewright.engine.execution import Execution

DEPENDS = "it depends on "


class Local:
    def __init__(self, keys: Keys, outcomes: dict[str, Outcome], began: float, dodo: "Dodo | None"):
        self.keys, self.outcomes, self.began, self.dodo = keys, outcomes, began, dodo
        self.slots = keys.flags.jobs
        self.local = LocalStore(touch=not keys.flags.dry_run)
        self.shared = None
        if os.environ.get("GATEWRIGHT_REMOTE"):
            from gatewright.cache.remote import connect

            self.shared = connect(self.local, os.environ)
        self.warnings: list[str] = []
        self.finder = Finder(keys, self.local, self.shared)
        self.before_first_start: Callable[[], None] = lambda: None
        tasks = map(keys.checkout.tasks.__getitem__, keys.plan.order)
        self.finder.prepare(list(filter(is_cached, tasks)))

    @cached_property
    def execution(self) -> "Execution":
        from gatewright.engine.execution import Execution

        self.before_first_start()
        gc.freeze()  # the run may now be long, so collect garbage again, but only what is new
        gc.set_threshold(50_000)
        gc.enable()
        return Execution(self.finder, self.outcomes, self.began)

    @cached_property
    def dodo_runner(self) -> "DodoRunner":
        from gatewright.engine.dodo_runner import DodoRunner

        assert self.dodo
        return DodoRunner(self.dodo, self.execution)

    @property
    def executing(self) -> bool:
        return "execution" in self.__dict__

    def reuse(self, task: Task) -> Outcome | str:
        if task.in_dodo:
            return "doit decides, as it is in dodo.py"
        for name in task.sources:
            if self.outcomes[name].status not in ACCEPTED or self.outcomes[name].outdated_by:
                return f"{name} left no sound reports"
        # What ran unobserved may have changed anything, so look again before believing a hit.
        if self.executing and self.execution.sweeper.unsettled() and self.finder.may_hit(task):
            self.execution.sweeper.sweep()
        answer = self.finder.find(task)
        if task.pending and isinstance(answer, Outcome):
            from gatewright.engine.judging import expecting

            return expecting(task, answer)
        return answer

    def start(self, task: Task, reason: str) -> None:
        self.dodo_runner.start(task) if task.in_dodo else self.execution.start(task, reason)

    def wait(self, seconds: float) -> Mapping[str, Outcome | None]:
        return self.execution.wait(seconds)

    def overtaken(self) -> Mapping[str, tuple[str, str]]:
        if self.executing and self.execution.sweeper.pending:
            self.execution.sweeper.sweep()
        return self.finder.overtaking.found()

    def progress(self, name: str) -> str:
        from gatewright.engine.jobs import scratch

        with suppress(OSError), open(scratch(self.keys.checkout.root, name, "progress"), "rb") as f:
            return os.fsdecode(f.read()).strip()
        return ""

    def close(self) -> None:
        if "dodo_runner" in self.__dict__:
            self.warnings += self.dodo_runner.tear_down()
        if self.executing:
            self.execution.close()
        if self.shared:
            self.shared.close()
            self.warnings += self.shared.warnings


def forecast(executor: Local) -> Mapping[str, str]:
    """For each task that would run, the reason. Changes nothing, given a dry run's flags."""
    tasks, reasons = executor.keys.checkout.tasks, {}
    for task in map(tasks.__getitem__, executor.keys.plan.order):
        executor.outcomes[task.name] = Outcome("passed")
        if task.is_group:
            continue
        answer = executor.reuse(task)
        upstream = [n for n in graph.leaves(tasks, task.needs + task.sources) if n in reasons]
        if upstream:
            reasons[task.name] = f"{DEPENDS}{upstream[0]}, which would run"
        elif isinstance(answer, str):
            reasons[task.name] = answer
        else:
            executor.outcomes[task.name] = answer
    return reasons
