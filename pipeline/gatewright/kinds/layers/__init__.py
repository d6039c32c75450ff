"""Holds a dependency graph to an order of layers."""

from collections.abc import Iterator

from gatewright.kinds import arguments
from gatewright.kinds.context import Context, Settings
from gatewright.kinds.layers import graphs, placement
from gatewright.kinds.layers.graphs import Project
from gatewright.kinds.layers.placement import EXEMPT, Place, Row
from gatewright.kinds.layers.rules import Rules
from gatewright.model.checks import Check, Passed
from gatewright.model.findings import Finding, did_you_mean


def check(settings: Settings, context: Context) -> Iterator[Check]:
    arguments.parse(context)
    project, table = graphs.read(settings, context), list(placement.rows(settings))
    places = placement.place(project, table)
    yield from _rows(context, table, places)
    if settings["order"]:
        yield from _members(project, places)
    elif not (settings["outside"] or settings["forbid"]):
        hint = f"give it `order`; `gatewright inventory {context.task.name}` lists the members"
        yield Finding("gate/empty", "it has no rule to check", context.where(), hint)
    yield from Rules(settings, context, project, places).check()


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    arguments.parse(context)
    project = graphs.read(settings, context)
    places = placement.place(project, list(placement.rows(settings)))
    yield from sorted({place.member for place in places.values()})


def _rows(context: Context, table: list[Row], places: dict[str, Place]) -> Iterator[Finding]:
    used, seen = {place.row for place in places.values()}, set()
    unplaced = {place.member for place in places.values() if not place.row}
    for row in table:
        if row.name in seen:
            message, hint = f"'{row.name}' is placed twice", "keep one"
            yield Finding("layers/duplicate", message, context.where(*row.keys), hint)
        elif row not in used:
            hint = did_you_mean(row.name, unplaced) or "remove it"
            message = f"'{row.name}' {'exempts' if row.level == EXEMPT else 'places'} no member"
            yield Finding("layers/stale", message, context.where(*row.keys), hint)
        seen.add(row.name)


def _members(project: Project, places: dict[str, Place]) -> Iterator[Check]:
    importers = {edge.source for edge in project.edges if edge.target in places}
    members: dict[str, str] = {}
    for node, place in places.items():
        # An `__init__.py` that imports none of the package is below everything already.
        if place.row or node in importers or not (project.dotted and node.endswith("__init__")):
            members.setdefault(place.member, node)
    for member, node in members.items():
        if places[node].row:
            yield Passed()
        else:
            hint = "add it to `order`, `exempt` or `dev_only`"
            yield Finding("layers/unplaced", f"{member} is in no layer", project.nodes[node], hint)
