"""The edges between tasks: names resolved, groups filled in, cycles found."""

from collections.abc import Iterable, Iterator, Mapping

from gatewright.model.task import Task

Tasks = Mapping[str, Task]


def with_groups(tasks: Tasks) -> dict[str, Task]:
    """Add the groups that names imply: `test` for `test:unit`, and `ci` for everything."""
    members: dict[str, list[str]] = {}
    for name, task in tasks.items():
        # A file's name may hold colons too; only those up to the declared name make groups.
        parts = (task.declared or name).split(":")
        for end in range(1, len(parts) + (name != (task.declared or name))):
            members.setdefault(":".join(parts[:end]), []).append(name)
    members["ci"] = list(tasks)
    result = dict(tasks)
    for name, names in members.items():
        automatic = [member for member in names if not tasks[member].manual]
        if name not in tasks:
            description = "Every task that is not manual" if name == "ci" else ""
            needs = tuple(automatic or (names if name != "ci" else ()))
            result[name] = Task(name, needs=needs, manual=not automatic, description=description)
    return result


def members(tasks: Tasks, name: str) -> list[str]:
    """What a name selects: itself, and if it is not a group, the `name:...` that are not manual."""
    if tasks[name].is_group and not tasks[name].declared:
        return [name]
    return [name, *(n for n, t in tasks.items() if n.startswith(f"{name}:") and not t.manual)]


def leaves(tasks: Tasks, names: Iterable[str]) -> list[str]:
    """The tasks that do work, with each group replaced by what it needs."""
    found, stack = {}, list(names)[::-1]
    while stack:
        if (name := stack.pop()) not in found:
            found[name] = group = tasks[name].is_group
            stack += tasks[name].needs[::-1] if group else ()
    return [name for name, group in found.items() if not group]


def in_order(tasks: Tasks, names: Iterable[str]) -> list[str]:
    """The named tasks and all that they wait for, each after what it waits for."""
    return [name for name, cycle in _visit(tasks, names) if not cycle]


def cycles(tasks: Tasks) -> list[list[str]]:
    return [cycle for _, cycle in _visit(tasks, tasks) if cycle]


def _visit(tasks: Tasks, names: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Depth first without recursion, because a chain may be thousands long."""
    done: set[str] = set()
    path: dict[str, None] = {}
    stack = [iter(names)]
    while stack:
        for name in stack[-1]:
            if name in path:
                trail = list(path)
                yield name, [*trail[trail.index(name) :], name]
            elif name not in done and name in tasks:
                path[name] = None
                stack.append(iter(tasks[name].waits_for))
                break
        else:
            stack.pop()
            if path:
                done.add(finished := path.popitem()[0])
                yield finished, []
