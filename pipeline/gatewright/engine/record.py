"""Builds the run record of contracts/records/run.json."""

import os
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from gatewright import __version__
from gatewright.manifest.graph import Tasks
from gatewright.model.outcome import Outcome
from gatewright.model.task import Task
from gatewright.workspace import git

Record = dict[str, Any]
_UNSELECTED = Outcome("unselected")


def begin() -> Record:
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return {"version": 1, "gatewright": __version__, "status": "unfinished", "started": started}


class Provenance:
    """The commit, and whether the tree is dirty. git works that out while results are looked up."""

    def __init__(self, root: str) -> None:
        self.fields: Record = {}
        self.process: subprocess.Popen[bytes] | None = None
        status = "status --porcelain=v2 --branch --no-ahead-behind --no-renames -unormal -z"
        with suppress(OSError):
            self.process = subprocess.Popen(
                ["git", "-C", root, "-c", "core.preloadIndex=false", *status.split()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=git.environment(),
            )
            # It should fill the gaps when one core is idle, and not slow the work on all of them.
            os.setpriority(
                os.PRIO_PROCESS, self.process.pid, os.getpriority(os.PRIO_PROCESS, 0) + 7
            )

    def result(self) -> Record:
        if self.process:
            lines = os.fsdecode(self.process.communicate()[0]).split("\0")[:-1]
            self.process = None
            for line in lines:
                if line.startswith("# branch.oid ") and not line.endswith(")"):
                    dirty = any(line[0] != "#" for line in lines)
                    self.fields = {"commit": line.split()[-1], "dirty": dirty}
        return self.fields


def tasks(graph: Tasks, outcomes: Mapping[str, Outcome]) -> Record:
    return {name: _task(task, outcomes.get(name, _UNSELECTED)) for name, task in graph.items()}


def _task(task: Task, outcome: Outcome) -> Record:
    fields = {
        "status": outcome.status,
        "group": task.is_group,
        "kind": task.kind,
        "line": task.line,
        "needs": task.needs,
        "after": task.after,
        "from": task.sources,
        "pending": task.pending,
        "reason": outcome.reason,
    }
    return {name: value for name, value in fields.items() if value} | dict(outcome.details)
