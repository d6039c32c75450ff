"""Checks a manifest's text as a whole, and reports every fault at once."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from gatewright.manifest import graph
from gatewright.manifest.expand import Expansion
from gatewright.manifest.load import Manifest
from gatewright.manifest.schemas import Kinds, task_schema
from gatewright.model.canonical import digest, sha256
from gatewright.model.contracts import Schema, contract, violations
from gatewright.model.document import Document, parse
from gatewright.model.findings import Finding, Refusal, did_you_mean
from gatewright.model.task import MANIFEST, Task
from gatewright.workspace import globs

# `doit clean` would run doit's command and exit 0, whatever a task of that name does.
RESERVED = frozenset(
    "clean dumpdb forget help ignore info list reset-dep run strace tabcompletion".split()  # noqa: SIM905
)


def compile_manifest(root: str, text: str, kinds: Kinds, own: Mapping[str, Task]) -> Manifest:
    """`own` holds the tasks of the user's dodo.py. Raises Refusal."""
    document = parse(text, MANIFEST)
    findings = document.duplicates + violations(contract("manifest"), document)
    if any(finding.code == "schema/bad-value" for finding in findings) or not _has_tasks(document):
        raise Refusal(*findings)

    found: dict[tuple[str, ...], list[str]] = {}
    expansion = Expansion(document, lambda each: found.setdefault(each, globs.expand(root, each)))
    tasks = dict(own)
    for name, entry in document.data["tasks"].items():
        kind, faults = _validate(document, name, entry, kinds)
        findings += faults
        # An entry that is wrong still stands in the graph, so that it causes no further errors.
        stand_in = [Task(name, name, ("true",), needs=_readable_needs(entry), junit=("?",))]
        for task in stand_in if faults else expansion.tasks(name, entry, kind):
            if task.name in tasks:
                place = "dodo.py" if task.name in own else f"line {tasks[task.name].line}"
                message = f"'{task.name}' is also a task in {place}"
                expansion.fault(("tasks", name), "duplicate-task", message, "rename one")
            tasks[task.name] = task

    tasks = _resolve(graph.with_groups(tasks), expansion)
    findings += [*_cycles(document, tasks), *_shared_outputs(document, tasks)]
    witnesses = _check_paths(root, tasks, expansion)
    if findings := list(dict.fromkeys(findings + expansion.findings)):
        raise Refusal(*sorted(findings, key=lambda finding: finding.location or ()))
    readme = document.data.get("readme", "")
    readme = readme and globs.rooted(readme, ".")
    definitions = {name: _definition(task) for name, task in tasks.items()}
    return Manifest(tasks, sha256(text.encode()), readme, definitions, found, witnesses)


def _definition(task: Task) -> str:
    """Leaves out what only schedules or describes a task. What it needs is keyed apart."""
    scheduling = {"needs": (), "after": (), "locks": (), "cpus": 1, "manual": False}
    essence = task._asdict() | scheduling | {"description": "", "line": 0, "pending": ""}
    return digest([essence, list(task.settings)])[:32]


def _has_tasks(document: Document) -> bool:
    return isinstance(document.data, dict) and isinstance(document.data.get("tasks"), dict)


def _readable_needs(entry: Any) -> tuple[str, ...]:
    needs = entry.get("needs") if isinstance(entry, dict) else None
    return tuple(n for n in (needs if isinstance(needs, list) else [needs]) if isinstance(n, str))


def _validate(
    document: Document, name: str, entry: Any, kinds: Kinds
) -> tuple[Schema | None, list[Finding]]:
    at, kind, faults = ("tasks", name), None, []
    if name.partition(":")[0] in RESERVED:
        message = f"'{name.partition(':')[0]}' is one of doit's own commands"
        faults.append(document.finding(at, "manifest/reserved-name", message, "rename the task"))
    uses = entry.get("uses") if isinstance(entry, dict) else None
    if isinstance(uses, str):
        if uses not in (known := sorted(kinds.installed())):
            hint = did_you_mean(uses, known) or f"the kinds are {', '.join(known)}"
            message = f"no kind is named '{uses}'"
            unknown = document.finding((*at, "uses"), "manifest/unknown-kind", message, hint, True)
            return None, [*faults, unknown]
        try:
            kind = kinds.schema(uses)
            if taken := kind.get("properties", {}).keys() & contract("task")["properties"].keys():
                raise KeyError(f"'{min(taken)}' is already a key of every task")
        except Exception as error:  # another package's code may raise anything
            message = f"the kind '{uses}' cannot be loaded: {type(error).__name__}: {error}"
            return None, [document.finding((*at, "uses"), "manifest/broken-kind", message)]
    return kind, faults + violations(task_schema(kind), document, at)


def _resolve(tasks: dict[str, Task], expansion: Expansion) -> dict[str, Task]:
    """Check each name that a task refers to, and replace `from` by the tasks with reports."""
    parents = {name.rpartition(":")[0] for name in tasks}

    def names(task: Task, key: str, written: tuple[str, ...]) -> tuple[str, ...]:
        result: list[str] = []
        for index, name in enumerate(written):
            if name not in tasks:
                at = ("tasks", task.declared, key, index)
                message = f"no task is named '{name}'"
                expansion.fault(at, "unknown-task", message, did_you_mean(name, tasks))
            elif name in parents and not task.name.startswith(f"{name}:"):
                result += graph.members(tasks, name)
            else:
                result.append(name)
        return tuple(dict.fromkeys(result))

    def resolved(task: Task) -> Task:
        sources = graph.leaves(tasks, names(task, "from", task.sources))
        if sources and not any(tasks[name].junit or tasks[name].coverage for name in sources):
            message = f"'{sources[0]}' declares no reports"
            hint = "add `reports: {junit: PATH, coverage: PATH}` to it"
            expansion.fault(("tasks", task.declared, "from"), "no-reports", message, hint)
        needs, after = names(task, "needs", task.needs), names(task, "after", task.after)
        return task._replace(needs=needs, after=after, sources=tuple(sources))

    return {name: resolved(task) if task.declared else task for name, task in tasks.items()}


def _cycles(document: Document, tasks: graph.Tasks) -> Iterator[Finding]:
    for cycle in graph.cycles(tasks)[:20]:
        declared = next((tasks[name].declared for name in cycle if tasks[name].declared), "")
        message = f"these tasks wait for each other: {' -> '.join(cycle)}"
        yield document.finding(("tasks", declared), "manifest/cycle", message, "remove one edge")


def _shared_outputs(document: Document, tasks: graph.Tasks) -> Iterator[Finding]:
    """Restoring one task's outputs would delete or overwrite the other's."""
    by_prefix: dict[str, list[tuple[Task, str]]] = {}
    claims = [(t, glob) for t in tasks.values() for glob in t.outputs if glob[0] != "!"]
    for task, glob in claims:
        by_prefix.setdefault(globs.split(glob)[0], []).append((task, glob))
    for task, glob in claims:
        parts = globs.split(glob)[0].split("/")
        above = (by_prefix.get("/".join(parts[:end]), ()) for end in range(len(parts) + 1))
        for other, wider in (claim for claims in above for claim in claims):
            later = (task.line, task.name) > (other.line, other.name)
            unwanted = [pattern for pattern in other.outputs if pattern[0] == "!"]
            covers = wider == glob or globs.matcher([wider, *unwanted])(glob)
            if other is not task and covers and (later or wider != glob):
                message = f"'{glob}' is also an output of '{other.name}'"
                hint = "give each its own path" + "".join(f", with ${v}" for v in task.values)
                key = "reports" if glob in task.junit + task.coverage else "outputs"
                at = ("tasks", task.declared, key)
                yield document.finding(at, "manifest/shared-output", message, hint)
                break


def _check_paths(root: str, tasks: graph.Tasks, expansion: Expansion) -> list[str]:
    """Check that each input glob matches, and return one file that proves it for each."""
    made = [glob for task in tasks.values() for glob in task.outputs if glob[0] != "!"]
    made_under = {globs.split(glob)[0] for glob in made}
    witnesses = []
    for glob, at in expansion.input_globs.items():
        if matches := globs.expand(root, [glob]):
            witnesses.append(matches[0])
            continue
        parts = globs.split(glob)[0].split("/")
        generated = any("/".join(parts[:end]) in made_under for end in range(1, len(parts) + 1))
        if not (generated or "$" in glob or any(map(globs.matcher([glob]), made))):
            folder, name = os.path.split(globs.split(glob)[0])
            near = os.listdir(f"{root}/{folder}") if os.path.isdir(f"{root}/{folder}") else []
            hint = did_you_mean(name, set(near) - {name})
            hint = hint or "mend the glob, or declare these files as a task's outputs"
            expansion.fault(at, "no-match", f"'{glob}' matches no file", hint)
    return witnesses
