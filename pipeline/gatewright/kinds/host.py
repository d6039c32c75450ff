"""Runs one gate: `python -m gatewright.kinds.host REQUEST`.

A gate is a process like any command, so the engine observes, limits, masks and ships both alike.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from gatewright import kinds
from gatewright.kinds import arguments
from gatewright.kinds.context import Context, Source
from gatewright.model.checks import Check, Verdict
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.task import MANIFEST, Task
from gatewright.workspace import globs


def source(root: Path, task: Task, passed: bool) -> Source:
    def existing(patterns: Iterable[str]) -> list[Path]:
        return [root / path for path in globs.expand(str(root), patterns, globs.only_git)]

    return Source(task, passed, existing(task.junit), existing(task.coverage))


def guarded(function: Callable[..., Iterable[Check]], context: Context) -> Iterator[Check]:
    """What a kind's function yields, with a refusal's findings after those that came before it."""
    try:
        yield from function(context.task.settings, context)
    except Refusal as refusal:
        yield from refusal.findings
        return
    yield from arguments.unread(context)


def judge(context: Context) -> Verdict:
    verdict = Verdict.of(guarded(kinds.module(context.task.kind).check, context))
    if verdict.passed or verdict.findings:
        return verdict
    where = Location(MANIFEST, context.task.line)
    hint = "point it at something to check, or remove it"
    return verdict._replace(findings=(Finding("gate/empty", "it checked nothing", where, hint),))


def _progress_file(path: str) -> Callable[[int, int, str], None]:
    descriptor, last = os.open(path, os.O_WRONLY | os.O_CREAT), 0.0

    def report(done: int, total: int, label: str) -> None:
        nonlocal last
        if time.monotonic() - last > 0.1:
            last = time.monotonic()
            os.pwrite(descriptor, f"{done} {total} {label}".encode()[:200].ljust(200), 0)

    return report


def main(request_path: str) -> int:
    request: dict[str, Any] = json.loads(Path(request_path).read_bytes())
    root = Path(request["root"])
    context = Context(
        Task(*request["task"]),
        root,
        Path(request["cache"]),
        sources=tuple(source(root, Task(*task), passed) for task, passed in request["sources"]),
        given_args=tuple(request["args"]),
        given_base=request["base"],
        jobs=request["jobs"],
        progress=_progress_file(request["progress"]),
    )
    verdict = judge(context)
    Path(request["verdict"]).write_text(json.dumps(verdict.to_json()))
    if "base" in vars(context):
        Path(request["asked_base"]).touch()
    return 1 if verdict.findings else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
