"""Coverage of the lines that changed since the merge base."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from gatewright.kinds.context import Context
from gatewright.kinds.coverage import floors, unknown
from gatewright.kinds.coverage.surface import Surface
from gatewright.model import units
from gatewright.model.checks import Check, Note, Passed, Table
from gatewright.model.findings import Finding, Location
from gatewright.readers.coverage.counts import Tally
from gatewright.workspace.changes import changed_lines


class Patch(NamedTuple):
    base: str
    tally: Tally
    uncovered: dict[str, list[int]]
    unknown: dict[str, int]  # the first changed line of each file that no report knows

    def to_json(self) -> dict[str, Any]:
        files = {"uncovered": self.uncovered, "unknown": list(self.unknown)}
        return {"base": self.base, **self.tally._asdict(), **files}


def measure(context: Context, read: Callable[[], Surface]) -> Patch:
    """`read` waits for the surface, so it is called as late as it can be."""
    base, languages = context.merge_base(), cache(lambda: set(map(unknown.language, read().files)))
    changed = changed_lines(context.root, base, lambda path: unknown.language(path) in languages())
    surface = read()
    total, uncovered = 0, {}
    for name in sorted(changed.keys() & surface.files.keys()):
        lines = surface.files[name].counts().lines
        measured = changed[name] & lines.keys()
        total += len(measured)
        if missed := sorted(line for line in measured if not lines[line]):
            uncovered[name] = missed
    absent = {name: min(changed[name]) for name in unknown.files(context, surface, changed)}
    return Patch(base, Tally(total - sum(map(len, uncovered.values())), total), uncovered, absent)


def hold(context: Context, patch: Patch, floor: float) -> Iterator[Check]:
    for name, line in patch.unknown.items():
        message = "this file changed and has code, but no report knows it"
        hint = "have the tests load it with coverage on, or `exclude` it"
        yield Finding("coverage/unknown-file", message, Location(name, line), hint)
    spans = {name: units.spans(lines) for name, lines in patch.uncovered.items()}
    if not floors.reaches(patch.tally, floor):
        message = floors.shortfall(f"lines changed since {patch.base[:10]}", patch.tally, floor)
        yield Finding("coverage/patch", message, context.where("patch"), "test the changed lines")
        for name, lines in patch.uncovered.items():
            message = f"changed and not covered: {spans[name]}"
            yield Finding("coverage/uncovered", message, Location(name, lines[0]))
        return
    yield Passed()
    figure = floors.describe(patch.tally) if patch.tally.total else "none that can be covered"
    yield Note(f"lines changed since {patch.base[:10]}: {figure}")
    if spans:
        yield Table("Changed and not covered", ["file", "lines"], list(spans.items()))
