"""Runs dodo.py's own tasks with doit's runner and database, in a process of their own, so that
they keep doit's rules and can be ended like any other task."""

import os
import queue
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from doit.action import CmdAction
from doit.control import TaskControl, TaskDispatcher
from doit.dependency import CHECKERS, DbmDB, Dependency, JsonDB, SqliteDB
from doit.exceptions import InvalidDodoFile, InvalidTask
from doit.globals import Globals
from doit.reporter import ZeroReporter
from doit.runner import Runner
from doit.task import Stream
from doit.task import Task as DoitTask

from gatewright.engine.dodo import Dodo
from gatewright.engine.execution import Execution
from gatewright.engine.outputs import log_path
from gatewright.model.findings import Finding, Location
from gatewright.model.outcome import GOOD, Outcome
from gatewright.model.task import Task
from gatewright.workspace import channel, files, processes
from gatewright.workspace.contents import short
from gatewright.workspace.masking import Masker, mask

_ROLE = "dodo"


class DodoRunner:
    def __init__(self, dodo: Dodo, execution: Execution) -> None:
        self.dodo, self.execution, self.keys = dodo, execution, execution.keys

    def start(self, task: Task) -> None:
        outcomes = self.execution.outcomes
        passed = [name for name, outcome in outcomes.items() if outcome.status in GOOD]
        job = task.name, f"{self.execution.root}/{log_path(task)}", passed
        self.execution.pool.submit(_ROLE, self._serve, task.name, job)
        at = time.monotonic() - self.execution.began
        self.execution.foreign[task.name] = partial(self._outcome, task, at)

    def _outcome(self, task: Task, at: float, ran: dict[str, Any] | None) -> Outcome:
        ran = mask(ran, self.keys.secrets) or {
            "failures": ["it ended the process"],
            "executed": True,
        }
        seconds = time.monotonic() - self.execution.began - at
        details: dict[str, Any] = {"start": round(at, 3), "seconds": round(seconds, 3)}
        if ran.get("logged"):
            details["log"] = log_path(task)
        own = self.dodo.tasks[task.name]
        paths = [os.path.relpath(path) for path in (*own.targets, *task.inputs)]
        if ran["executed"]:
            targets = [path for path in paths[: len(own.targets)] if not path.startswith("../")]
            self.execution.finder.overtaking.wrote(task.name, targets)
        words = [
            *map(self.keys.checkout.files.state_of, paths),
            *self.keys.upstream(task, None).values(),
        ]
        status, reason = (
            ("passed", "doit found it out of date") if ran["executed"] else ("reused", "")
        )
        outcome = Outcome(status, reason, details, short("\0".join(words)))
        where = Location(self.dodo.file)
        failures = [Finding("task/exit", message, where) for message in ran["failures"]]
        return outcome.failing(*failures) if failures else outcome

    def tear_down(self) -> list[str]:
        """Gives what went wrong. An interrupted task is ended instead."""
        pool = self.execution.pool
        if pool.busy or not any(worker.role == _ROLE for worker in pool.idle):
            return []
        pool.submit(_ROLE, self._serve, "", ("", os.devnull, []))
        return list((pool.wait(None)[""] or {}).get("failures", ()))

    def _serve(self, jobs: int, results: int) -> None:
        inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def listen() -> None:
            while job := channel.receive(jobs):
                inbox.put(job)
            processes.kill_tree(os.getpid())

        # An action's own forks, such as a multiprocessing pool, must die when they are told to.
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
        threading.Thread(target=listen, daemon=True).start()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        sys.path[:] = self.dodo.import_path
        session = _Session(self.dodo, list(self.keys.checkout.tasks), self.keys.flags.force)
        while True:
            name, log, passed = inbox.get()
            work = partial(session.run, name, passed) if name else session.finish
            channel.send(results, _logged(work, log, self.keys.secrets))
            if not name:
                return


def _logged(work: Callable[[], dict[str, Any]], log: str, secrets: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryFile() as printed:
        os.dup2(printed.fileno(), 1)
        os.dup2(printed.fileno(), 2)
        sys.stdout = sys.stderr = open(1, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
        result = work()
        sys.stdout.flush()
        if not os.fstat(1).st_size or log == os.devnull:
            return result
        printed.seek(0)
        masker = Masker(secrets)
        with files.replacing(log) as file:
            for chunk in iter(partial(printed.read, 1 << 16), b""):
                file.write(masker.feed(chunk))
            file.write(masker.feed(b""))
    return result | {"logged": True}


class _Reporter(ZeroReporter):  # type: ignore[misc]
    executed = False

    def __init__(self) -> None:
        self.failures: list[str] = []

    def execute_task(self, task: Any) -> None:
        self.executed |= bool(task.actions)

    def add_failure(self, task: Any, fail: Any) -> None:
        print(fail.get_msg().strip())
        self.failures.append(f"{task.name}: {fail.get_msg().strip().splitlines()[-1]}")

    def cleanup_error(self, exception: Any) -> None:
        self.failures.append(exception.message)


class _Database(Dependency):  # type: ignore[misc]
    def status_is_ignore(self, task: Any) -> bool:
        return False  # a task that was once `doit ignore`d must not pass unrun


def database(config: dict[str, Any]) -> Any:
    backend = {"json": JsonDB, "sqlite3": SqliteDB}.get(config.get("backend", ""), DbmDB)
    checker = config.get("check_file_uptodate", "md5")
    return _Database(backend, config.get("dep_file", ".doit.db"), CHECKERS.get(checker, checker))


class _Session:
    def __init__(self, dodo: Dodo, names: list[str], force: bool) -> None:
        self.dodo, self.names, self.force = dodo, names, force
        self.passed: set[str] = set()
        self.asked: set[str] = set()
        self.control: Any = None
        self.nodes: dict[str, Any] = {}
        self.teardowns: list[Any] = []

    def _stand_in(self, name: str) -> Any:
        """A declared task has ended by now, unless a task made during the run asks for it."""

        def require() -> None:
            raise InvalidTask(f"{name} has not passed; name it in the task_dep of the creator")

        return DoitTask(name, [require], uptodate=[lambda: name in self.passed])

    def run(self, name: str, passed: list[str]) -> dict[str, Any]:
        self.passed.update(passed)
        CmdAction.STRING_FORMAT = self.dodo.config.get("action_string_formatting", "old")
        reporter = _Reporter()
        try:
            if not self.control:
                others = [self._stand_in(n) for n in self.names if n not in self.dodo.tasks]
                self.control = TaskControl([*self.dodo.tasks.values(), *others])
            # Closed after each task, so that an interrupted run keeps what it has done.
            Globals.dep_manager = manager = database(self.dodo.config)
            if self.force:
                manager.remove(name)
                self.control.tasks[name].uptodate.append((False, None, None))
            runner = Runner(manager, reporter, stream=Stream(2, True))
            dispatcher = TaskDispatcher(self.control.tasks, self.control.targets, [name])
            if name in self.asked:  # what it needs has run again
                del self.nodes[name]
            self.asked.add(name)
            dispatcher.nodes = self.nodes
            runner.run_tasks(dispatcher)
            self.teardowns += runner.teardown_list
            manager.close()
            if self.nodes[name].run_status == "failure" and not reporter.failures:
                reporter.failures.append(f"{name} failed")
        except (InvalidTask, InvalidDodoFile) as error:
            reporter.failures.append(str(error))
        return {"failures": reporter.failures, "executed": reporter.executed}

    def finish(self) -> dict[str, Any]:
        runner = Runner(None, reporter := _Reporter(), stream=Stream(2, True))
        runner.teardown_list = self.teardowns
        runner.teardown()
        return {"failures": reporter.failures}
