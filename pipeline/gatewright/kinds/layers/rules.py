"""The rules on edges: down only, outside packages in their layers, and forbidden pairs."""

from collections.abc import Iterable, Iterator
from typing import Any

from gatewright.kinds import edges
from gatewright.kinds.context import Context, Settings, listed
from gatewright.kinds.edges import Route
from gatewright.kinds.layers.graphs import OUTSIDE, Project
from gatewright.kinds.layers.placement import DEV_ONLY, EXEMPT, Place, pattern
from gatewright.model.checks import Check, Passed
from gatewright.model.findings import Finding, did_you_mean


class Rules:
    def __init__(
        self, settings: Settings, context: Context, project: Project, places: dict[str, Place]
    ) -> None:
        self.settings, self.context, self.project, self.places = settings, context, project, places
        self.graph = edges.by_source(project.edges)
        self.levels = {node: place.row.level for node, place in places.items() if place.row}
        self.packages = {e.target for e in project.edges if e.target.startswith(OUTSIDE)}
        self.faults: list[Finding] = []
        self.allowed = [
            (self.nodes(entry["from"], "allow", n), self.targets(entry, "allow", n))
            for n, entry in enumerate(settings["allow"])
        ]
        self.needed: set[int] = set()

    def check(self) -> Iterator[Check]:
        yield from self.downward()
        for name, users in self.settings["outside"].items():
            yield from self.outside(name, listed(users))
        for index, entry in enumerate(self.settings["forbid"]):
            yield from self.forbidden(index, entry)
        yield from self.faults
        for index, (sources, _) in enumerate(self.allowed):
            if sources and index not in self.needed:
                yield self.stale("this exception is no longer needed", "remove it", "allow", index)

    def downward(self) -> Iterator[Check]:
        for starts in self.alike(node for node, level in self.levels.items() if level != EXEMPT):
            source, level = self.member(starts[0]), self.levels[starts[0]]
            # What has no layer is looked through, so that it cannot hide an edge.
            for route in edges.routes(self.graph, starts, self.levels.__contains__):
                target, below = self.member(route[-1].target), self.levels[route[-1].target]
                if source == target:
                    continue
                if below > level or (below == DEV_ONLY and (route[0].dev or level == DEV_ONLY)):
                    yield Passed()
                elif below == DEV_ONLY:
                    message = f"{source} depends on {target}, which is only for tests"
                    yield self.broken("dev-only", route, message, "make it a dev-dependency")
                else:
                    code = "sideways" if below == level else "upward"
                    place = "in its own layer" if below == level else "above it"
                    hint = "move what both need to a lower layer, or give a reason in `allow`"
                    message = f"{source} depends on {target}, which is {place}"
                    yield self.broken(code, route, message, hint)

    def outside(self, name: str, users: list[str]) -> Iterator[Check]:
        packages, permitted = self.outside_nodes(name), self.nodes(users, "outside", name)
        if users and not packages:
            hint = "remove it, or ban it with []"
            yield self.stale(f"nothing depends on {name}", hint, "outside", name)
            return
        yield Passed()
        for edge in self.project.edges:
            exempt = edge.source not in self.places or self.levels.get(edge.source) == EXEMPT
            if edge.target in packages and edge.source not in permitted and not exempt:
                who = f"only {', '.join(users)}" if users else "nothing"
                source = self.member(edge.source)
                message = f"{source} depends on {edge.target}, which {who} may use"
                yield self.broken("outside", [edge], message, "reach it through a lower layer")

    def forbidden(self, index: int, entry: dict[str, Any]) -> Iterator[Check]:
        sources = self.nodes(entry["from"], "forbid", index)
        targets = self.targets(entry, "forbid", index)
        yield Passed(bool(sources))
        for starts in self.alike(sources):
            goals = targets.difference(starts)  # a member that is on both sides may use itself
            for route in edges.routes(
                self.graph, starts, goals.__contains__, lambda _: not entry["direct"]
            ):
                source, target = self.member(route[0].source), self.member(route[-1].target)
                message = f"{source} must not depend on {target}: {entry['reason']}"
                yield self.broken("forbidden", route, message, "cut one step of this path")

    def alike(self, nodes: Iterable[str]) -> Iterable[list[str]]:
        """Nodes that one search can serve: a path from one is as good or bad as from another."""
        groups: dict[tuple[object, ...], list[str]] = {}
        for node in sorted(nodes):
            excused = (node in sources for sources, _ in self.allowed)
            groups.setdefault((self.member(node), *excused), []).append(node)
        return groups.values()

    def broken(self, code: str, route: Route, message: str, hint: str) -> Check:
        for index, (sources, targets) in enumerate(self.allowed):
            if route[0].source in sources and route[-1].target in targets:
                self.needed.add(index)
                return Passed()
        return Finding(f"layers/{code}", message, route[0].location, hint, edges.show(route))

    def member(self, node: str) -> str:
        return self.places[node].member if node in self.places else node

    def nodes(self, names: str | list[str], *keys: str | int) -> set[str]:
        found: set[str] = set()
        for name in listed(names):
            matches = set(filter(pattern(name, self.project.dotted), self.places))
            if not matches:
                hint = did_you_mean(name, set(map(self.member, self.places))) or "remove it"
                self.faults.append(self.stale(f"no member is named '{name}'", hint, *keys))
            found |= matches
        return found

    def outside_nodes(self, name: str) -> set[str]:
        if self.project.dotted and "." in name:
            message = f"an outside package goes by its top-level name, not '{name}'"
            self.faults.append(Finding("layers/settings", message, self.context.where()))
        return set(filter(pattern(OUTSIDE + name, False), self.packages))

    def targets(self, entry: dict[str, Any], *keys: str | int) -> set[str]:
        if not entry.get("to") and not entry.get("package"):
            where = self.context.where(*keys)
            self.faults.append(Finding("layers/settings", "this needs `to` or `package`", where))
        packages = map(self.outside_nodes, listed(entry.get("package")))
        return self.nodes(entry.get("to", []), *keys).union(*packages)

    def stale(self, message: str, hint: str, *keys: str | int) -> Finding:
        return Finding("layers/stale", message, self.context.where(*keys), hint)
