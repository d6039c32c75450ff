"""Gets one task's result at one site, with all that the task could have met on a single machine.

Declared outputs are sent to where they are needed. Undeclared files, such as a virtualenv or
cargo's target folder, do not work on another machine, so their task is repeated there.
"""

import threading
from collections.abc import Mapping
from contextlib import ExitStack

from gatewright.engine.cluster.messages import Delivery
from gatewright.engine.cluster.site import Site
from gatewright.engine.outputs import log_path
from gatewright.manifest.graph import Tasks
from gatewright.model.findings import Finding
from gatewright.model.outcome import GOOD, Outcome
from gatewright.model.task import Task


class Errands:
    def __init__(self, root: str, tasks: Tasks, outcomes: Mapping[str, Outcome]) -> None:
        self.root, self.tasks, self.outcomes = root, tasks, outcomes
        self.delivered: dict[str, Delivery] = {}
        self._ties: dict[str, tuple[str, ...]] = {}
        self._locks: dict[object, threading.Lock] = {}
        self._repeating: set[tuple[Site, str]] = set()

    def ties(self, task: Task) -> tuple[str, ...]:
        """The earlier tasks that must have run at its own site, in order. Not for threads."""
        stack = [task.name]
        while stack:
            current = self.tasks[stack[-1]]
            if unknown := [name for name in current.waits_for if name not in self._ties]:
                stack += unknown
                continue
            stack.pop()
            # A gate reads only the reports of its `from`.
            own = [n for n in current.needs + current.after if self._delivery(n).undeclared]
            inherited = [tie for name in current.waits_for for tie in self._ties[name]]
            self._ties[current.name] = tuple(dict.fromkeys(inherited + own))
        return self._ties[task.name]

    def run(self, site: Site, task: Task, ties: tuple[str, ...], may_run: bool) -> Delivery | str:
        """Unless it `may_run`, the answer may be the reason that it would have to."""
        notes = []
        for name in (name for name in ties if name not in site.made):
            if not may_run and (site, name) in self._repeating:
                return f"it needs {name}, which is running"
            with self._lock((site, name)):
                if name not in site.made:
                    self._repeating.update([(site, name)] if may_run else ())
                    if isinstance(again := self._obtain(site, self.tasks[name], may_run), str):
                        return f"it needs {name}, which must run there first"
                    if again.outcome.status != "reused":
                        left = self.delivered[name].undeclared
                        why = f"{left} is not among its outputs"
                        notes.append(f"{name} ran again on {site.name}, because {why}")
        for name in ties:
            if self.outcomes[name].status in GOOD and site.made[name].outcome.status not in GOOD:
                return self._failed_again(site, name)
        answer = self._obtain(site, task, may_run)
        if isinstance(answer, str):
            return answer
        edited = {path: output for path, output in answer.edits.items() if output}
        site.fetch(site.depot.lacks(self.root, answer.outputs | edited))
        return answer._replace(outcome=answer.outcome.adding("notes", notes))

    def _obtain(self, site: Site, task: Task, may_run: bool) -> Delivery | str:
        with ExitStack() as held:
            # The run's scheduler keeps the locks too, but knows nothing of repeats.
            for name in sorted(set(task.locks)) if may_run else ():
                held.enter_context(self._lock((site, "lock", name)))
            answer = site.obtain(task.name, self._unknown_at(site, task), may_run)
        return answer.delivery or answer.reason

    def _unknown_at(self, site: Site, task: Task) -> dict[str, Delivery]:
        found, stack = {}, list(task.waits_for)
        while stack:
            if (name := stack.pop()) not in found and name not in site.knows:
                outcome, made, *_ = self._delivery(name)
                log = log_path(self.tasks[name])
                made = {path: output for path, output in made.items() if path != log}
                found[name] = Delivery(outcome._replace(details={}), made)
                stack += self.tasks[name].waits_for
        return found

    def _delivery(self, name: str) -> Delivery:
        return self.delivered.get(name) or Delivery(self.outcomes[name], {})

    def _lock(self, key: object) -> threading.Lock:
        return self._locks.setdefault(key, threading.Lock())

    def _failed_again(self, site: Site, name: str) -> Delivery:
        again, log = site.made[name], log_path(self.tasks[name])
        detail = ""
        if output := again.outputs.get(log):
            start = max(0, output.size - 4000)
            detail = site.call("read", [(output.blob, start, 4000)])[0][2].decode(errors="replace")
        message = f"it needs {name}, which passed elsewhere but failed on {site.name}"
        hint = "give every worker the same tools"
        problem = Finding("cluster/repeat-failed", message, hint=hint, detail=detail)
        return Delivery(Outcome("failed").failing(problem), {})
