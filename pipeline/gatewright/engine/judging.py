"""Whether a task that has run passed: its exit status, its reports, and a gate's findings."""

import json
import os
import signal
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from gatewright.engine.jobs import scratch
from gatewright.engine.outputs import log_path
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.outcome import ACCEPTED, Outcome
from gatewright.model.task import Task
from gatewright.model.units import show_seconds
from gatewright.workspace import globs

_MOST_FAILED_TESTS = 200


def _fault(task: Task, code: str, message: str, hint: str = "") -> Finding:
    return Finding(code, message, task.location, hint)


def judge(
    root: str, task: Task, ran: Mapping[str, Any], made: list[str], earlier: Mapping[str, Outcome]
) -> Outcome:
    """`made` are the outputs that this execution wrote."""
    details = {name: ran[name] for name in ("seconds", "cpu", "memory", "exit") if name in ran}
    if os.path.exists(f"{root}/{log_path(task)}"):
        details["log"] = log_path(task)
    code, findings = ran["exit"], list(_sources(task, earlier))
    if task.kind:
        with suppress(OSError, ValueError), open(scratch(root, task.name, "verdict")) as file:
            details |= json.load(file)
    if ran.get("timed_out"):
        message = f"it took longer than its timeout of {show_seconds(task.timeout or 0)}"
        findings.append(_fault(task, "task/timeout", message, "its whole process tree was ended"))
    elif code and "findings" not in details:
        how = f"exited with status {code}" if code > 0 else f"was killed by {_signal_name(-code)}"
        findings.append(_fault(task, "task/exit", f"it {how}", _exit_hint(ran)))
    elif task.kind and not code and not details.get("checks"):
        findings.append(_fault(task, "gate/empty", "it ended without a verdict"))
    if not code:
        findings += _missing(root, task, made)
    if task.junit:
        findings += _tests(root, task, made, code, details)
    outcome = Outcome("failed" if code else "passed", details=details)
    return outcome.failing(*findings) if findings else outcome


def expecting(task: Task, outcome: Outcome) -> Outcome:
    """A pending task may fail, and fails once it passes."""
    if not task.pending or outcome.status not in ("passed", "reused", "failed"):
        return outcome
    if outcome.status == "failed":
        return outcome._replace(status="pending")
    message = f"it passes, but is still pending: {task.pending}"
    return outcome.failing(_fault(task, "pending/passes", message, "remove `pending`"))


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def _exit_hint(ran: Mapping[str, Any]) -> str:
    if ran["exit"] == 127:
        return "a program or its `dir` was not found; is a virtualenv not active?"
    if ran["exit"] == 128 + signal.SIGPIPE:
        return "a pipe's reader stopped early; to allow that, begin with `set +o pipefail;`"
    program = ran.get("trace", {}).get("privileged")
    return f"{program} gains no privileges while observed; add `observe: false`" if program else ""


def _sources(task: Task, earlier: Mapping[str, Outcome]) -> Iterator[Finding]:
    for name in task.sources:
        if earlier[name].status not in ACCEPTED:
            message = f"{name} did not pass, so its reports prove nothing"
            yield _fault(task, "evidence/failed", message, f"mend {name} first")
        elif path := earlier[name].outdated_by:
            message = f"{path} changed while {name} ran, so its reports are out of date"
            yield _fault(task, "evidence/outdated", message, "run again")


def _missing(root: str, task: Task, made: list[str]) -> Iterator[Finding]:
    for pattern in task.outputs:
        path, wild = globs.split(pattern)
        if pattern in task.junit + task.coverage:
            if not any(map(globs.matcher([pattern]), made)):
                hint = "make the command write it there, or mend `reports`"
                yield _fault(task, "evidence/missing", f"it did not write {pattern}", hint)
        elif pattern[0] != "!" and not wild and not os.path.lexists(f"{root}/{path}"):
            hint = "make the command write it there, or mend `outputs`"
            yield _fault(task, "output/missing", f"it did not make {path}", hint)


def _tests(
    root: str, task: Task, made: list[str], code: int, details: dict[str, Any]
) -> Iterator[Finding]:
    from gatewright.readers import junit

    cases, reports = [], list(filter(globs.matcher(task.junit), made))
    try:
        for path in reports:
            cases += junit.read(f"{root}/{path}", path)
    except Refusal as refusal:
        yield from refusal.findings
        return
    if not reports:
        return
    statuses = [case.status for case in cases]
    counts = details["tests"] = {s: statuses.count(s) for s in ("passed", "failed", "skipped")}
    for case in [case for case in cases if case.status == "failed"][:_MOST_FAILED_TESTS]:
        name = "::".join(filter(None, [case.classname, case.name]))
        message = ": ".join(filter(None, [f"{name} failed", case.message.partition("\n")[0][:300]]))
        where = _place(root, task, case.file, case.line)
        yield Finding("test/failed", message, where, detail=case.detail[-4000:])
    where = Location(reports[0])
    if not code and counts["failed"]:
        message = "the command exited with 0, but its report has failed tests"
        yield Finding("evidence/contradicts", message, where, "let the runner's status through")
    elif not code and not counts["passed"]:
        message = "every test was skipped" if cases else "the report has no tests"
        yield Finding("evidence/empty", message, where, "check which tests the command selects")


def _place(root: str, task: Task, file: str, line: int) -> Location | None:
    for folder in (task.dir, ".") if file else ():
        path = os.path.normpath(os.path.join(root, folder, file))
        if os.path.isfile(path):
            return Location(path.removeprefix(f"{root}/"), line)
    return None
