"""What every view says about a run, worded once."""

from collections.abc import Iterator, Mapping
from typing import Any

from gatewright.model.findings import Finding, Location
from gatewright.model.task import MANIFEST
from gatewright.model.units import plural

Record = Mapping[str, Any]  # valid against contracts/records/run.json
Entry = Mapping[str, Any]  # one value of its `tasks`

# Worst first, which is the order in which views list tasks.
STATUSES = ("failed", "blocked", "cancelled", "pending", "passed", "reused", "unselected")

VERDICTS = {
    "passed": "Passed",
    "failed": "Failed",
    "interrupted": "Interrupted",
    "invalid": "Could not start",
    "unfinished": "Did not finish",
}


def work(record: Record) -> dict[str, Entry]:
    """The tasks that do something. A group would only count its members twice."""
    return {name: task for name, task in record["tasks"].items() if not task.get("group")}


def worst_first(record: Record) -> list[tuple[str, Entry]]:
    return sorted(work(record).items(), key=lambda item: STATUSES.index(item[1]["status"]))


def tally(record: Record) -> str:
    """Such as "1 failed, 12 reused"."""
    seen = [task["status"] for task in work(record).values()]
    return ", ".join(f"{seen.count(s):,} {s}" for s in STATUSES if s in seen) or "no tasks"


def evidence(task: Entry) -> str:
    """What a task proved, such as "tests: 41 passed, 1 skipped"."""
    tests = task.get("tests", {})
    parts = [f"{tests[s]:,} {s}" for s in ("failed", "passed", "skipped") if tests.get(s)]
    parts[:1] = [f"tests: {part}" for part in parts[:1]]
    if "checks" in task:
        parts.append(f"{plural(task['checks'], 'check')} held")
    return ", ".join(parts)


def findings(task: Entry) -> list[Finding]:
    """A task's findings. A command that only exited badly gets one, at its line in the manifest."""
    found = [Finding.from_json(finding) for finding in task.get("findings", ())]
    if task.get("exit", 0) > 0 and any(finding.code == "test/failed" for finding in found):
        # The failed tests say all that the exit status does, and say where.
        return [finding for finding in found if finding.code != "task/exit"]
    if found or task["status"] != "failed":
        return found
    message = f"exited with status {task['exit']}" if task.get("exit") else "failed"
    return [Finding("task/failed", message, Location(MANIFEST, task.get("line", 0)))]


def problems(record: Record) -> Iterator[tuple[str, list[Finding]]]:
    """What to fix, by task. Faults of the run itself come first, under the name ""."""
    if "findings" in record:
        yield "", [Finding.from_json(finding) for finding in record["findings"]]
    for name, task in work(record).items():
        if task["status"] == "failed":
            yield name, findings(task)
