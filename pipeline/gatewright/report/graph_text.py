"""The graph of tasks as a tree, Mermaid or DOT."""

from collections.abc import Callable, Iterator, Mapping

from gatewright.model.task import Task
from gatewright.report.terminal import safe

Tasks = Mapping[str, Task]
_DEEPEST_INDENT = 40


def _edges(task: Task) -> list[tuple[str, str]]:
    kinds = {"": task.needs, "from": task.sources, "after": task.after}
    return [(name, kind) for kind, names in kinds.items() for name in names]


def tree(tasks: Tasks) -> Iterator[str]:
    """What a task waits for stands below it, and is spelled out only the first time."""
    awaited = {name for task in tasks.values() for name in task.waits_for}
    roots = sorted((name for name in tasks if name not in awaited), key=lambda name: name != "ci")
    stack, shown = [(name, "", "", "") for name in reversed(roots)], set()
    while stack:
        name, kind, lead, below = stack.pop()
        edges = _edges(task := tasks[name])
        tags = filter(None, [kind, task.kind and f"uses {task.kind}", "manual" * task.manual])
        notes = [*tags, *(["see above"] if edges and name in shown else [])]
        yield lead + safe(name) + (f" ({', '.join(notes)})" if notes else "")
        if name not in shown:
            below = below[-4 * _DEEPEST_INDENT :]
            for n, edge in enumerate(reversed(edges)):
                stack.append(
                    (*edge, below + ("├── " if n else "└── "), below + ("│   " if n else "    "))
                )
        shown.add(name)


def mermaid(tasks: Tasks) -> Iterator[str]:
    ids = {name: f"t{number}" for number, name in enumerate(tasks)}
    yield "flowchart LR"
    for name in tasks:
        label = "".join(c if c.isalnum() or c in " :/.-" else f"#{ord(c)};" for c in name)
        yield f'  {ids[name]}["{label}"]'
    for name, task in tasks.items():
        for other, kind in _edges(task):
            yield f"  {ids[other]} {f'-. {kind} .->' if kind else '-->'} {ids[name]}"


def dot(tasks: Tasks) -> Iterator[str]:
    def quoted(name: str) -> str:
        return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    yield from ("digraph pipeline {", "  rankdir=LR;", "  node [shape=box];")
    for name, task in tasks.items():
        yield f"  {quoted(name)};"
        for other, kind in _edges(task):
            style = f" [style=dashed, label={kind}]" if kind else ""
            yield f"  {quoted(other)} -> {quoted(name)}{style};"
    yield "}"


FORMATS: dict[str, Callable[[Tasks], Iterator[str]]] = {
    "tree": tree,
    "mermaid": mermaid,
    "dot": dot,
}
