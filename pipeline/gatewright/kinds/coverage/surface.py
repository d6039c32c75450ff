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
from gatewright.readers.coverage.counts import METRICS, Counts

_RERUN = "the report is not from this source: clear the tool's own data and run it again"


@dataclass
class Surface:
    includes: Callable[[str], bool]
    files: dict[str, Counts] = field(default_factory=dict)
    # For each metric, the files that are in a report which measures it.
    measured: dict[str, set[str]] = field(default_factory=lambda: {m: set() for m in METRICS})
    reports: list[dict[str, Any]] = field(default_factory=list)
    faults: list[Finding] = field(default_factory=list)
    left_out: str = ""  # one path that is not part of it, for when nothing is


def gather(settings: Settings, context: Context) -> Surface:
    excluded = [f"!{pattern}" for pattern in listed(settings.get("exclude"))]
    surface = Surface(context.matcher(listed(settings.get("include", "**")) + excluded))
    surface.faults += evidence.missing(context, "coverage")
    for path, source in {p: each for each in context.sources for p in each.coverage}.items():
        try:
            _add(surface, context, source, path)
        except Refusal as refusal:
            surface.faults += refusal.findings
    surface.faults += _stale(context, surface.files)
    if not settings["rust_tests"]:
        tests = rust.test_code(context.root, surface.files)
        surface.files = {
            name: counts.without(tests.lines[name]) if name in tests.lines else counts
            for name, counts in surface.files.items()
            if not (name.endswith(".rs") and tests.whole(name))
        }
    return surface


def _add(surface: Surface, context: Context, source: Source, path: Path) -> None:
    shown, data = context.show(path), context.read_bytes(path, coverage.MAX_BYTES)
    report = coverage.parse(data, shown)
    entry = {"path": shown, "task": source.task.name, "format": report.format}
    surface.reports.append(entry | {"sha256": sha256(data)})
    if not any(counts.lines for _, counts in report.files):
        hint = f"check that {source.task.name} runs the code with coverage switched on"
        message = "this report measures no lines"
        raise Refusal(Finding("coverage/empty-report", message, Location(shown), hint))
    metrics = [m for m in METRICS if any(getattr(counts, m) for _, counts in report.files)]
    locate = paths.locator(context.root, source.task.dir, path, report)
    for written, counts in report.files:
        names = locate(written)
        if not any(map(surface.includes, names)):
            surface.left_out = names[0] if names else written
        elif len(names) > 1 and counts.lines:
            message = f"'{written}' could mean {' or '.join(names)}"
            hint = "have the tool write LCOV, which spells each path in full"
            surface.faults.append(Finding("coverage/ambiguous", message, Location(shown), hint))
        else:
            if (known := surface.files.setdefault(names[0], counts)) is not counts:
                known.add(counts)
            for metric in metrics:
                surface.measured[metric].add(names[0])


def _stale(context: Context, files: dict[str, Counts]) -> Iterator[Finding]:
    """The engine vouches for the report, but a tool may fold its own old data into it."""
    for name, counts in files.items():
        if not os.path.isfile(path := f"{context.root}/{name}"):
            message = "a report measures this file, which does not exist"
            yield Finding("coverage/stale", message, Location(name), f"{_RERUN}, or `exclude` it")
            continue
        text = context.read_bytes(Path(path))
        last = max(counts.lines, default=0)
        if last > text.count(b"\n") + 1 and last > len(text.splitlines()):
            message = f"a report measures line {last}, which is past the end of this file"
            yield Finding("coverage/stale", message, Location(name), _RERUN)
