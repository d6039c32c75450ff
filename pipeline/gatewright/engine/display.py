"""What a run prints: a line for each task, then whole logs, then the summary."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gatewright.engine.plan import Plan
from gatewright.manifest.graph import Tasks
from gatewright.model.outcome import Outcome
from gatewright.model.task import Task
from gatewright.report import terminal

if TYPE_CHECKING:
    from gatewright.engine.live import Live

_MOST_REUSED_LINES = 40


def say(text: str, error: bool = False) -> None:
    emit(f"{text}\n".encode(errors="backslashreplace"), error)


def emit(data: bytes, error: bool = False) -> None:
    """A reader that has gone, or a full disk, must not change the verdict."""
    with suppress(OSError):
        (stream := sys.stderr if error else sys.stdout).flush()
        view = memoryview(data)
        while view:
            view = view[os.write(stream.fileno(), view) :]


class Display:
    def __init__(self, root: str, tasks: Tasks, plan: Plan, verbosity: int) -> None:
        self.root, self.plan, self.verbosity = root, plan, verbosity
        names = [name for name in plan.order if not tasks[name].is_group]
        self.total, self.done = len(names), 0
        self.width = min(40, max(map(len, names), default=0))
        self.interactive = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        colour = self.interactive and not os.environ.get("NO_COLOR")
        self.paint = terminal.coloured if colour else terminal.plain
        self.lines: list[str] = []
        self.live: Live | None = None

    def started(self, task: Task, reason: str) -> None:
        if not self.interactive:
            self.lines.append(
                terminal.line(task.name, "running", None, reason, self.width, self.paint)
            )
            return
        if not self.live:
            from gatewright.engine.live import Live

            self.flush()
            self.live = Live()
        self.live.add(task.name, reason)

    def ended(self, task: Task, outcome: Outcome) -> None:
        if task.is_group:
            return
        self.done += 1
        if self.live:
            self.live.remove(task.name)
        if outcome.status != "reused" or self.total <= _MOST_REUSED_LINES:
            seconds = outcome.details.get("seconds")
            reason = outcome.reason if self.interactive or seconds is None else ""
            self.lines.append(
                terminal.line(task.name, outcome.status, seconds, reason, self.width, self.paint)
            )

    def reopened(self, task: Task) -> None:
        self.done -= not task.is_group

    def tick(self, progress: Callable[[str], str]) -> None:
        self.flush()
        if self.live:
            self.live.draw(self.done, self.total, progress)

    def flush(self) -> None:
        if self.lines:
            (self.live.print if self.live else say)("\n".join(self.lines))
            self.lines = []

    def close(self) -> None:
        self.flush()
        if self.live:
            self.live.close()
            self.live = None

    def summarise(self, record: Mapping[str, Any]) -> None:
        tasks = record["tasks"]
        noted = [(name, note) for name in self.plan.order for note in tasks[name].get("notes", ())]
        if noted:
            say("\n" + "\n".join(terminal.safe(f"{name}: {note}") for name, note in noted))
        # Failures come last, nearest the summary.
        for failed in (False, True):
            for name in self.plan.order:
                task = tasks[name]
                if (task["status"] == "failed") == failed and "group" not in task:
                    self._details(name, task, failed)
        say("\n".join(terminal.summary(record, self.paint)))

    def _details(self, name: str, task: Mapping[str, Any], failed: bool) -> None:
        asked = name in self.plan.named or self.verbosity > 1
        # On GitHub Actions the logs follow, folded.
        logged = "log" in task and (failed or asked) and not os.environ.get("GITHUB_ACTIONS")
        if not (logged or failed):
            return
        say(terminal.heading(name, task["status"], self.paint))
        if logged:
            with suppress(OSError), open(f"{self.root}/{task['log']}", "rb") as log:
                last = b"\n"
                while chunk := log.read(1 << 20):
                    emit(last := chunk)
                emit(b"" if last.endswith(b"\n") else b"\n")
        if failed:
            say("\n".join(terminal.findings(task)))
