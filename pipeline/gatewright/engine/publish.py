"""Writes every view of a run. A run with nothing to do comes through here too, so it is lean."""

import json
import os
import sys
from collections.abc import Mapping

from gatewright.model.findings import Refusal
from gatewright.model.task import STATE
from gatewright.report import junit, outline, page
from gatewright.workspace.files import replacing, write

# By status: the bytes kept of one log, and of all such logs together. Failures matter most.
Allowances = Mapping[str, tuple[int, int]]
IN_PAGE: Allowances = {
    "failed": (256 << 10, 4 << 20),
    "cancelled": (32 << 10, 1 << 20),
    "pending": (32 << 10, 1 << 20),
    "passed": (32 << 10, 2 << 20),
    "reused": (8 << 10, 1 << 20),
}
ON_GITHUB: Allowances = dict.fromkeys(
    ("failed", "cancelled", "pending", "passed"), (4 << 20, 16 << 20)
)
SMALLEST_EXCERPT = 1 << 10


def publish(root: str, record: outline.Record, readme: str) -> None:
    """`readme` is the file whose results block to update, from the root; or "" for none."""
    finished = record["status"] != "unfinished"
    if readme and finished:
        try:
            update_readme(root, record, readme)
        except (Refusal, OSError) as error:
            warning = f"the results table was not updated: {error}"
            print(f"warning: {warning}", file=sys.stderr)
            record = {**record, "warnings": [*record.get("warnings", ()), warning]}
    folder = f"{root}/{STATE}"
    if not os.path.exists(f"{folder}/.gitignore"):
        write(f"{folder}/.gitignore", b"*\n")
    serialised = serialise(record)
    write(f"{folder}/run.json", serialised)
    # Reading logs would be a quarter of this function's time when nothing ran. The page then
    # links to them instead.
    idle = all(task["status"] in ("reused", "unselected") for task in outline.work(record).values())
    logs = read_logs(root, record, IN_PAGE) if finished and not idle else {}
    write(f"{folder}/report.html", page.render(record, serialised, logs))
    write(f"{folder}/junit.xml", junit.render(record, logs))
    if finished and os.environ.get("GITHUB_ACTIONS") == "true":
        from gatewright.engine import github

        github.announce(root, record, read_logs(root, record, ON_GITHUB))


def serialise(record: outline.Record) -> bytes:
    try:
        text = json.dumps(record, separators=(",", ":"), check_circular=False, allow_nan=False)
    except ValueError:
        # A gate's table may hold NaN or an infinity, which JSON can carry only as text.
        return serialise(json.loads(json.dumps(record), parse_constant=str))
    return text.encode() + b"\n"


def update_readme(root: str, record: outline.Record, readme: str) -> bool:
    """Says whether the file had to change. Raises Refusal if it cannot hold the block."""
    from gatewright.model.text import read_bytes
    from gatewright.report.readme import with_block

    path = f"{root}/{readme}"
    old = read_bytes(path, readme)
    new = with_block(old, record, readme)
    if new != old:
        with replacing(os.path.realpath(path)) as file:
            os.fchmod(file.fileno(), os.stat(path).st_mode)
            file.write(new)
            file.flush()
            os.fsync(file.fileno())
    return new != old


def read_logs(root: str, record: outline.Record, allowances: Allowances) -> dict[str, str]:
    """As much of each task's log as its status allows. Tasks of one status share evenly."""
    logs = {}
    logged = [(name, task) for name, task in record["tasks"].items() if "log" in task]
    for status, (each, together) in allowances.items():
        paths = [(name, task["log"]) for name, task in logged if task["status"] == status]
        paths = paths[: together // SMALLEST_EXCERPT]
        for name, path in paths:
            limit = min(each, together // len(paths))
            try:
                logs[name] = _excerpt(os.path.join(root, path), limit)
            except OSError as error:
                logs[name] = f"[cannot read {path}: {error.strerror}]"
    return logs


def _excerpt(path: str, limit: int) -> str:
    """A long log keeps its start, for a compiler's first error, and its end, for the outcome."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        data = os.read(descriptor, limit + 1)
        if len(data) > limit:
            size, start = os.fstat(descriptor).st_size, data[: limit // 4]
            end = os.pread(descriptor, limit - len(start), max(0, size - limit + len(start)))
            start, end = start.rpartition(b"\n")[0] or start, end.partition(b"\n")[2] or end
            gap = f"\n[... {size - len(start) - len(end):,} bytes left out ...]\n"
            data = start + gap.encode() + end
    finally:
        os.close(descriptor)
    return data.decode(errors="replace")
