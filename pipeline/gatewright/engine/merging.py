"""Makes one record of the records of shards. It passes only if they prove all of the plan."""

from collections.abc import Iterator, Mapping
from typing import Any

from gatewright.engine import record
from gatewright.engine.record import Record
from gatewright.model.findings import Finding, Location
from gatewright.model.outcome import ACCEPTED
from gatewright.report.outline import STATUSES

_SAME = {
    "commit": "commit",
    "edits": "uncommitted edits",
    "manifest": "manifest",
    "gatewright": "version of gatewright",
    "selected": "selected tasks",
    "args": "arguments",
    "base": "base",
    "count": "number of shards",
    "plan": "plan",
}
_COPIED = ("commit", "manifest", "selected", "args", "base")
_UNPROVEN = {"status": "cancelled", "reason": "no shard has a result for it"}
_SHOWN = 10


def merge(
    records: Mapping[str, Record], here: Mapping[str, str], faults: list[Finding]
) -> tuple[Record, dict[str, str]]:
    """The merged record, and which of `records`, by path, each task's entry is from.

    `here` has the commit and manifest that they must be of, as far as those are known.
    """
    # A run that could not start says nothing about the plan.
    runs = {path: _flat(run) for path, run in records.items() if run["status"] != "invalid"}
    findings = [*faults, *_endings(records), *_disagreements(runs, here), *_missing(runs)]
    tasks: Record = {}
    origins: dict[str, str] = {}
    for path, run in runs.items():
        for name, task in run["tasks"].items():
            if name not in tasks or _rank(task) < _rank(tasks[name]):
                tasks[name], origins[name] = task, path
    planned = {name for run in runs.values() for name in run["plan"]}
    findings += _complete(tasks, planned)
    passed = not findings and all(tasks[name]["status"] in ACCEPTED for name in planned)
    first = next(iter(runs.values()), {})
    fields = {
        "started": min((run["started"] for run in runs.values()), default=""),
        "jobs": sum(run.get("jobs", 0) for run in runs.values()),
        "warnings": sorted({line for run in runs.values() for line in run.get("warnings", ())}),
        "findings": [finding.to_json() for finding in findings],
    }
    merged = record.begin() | {key: first[key] for key in _COPIED if key in first}
    if "commit" in merged:
        merged["dirty"] = any(run.get("dirty") for run in runs.values())
    return merged | {key: value for key, value in fields.items() if value} | {
        "status": "passed" if passed else "failed",
        "exit": 0 if passed else 1,
        "seconds": max((run.get("seconds", 0) for run in runs.values()), default=0),
        "tasks": tasks,
    }, origins


def _flat(run: Record) -> Record:
    """With its shard's fields among its own. A whole run is the one part of its plan."""
    ran = sorted(name for name, task in run["tasks"].items() if task["status"] != "unselected")
    shard = run.get("shard") or {"index": 1, "count": 1, "plan": ran}
    return run | {key: shard.get(key) for key in ("index", "count", "plan", "edits")}


def _rank(task: Mapping[str, Any]) -> int:
    """Where parts repeat a task, the worst of its results counts."""
    return STATUSES.index(task["status"])


def _endings(records: Mapping[str, Record]) -> Iterator[Finding]:
    endings = {"interrupted": "was cancelled", "unfinished": "did not finish"}
    for path, run in records.items():
        yield from map(Finding.from_json, run.get("findings", ()))
        explained = any(task["status"] == "failed" for task in run["tasks"].values())
        if run["status"] != "passed" and not (run["status"] == "failed" and explained):
            how = endings.get(run["status"], "did not pass")
            yield Finding("shard/incomplete", f"this shard {how}", Location(path), "run it again")


def _disagreements(runs: Mapping[str, Record], here: Mapping[str, str]) -> Iterator[Finding]:
    for path, run in runs.items():
        if not (run.get("commit") and run.get("manifest") and run["plan"]):
            message = "this record does not say which commit, manifest and tasks it is of"
            yield Finding("shard/unknown", message, Location(path), "run it on a git commit")
            continue
        first = next(iter(runs))
        for key, words in _SAME.items():
            other, wanted = ("this checkout", here) if key in here else (first, runs[first])
            if run.get(key) != wanted.get(key):
                message = f"this shard differs from {other} in its {words}"
                values = f"{run.get(key)}, not {wanted.get(key)}" if key != "plan" else ""
                hint = "run every shard, and verify, on one commit with one command"
                yield Finding("shard/mismatch", message, Location(path), hint, values)


def _missing(runs: Mapping[str, Record]) -> Iterator[Finding]:
    count = max((run["count"] for run in runs.values()), default=0)
    present = {run["index"] for run in runs.values()}
    absent = [n for n in range(1, min(count, len(present) + _SHOWN) + 1) if n not in present]
    hint = "see whether its job was skipped, was cancelled, or failed before the pipeline ran"
    for index in absent:
        yield Finding("shard/missing", f"shard {index} of {count} has no record", hint=hint)
    if not runs:
        yield Finding("shard/missing", "no shard has a record of a run", hint=hint)


def _complete(tasks: Record, planned: set[str]) -> Iterator[Finding]:
    """Give a status to each planned task that no shard ran, and to the groups that span shards."""
    for name in planned:
        tasks.setdefault(name, {"status": "unselected"})
    open_ = sorted(name for name in planned if tasks[name]["status"] == "unselected")
    groups = [name for name in open_ if tasks[name].get("group")]
    unproven = [name for name in open_ if not tasks[name].get("group")]
    tasks |= {name: tasks[name] | _UNPROVEN for name in unproven}
    tasks |= {name: tasks[name] | {"status": "passed"} for name in groups}
    failing = {name for name, task in tasks.items() if task["status"] not in ACCEPTED}
    while newly := {
        name: bad[0]
        for name in groups
        if name not in failing
        and (bad := [n for n in tasks[name].get("needs", ()) if n in failing])
    }:
        failing.update(newly)
        for name, member in newly.items():
            tasks[name] |= {"status": "failed", "reason": f"{member} did not pass"}
    if unproven:
        more = f" and {len(unproven) - _SHOWN:,} more" if len(unproven) > _SHOWN else ""
        yield Finding("shard/unproven", f"no shard ran {', '.join(unproven[:_SHOWN])}{more}")
