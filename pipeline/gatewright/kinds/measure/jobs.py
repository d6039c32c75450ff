"""One job of a GitHub Actions run, as a sample's status and boundaries."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any

from gatewright.kinds.measure.log import present

Json = Mapping[str, Any]


def outcome(
    job: Json, cancelled: bool, timed: Sequence[str], prepare: Sequence[str]
) -> dict[str, Any]:
    """`timed` and `prepare` are names or globs of steps; `cancelled` is said of the whole run."""
    steps = _that_ran(job, timed)
    boundaries = {
        "prepare": _span(_that_ran(job, prepare)),
        "steps": [{"name": step["name"], **_span([step])} for step in steps],
        "interval": _span(steps),
        "job": _span([job]),
    }
    status, reason = _status(job, cancelled, steps, bool(boundaries["interval"]))
    return present({"status": status, "reason": reason}) | {"boundaries": present(boundaries)}


def _that_ran(job: Json, patterns: Sequence[str]) -> list[Json]:
    return [
        step
        for step in sorted(job.get("steps") or (), key=lambda step: step["number"])
        if step["conclusion"] != "skipped" and step["status"] != "queued"
        if any(step["name"] == p or fnmatchcase(step["name"], p) for p in patterns)
    ]


def _span(parts: Sequence[Json]) -> dict[str, float]:
    if not (parts and parts[0].get("started_at") and parts[-1].get("completed_at")):
        return {}
    began = datetime.fromisoformat(parts[0]["started_at"])
    seconds = (datetime.fromisoformat(parts[-1]["completed_at"]) - began).total_seconds()
    return {"seconds": seconds} if seconds >= 0 else {}


def _status(job: Json, cancelled: bool, steps: Sequence[Json], timed: bool) -> tuple[str, str]:
    if job["conclusion"] == "timed_out":
        return "timed-out", "the job timed out"
    if cancelled or job["conclusion"] == "cancelled":
        return "cancelled", "the run was cancelled"
    if failed := [step["name"] for step in steps if step["conclusion"] != "success"]:
        return "failed", f"the step '{failed[0]}' failed"
    if not job.get("steps") and job["conclusion"] == "success":
        return "collector-failed", "GitHub lists no steps for the job"
    if not steps:
        return "failed", "the job never reached the timed steps"
    if job["conclusion"] != "success":
        return "collector-failed", "the timed steps passed, and another step did not"
    return ("passed", "") if timed else ("collector-failed", "GitHub gives no times for the steps")
