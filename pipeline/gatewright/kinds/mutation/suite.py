"""The user's tests, run in one worker's copy of the work tree."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from gatewright.kinds.mutation.mutants import Mutant
from gatewright.kinds.trial.workers import Worker
from gatewright.readers import syntax
from gatewright.workspace import git, globs, scratch, toolchains
from gatewright.workspace.processes import Completed

# `cargo test` and `tsc && node --test` build and test in one command, with one exit status.
_COMPILER_SAYS = re.compile(rb"could not compile `|\bTS\d{4,5}(?:\x1b\[0m)?: ")
# A removed guard leaves its `raise` uncovered, so a coverage floor would kill every mutant.
_FLOOR_SAYS = re.compile(
    rb"Coverage failure: total|FAIL Required test coverage|coverage threshold for"
    rb"|Coverage for .{1,40} does not meet"
)
_TESTS_SAY = re.compile(rb"[1-9]\d* (failed|failing|errors?)\b|\bFAILED\b|\bfail [1-9]")


class Fate(Enum):
    KILLED = "killed"
    SURVIVED = "survived"
    UNBUILT = "not built"
    MISKILLED = "killed by the wrong test"


class Result(NamedTuple):
    fate: Fate
    remark: str = ""


class Run(NamedTuple):
    done: Completed  # the last command that ran
    built: bool
    seconds: float


@dataclass(frozen=True)
class Suite:
    worker: Worker
    root: Path
    env: Mapping[str, str]

    def run(self, timeout: float | None = None, env: Mapping[str, str] | None = None) -> Run:
        task, seconds = self.worker.context.task, 0.0
        folder, env = self.root / task.dir, {**self.env, **(env or {})}
        if build := task.settings.get("build"):
            done = self.worker.run(build, folder, env, timeout=timeout)
            if not done.ok:
                return Run(done, False, done.seconds)
            seconds = done.seconds
        done = self.worker.run(task.settings["test"], folder, env, timeout=timeout)
        return Run(done, True, seconds + done.seconds)

    def attempt(self, mutant: Mutant, timeout: float, control: Completed) -> Result:
        before = {path: self.read(path) for path in mutant.paths}
        # Naming the files as they are has them put back, whatever a patch does to them.
        with scratch.changed(self.root, before):
            if mutant.guard:
                after = {mutant.paths[0]: mutant.guard.edit.applied(mutant.source)}
            elif refused := self._apply(mutant.source):
                return Result(Fate.UNBUILT, refused)
            else:
                after = {p: data for p in mutant.paths if (data := self.read(p)) is not None}
            for path, data in after.items():
                if not _parses(path, data) and _parses(path, before[path] or b""):
                    return Result(Fate.UNBUILT, f"{path} has a syntax error")
            with scratch.changed(self.root, after):
                return _judge(mutant, self.run(timeout), control)

    def read(self, path: str) -> bytes | None:
        return (self.root / path).read_bytes() if (self.root / path).is_file() else None

    def _apply(self, patch: bytes) -> str:
        """What git says against the patch. It must not look for a repository above the copy."""
        flags = ("--git-dir=.git", "--work-tree=.") if (self.root / ".git").exists() else ()
        done = git.call(self.root, *flags, "apply", "--ignore-whitespace", stdin=patch)
        return os.fsdecode(done.stderr).strip() if done.returncode else ""


def _judge(mutant: Mutant, run: Run, control: Completed) -> Result:
    said = run.done.stdout + run.done.stderr
    if run.done.ok:
        return Result(Fate.SURVIVED)
    if _FLOOR_SAYS.search(said) and not _TESTS_SAY.search(said):
        return Result(Fate.SURVIVED, "only the coverage threshold failed")
    # Some suites print a compiler's errors when they pass.
    usual = len(_COMPILER_SAYS.findall(control.stdout + control.stderr))
    if not run.built or len(_COMPILER_SAYS.findall(said)) > usual:
        return Result(Fate.UNBUILT, run.done.tail())
    if mutant.killed_by.encode() not in said:
        return Result(Fate.MISKILLED, run.done.tail())
    return Result(Fate.KILLED)


def _parses(path: str, source: bytes) -> bool:
    language = syntax.language_of(path)
    if language != "python":
        return not language or not syntax.parse(source, language).root_node.has_error
    try:  # the grammar forgives bad indentation, and Python does not
        with warnings.catch_warnings(action="ignore"):
            compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def prepare(worker: Worker, paths: Iterable[str]) -> Suite:
    """Copy the work tree, and point the toolchains at the copy. `paths` are those to be changed."""
    context = worker.context
    copy = worker.home / context.root.name
    scratch.copy_tree(context.root, copy, globs.matcher(context.task.unimportant))
    env = toolchains.redirected(context.root, copy, context.task.dir, context.env, paths)
    return Suite(worker, copy, env)
