"""A run as lines of text."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gatewright.model.findings import Finding
from gatewright.model.units import plural, show_seconds

Paint = Callable[[str, str], str]  # a status, and the text to colour for it
Entry = Mapping[str, Any]

_COLOURS = {"passed": 32, "reused": 36, "failed": 31, "pending": 33, "blocked": 33, "dim": 2}
_ORDER = ("failed", "blocked", "cancelled", "pending", "passed", "reused")
_SCREEN = 15
_MOST_FINDINGS = 200
# Names and messages come from files, and must not move the cursor.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), 127)}


def plain(status: str, text: str) -> str:
    return text


def coloured(status: str, text: str) -> str:
    return f"\x1b[{_COLOURS.get(status, 33)}m{text}\x1b[0m"


def safe(text: str) -> str:
    return text if text.isprintable() else text.translate(_CONTROLS)


def line(
    name: str, status: str, seconds: float | None, reason: str, width: int, paint: Paint
) -> str:
    took = "" if seconds is None else show_seconds(seconds)
    head = f"{paint(status, f'{status:<9}')} {safe(name):<{width}} {took:>6}"
    return f"{head}  {paint('dim', safe(reason))}" if reason else head.rstrip()


def heading(name: str, status: str, paint: Paint) -> str:
    return "\n" + paint(status, f"--- {safe(name)} ".ljust(72, "-"))


def findings(task: Entry) -> Iterator[str]:
    found = task.get("findings", ())
    for finding in map(Finding.from_json, found[:_MOST_FINDINGS]):
        # The runner has already printed a failed test's traceback in the log.
        yield safe(str(finding._replace(detail="") if finding.code == "test/failed" else finding))
    if len(found) > _MOST_FINDINGS:
        yield f"... and {len(found) - _MOST_FINDINGS:,} more in .gatewright/report.html"


def summary(record: Entry, paint: Paint) -> Iterator[str]:
    """At most a screen, whatever the size of the run."""
    tasks = {name: task for name, task in record["tasks"].items() if "group" not in task}
    bad = [(n, t) for status in _ORDER[:2] for n, t in tasks.items() if t["status"] == status]
    width = min(40, max((len(name) for name, _ in bad[:_SCREEN]), default=0))
    yield ""
    for name, task in bad[:_SCREEN]:
        found = task.get("findings") or [{"message": task.get("reason", "")}]
        first = next((f for f in found if f.get("code") != "task/exit"), found[0])["message"]
        more = f" ({plural(len(found), 'finding')})" if len(found) > 1 else ""
        yield line(name, task["status"], None, first[:100] + more, width, paint)
    if len(bad) > _SCREEN:
        yield f"... and {len(bad) - _SCREEN} more"
    yield from (f"warning: {safe(warning)}" for warning in record.get("warnings", ()))
    statuses = [task["status"] for task in tasks.values()]
    counts = ", ".join(f"{statuses.count(s)} {s}" for s in _ORDER if s in statuses)
    saved = sum(task.get("saved", 0) for task in tasks.values())
    verdict = paint(
        "passed" if record["status"] == "passed" else "failed", record["status"].upper()
    )
    tail = f", {show_seconds(saved)} saved" if saved >= 0.1 else ""
    yield f"{verdict}: {counts or 'no tasks'} in {show_seconds(record['seconds'])}{tail}"
    if record["status"] != "passed":
        yield paint("dim", "The whole report is in .gatewright/report.html")
