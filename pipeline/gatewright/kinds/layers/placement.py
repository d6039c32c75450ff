"""Which row of the settings each crate, package or module falls under."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gatewright.kinds.context import Settings, listed
from gatewright.kinds.layers.graphs import Project, prefixes

# Layers count down from 0. Nothing in one may use an exempt app, and dev-only members may use any.
EXEMPT, DEV_ONLY = -2, -1


class Row(NamedTuple):
    name: str  # may hold `*`
    level: int
    keys: tuple[str | int, ...]


class Place(NamedTuple):
    member: str
    row: Row | None  # None if no row places it


def rows(settings: Settings) -> Iterator[Row]:
    for level, layer in enumerate(settings["order"]):
        yield from (Row(name, level, ("order", level, n)) for n, name in enumerate(listed(layer)))
    yield from (Row(name, EXEMPT, ("exempt", name)) for name in settings["exempt"])
    for index, name in enumerate(listed(settings.get("dev_only"))):
        yield Row(name, DEV_ONLY, ("dev_only", index))


def pattern(name: str, dotted: bool) -> Callable[[str], "re.Match[str] | None"]:
    """Matches a node that the name stands for. The match is the member's own name."""
    body = ("[^.]*" if dotted else ".*").join(map(re.escape, name.split("*")))
    return re.compile(body + (r"(?=\.|$)" if dotted else "$")).match


def place(project: Project, table: list[Row]) -> dict[str, Place]:
    """The most exact row wins: the deepest, then a plain name, then the longest."""
    plain = {row.name: row for row in reversed(table) if "*" not in row.name}
    wild = sorted((row for row in table if "*" in row.name), key=lambda row: -len(row.name))
    patterns = [(pattern(row.name, project.dotted), row) for row in wild]
    holders = prefixes if project.dotted else lambda name: [name]
    split = {name for row in table for name in holders(row.name)[1:]}

    def find(node: str) -> Place:
        names = holders(node)
        matched = {found[0]: row for match, row in reversed(patterns) if (found := match(node))}
        for name in names:
            if row := plain.get(name) or matched.get(name):
                return Place(name, row)
        return Place(next((name for name in reversed(names) if name not in split), node), None)

    return {node: find(node) for node in project.nodes}
