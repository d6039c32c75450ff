"""The graph-rule mechanism: read edges, and show the path that breaks a rule."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gatewright.model.findings import Location


class Edge(NamedTuple):
    source: str
    target: str
    location: Location | None = None  # the line that makes it
    dev: bool = False  # only tests have it, so it can start a path and never continue one


Graph = Mapping[str, Sequence[Edge]]
Route = list[Edge]


def by_source(edges: Iterable[Edge]) -> Graph:
    graph: dict[str, list[Edge]] = {}
    for edge in edges:
        graph.setdefault(edge.source, []).append(edge)
    return graph


def routes(
    graph: Graph,
    starts: Iterable[str],
    is_goal: Callable[[str], bool],
    through: Callable[[str], bool] = lambda node: True,
) -> Iterator[Route]:
    """For each edge into a goal that can be reached, a shortest path that ends with it."""
    came_by: dict[str, Edge | None] = dict.fromkeys(starts)
    queue = deque(came_by)
    while queue:
        node = queue.popleft()
        for edge in graph.get(node, ()):
            if edge.dev and came_by[node]:
                continue
            if is_goal(edge.target):
                route = [edge]
                while earlier := came_by[route[-1].source]:
                    route.append(earlier)
                yield route[::-1]
            elif edge.target not in came_by and through(edge.target):
                came_by[edge.target] = edge
                queue.append(edge.target)


def show(route: Route) -> str:
    """A step a line, each with the place that makes it."""
    return "\n".join(
        f"{edge.source} -> {edge.target}{' (dev)' if edge.dev else ''}"
        + (f"  {edge.location}" if edge.location else "")
        for edge in route
    )
