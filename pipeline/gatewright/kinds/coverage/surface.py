"""One surface: the reports of the `from` tasks, merged, for the files that the task includes."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gatewright.kinds import evidence
from gatewright.kinds.context import Context, Settings, Source, listed
from gatewright.kinds.coverage import paths, rust
from gatewright.model.canonical import sha256
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers import coverage
from gatewright.readers.coverage.counts import METRICS, Measured, merged

_RERUN = "the report is not from this source: clear the tool's own data and run it again"


@dataclass
class Surface:
    includes: Callable[[str], bool]
    files: dict[str, Measured] = field(default_factory=dict)
    # For each metric, the files that are in a report which measures it.
    measured: dict[str, set[str]] = field(default_factory=lambda: {m: set() for m in METRICS})
    reports: list[dict[str, Any]] = field(default_factory=list)
    faults: list[Finding] = field(default_factory=list)
    left_out: str = ""  # one path that is not part of it, for when nothing is


def gather(settings: Settings, context: Context) -> Surface:
    excluded = [f"!{pattern}" for pattern in listed(settings.get("exclude"))]
    surface = Surface(context.matcher(listed(settings.get("include", ".")) + excluded))
    surface.faults += evidence.missing(context, "coverage")
    found: dict[str, list[Measured]] = {}
    for path, source in {p: each for each in context.sources for p in each.coverage}.items():
        try:
            for name, file in _read(surface, context, source, path):
                found.setdefault(name, []).append(file)
        except Refusal as refusal:
            surface.faults += refusal.findings
    surface.files = {name: merged(each) for name, each in found.items()}
    surface.faults += _stale(str(context.root), surface.files)
    if not settings["rust_tests"]:
        tests = rust.test_code(context.root, surface.files)
        surface.files = {
            name: Measured.of(file.counts().without(lines))
            if (lines := tests.lines.get(name))
            else file
            for name, file in surface.files.items()
            if not (name.endswith(".rs") and tests.whole(name))
        }
    return surface


def _read(
    surface: Surface, context: Context, source: Source, path: Path
) -> Iterator[tuple[str, Measured]]:
    """The report's files that belong to the surface, whose other fields it fills in."""
    shown, data = context.show(path), context.read_bytes(path, coverage.MAX_BYTES)
    report = coverage.parse(data, shown)
    entry = {"path": shown, "task": source.task.name, "format": report.format}
    surface.reports.append(entry | {"sha256": sha256(data)})
    metrics = [m for m in METRICS if any(file.has(m) for _, file in report.files)]
    if "lines" not in metrics:
        hint = f"check that {source.task.name} runs the code with coverage switched on"
        message = "this report measures no lines"
        raise Refusal(Finding("coverage/empty-report", message, Location(shown), hint))
    locate = paths.locator(context.root, source.task.dir, path, report)
    for written, file in report.files:
        names = locate(written)
        if not any(map(surface.includes, names)):
            surface.left_out = names[0] if names else written
        elif len(names) > 1 and file.has("lines"):
            message = f"'{written}' could mean {' or '.join(names)}"
            hint = "have the tool write LCOV, which spells each path in full"
            surface.faults.append(Finding("coverage/ambiguous", message, Location(shown), hint))
        else:
            yield names[0], file
            for metric in metrics:
                surface.measured[metric].add(names[0])


def _stale(root: str, files: dict[str, Measured]) -> Iterator[Finding]:
    """The engine vouches for the report, but a tool may fold its own old data into it."""
    for name, file in files.items():
        try:
            breaks = _line_breaks(f"{root}/{name}", file.last_line - 1)
        except (OSError, ValueError) as error:
            fault = "does not exist" if isinstance(error, FileNotFoundError) else "cannot be read"
            message = f"a report measures this file, which {fault}"
            hint = f"{_RERUN}, or `exclude` it"
            yield Finding("coverage/stale-report", message, Location(name), hint)
            continue
        if file.last_line > breaks + 1:
            message = f"a report measures line {file.last_line}, which is past the end of this file"
            yield Finding("coverage/stale-report", message, Location(name), _RERUN)


def _line_breaks(path: str, enough: int) -> int:
    """Without `open`, which also asks twice for the file's status: each call is traced."""
    descriptor, feeds, returns = os.open(path, os.O_RDONLY | os.O_NONBLOCK), 0, 0
    try:
        while max(feeds, returns) < max(enough, 1) and (chunk := os.read(descriptor, 1 << 16)):
            feeds += chunk.count(b"\n")
            returns += chunk.count(b"\r") if feeds < enough else 0
    finally:
        os.close(descriptor)
    return max(feeds, returns)
