"""Holds one surface's coverage to its floors, and records what that was measured from."""

import gc
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from gatewright.kinds import arguments
from gatewright.kinds.context import Context, Settings
from gatewright.kinds.coverage import floors, patch, provenance
from gatewright.kinds.coverage.floors import Totals
from gatewright.kinds.coverage.surface import Surface, gather
from gatewright.model.checks import Check, Fact, Note, Table, Verdict
from gatewright.model.findings import Finding, Refusal
from gatewright.readers.coverage import lcov
from gatewright.workspace import git


def check(settings: Settings, context: Context) -> Iterator[Check]:
    arguments.parse(context)
    ledger: dict[str, Any] = {"version": 1, "task": context.task.name}
    with _hurried(), ThreadPoolExecutor(1) as pool:
        # git takes about as long as the reports, so it is asked while they are read.
        reading = pool.submit(gather, settings, context)
        ledger |= {"commit": git.commit(context.root), "dirty": git.is_dirty(context.root)}
        ledger |= {"toolchain": {}, "artifacts": {}}
        checks: list[Check] = []
        try:
            for each in _judge(settings, context, reading.result, ledger):
                checks.append(each)
        except Refusal as refusal:
            checks += refusal.findings
        checks[:0] = reading.result().faults
        _write(context, reading.result(), ledger, Verdict.of(checks))
    yield from [*checks, Fact("coverage", ledger)]


@contextmanager
def _hurried() -> Iterator[None]:
    """A large report is millions of objects with no cycle among them to collect. And the thread
    that waits for git would wait for the other again after each system call."""
    usual = sys.getswitchinterval()
    gc.disable()
    sys.setswitchinterval(1e-4)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
        gc.enable()


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    arguments.parse(context)
    surface = gather(settings, context)
    if surface.faults:
        raise Refusal(*surface.faults)
    yield from sorted(surface.files)


def _judge(
    settings: Settings, context: Context, read: Callable[[], Surface], ledger: dict[str, Any]
) -> Iterator[Check]:
    limits, ledger["overrides"] = floors.in_force(settings, context)
    ledger["floors"] = limits
    for entry in ledger["overrides"]:
        was = "none" if entry["instead_of"] is None else f"{entry['instead_of']:g}%"
        said = "{variable} sets the {metric} floor to {floor:g}%".format(**entry)
        yield Note(f"{said} (was {was})")
    if not limits and "part_floor" not in settings:
        hint = "give it `floor` or `patch`"
        yield Finding("coverage/settings", "this gate has no floor", context.where(), hint)
    changes: patch.Patch | Refusal | None = None
    try:
        changes = patch.measure(context, read) if "patch" in limits else None
    except Refusal as refusal:  # the totals can still be told
        changes = refusal
    surface = read()
    yield from provenance.toolchain(settings, context, surface.files, ledger["toolchain"])
    yield from provenance.artifacts(settings, context, ledger["artifacts"])
    if any(file.has("lines") for file in surface.files.values()):
        yield from _totals(settings, context, surface, limits, ledger)
        if isinstance(changes, Refusal):
            raise changes
        if changes:
            ledger["patch"] = changes.to_json()
            yield from patch.hold(context, changes, limits["patch"])
    elif not surface.faults:
        seen = f"; the reports have paths such as {surface.left_out}" if surface.left_out else ""
        message, hint = "this surface has no lines", f"mend `include` or `exclude`{seen}"
        yield Finding("coverage/no-lines", message, context.where("include"), hint)


def _totals(
    settings: Settings,
    context: Context,
    surface: Surface,
    limits: Mapping[str, float],
    ledger: dict[str, Any],
) -> Iterator[Check]:
    files = {name: file.totals for name, file in surface.files.items() if file.has("lines")}
    whole = floors.total(files.values())
    ledger["totals"] = _to_json(whole)
    others = [
        settings.get("part_floor"),
        *(e["floor"] for e in settings["part_exceptions"].values()),
    ]
    wanted = {metric for each in (limits, *others) for metric in floors.by_metric(each)}
    yield from floors.lacking(context, surface, wanted)
    yield from floors.hold(context, surface, "", files, limits)
    rows: dict[str, Totals] = {}
    if "parts" in settings:
        parts = floors.split(settings, context, files)
        yield from floors.hold_parts(settings, context, surface, parts, limits)
        rows = {name: floors.total(part.values()) for name, part in parts.items() if part}
        ledger["parts"] = {name: _to_json(totals) for name, totals in rows.items()}
    elif any(each is not None for each in others):
        message = "a floor for parts needs `parts`"
        yield Finding("coverage/settings", message, context.where(), "add `parts: crates/*`")
    shown = list(ledger["totals"])
    cells = [
        [n, *(floors.describe(t[m]) for m in shown)] for n, t in [*rows.items(), ("total", whole)]
    ]
    cells.append(["floor", *(f"{limits[m]:g}%" if m in limits else "-" for m in shown)])
    yield Table("Coverage", ["part", *shown], cells)


def _to_json(totals: Totals) -> dict[str, Any]:
    return {metric: tally._asdict() for metric, tally in totals.items() if tally.total}


def _write(context: Context, surface: Surface, ledger: dict[str, Any], verdict: Verdict) -> None:
    """Written whether or not the gate passes, so that no earlier result is left standing."""
    passed = not verdict.findings and all(source.passed for source in context.sources)
    ledger |= {"passed": passed, "reports": surface.reports}
    lines = [f"{context.task.name} {'passed' if passed else 'failed'}"]
    for table in verdict.tables:
        rows = [list(map(str, row)) for row in (table.columns, *table.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
    lines += ["", *verdict.notes, *map(str, verdict.findings)]
    for name, pieces in {
        "ledger.json": [json.dumps(ledger, indent=1), "\n"],
        "summary.txt": ["\n".join(lines).rstrip(), "\n"],
        "lcov.info": lcov.render(surface.files),
    }.items():
        with open(context.out / name, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(pieces)
