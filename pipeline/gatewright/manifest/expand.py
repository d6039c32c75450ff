"""From one valid entry of `tasks` to the Task values that it stands for."""

import itertools
import math
import posixpath
from collections.abc import Callable, Mapping
from typing import Any

from gatewright.model import units
from gatewright.model.contracts import Schema, contract, with_defaults
from gatewright.model.document import Document, Keys
from gatewright.model.findings import Finding, did_you_mean
from gatewright.model.task import MANIFEST, Task, file_name, out_folder
from gatewright.workspace import globs

MAX_TASKS = 100_000
_EACH_HINT = "mend the glob; it is expanded before any task has run"


class Expansion:
    """Holds what every entry needs, and the findings that expanding them turns up."""

    def __init__(self, document: Document, find: Callable[[tuple[str, ...]], list[str]]) -> None:
        self.document = document
        self.find = find
        self.findings: list[Finding] = []
        # Each written input glob and where it stands, to check that it matches something.
        self.input_globs: dict[str, Keys] = {}
        self.ledgers = {MANIFEST: ""}  # each default ledger's task

    def fault(self, keys: Keys, code: str, message: str, hint: str = "") -> None:
        self.findings.append(self.document.finding(keys, f"manifest/{code}", message, hint))

    def tasks(self, name: str, entry: Any, kind: Schema | None) -> list[Task]:
        at: Keys = ("tasks", name)
        entry = entry if isinstance(entry, dict) else {"run": entry}
        fixed = (kind or {}).get("x-task-fixed", {})
        for key in (key for key in fixed if entry.get(key, fixed[key]) != fixed[key]):
            self.fault((*at, key), "shape", f"this kind cannot change '{key}'", "remove it")
        task = self.single(name, (kind or {}).get("x-task", {}) | entry | fixed, kind)
        cells = self.cells(at, entry, task.dir)
        pending = entry.get("pending", "")
        reasons = pending if isinstance(pending, dict) else dict.fromkeys(cells, pending)
        for value in reasons.keys() - cells.keys() if cells else ():
            hint = did_you_mean(value, cells) or "remove it"
            self.fault((*at, "pending", value), "stale-pending", f"no task is for '{value}'", hint)
        made = [
            self.cell(task, suffix, values, reasons.get(suffix, ""))
            for suffix, values in cells.items()
        ]
        ledger = (kind or {}).get("properties", {}).get("ledger", {})
        if "x-default" in ledger and "ledger" not in entry:
            return [self.with_ledger(task, ledger["x-default"]) for task in made]
        return made

    def with_ledger(self, task: Task, pattern: str) -> Task:
        """Each task gets a file of its own: in a shared one, the other's entries would be stale."""
        path = pattern.replace("TASK", file_name(task.name.replace(":", "-").replace("/", "-")))
        if (owner := self.ledgers.setdefault(path, task.name)) != task.name:
            other = f"the ledger of '{owner}'" if owner else "the manifest"
            message = f"the ledger of '{task.name}' would be {path}, which is {other}"
            self.fault(("tasks", task.declared), "shared-ledger", message, "set `ledger`")
        return task._replace(settings={**task.settings, "ledger": f"/{path}"})

    def single(self, name: str, entry: dict[str, Any], kind: Schema | None) -> Task:
        at: Keys = ("tasks", name)
        folder = globs.rooted(entry.get("dir", "."), ".")
        self.check_shape(at, entry, folder)
        reports = entry.get("reports", {})
        junit, coverage = (self.made(at, reports, k, folder) for k in ("junit", "coverage"))
        inputs = self.inputs(at, entry, folder)
        common = contract("task")["properties"]
        return Task(
            name,
            declared=name,
            steps=_texts(entry, "run"),
            kind=entry.get("uses", ""),
            settings=with_defaults(kind, {k: v for k, v in entry.items() if k not in common}),
            needs=_texts(entry, "needs"),
            after=_texts(entry, "after"),
            sources=_texts(entry, "from"),
            dir=folder,
            inputs=tuple(glob for glob in inputs if glob[0] != "!"),
            unimportant=tuple(glob[1:] for glob in inputs if glob[0] == "!"),
            outputs=self.made(at, entry, "outputs", folder) + junit + coverage,
            junit=junit,
            coverage=coverage,
            env={k: self.written((*at, "env", k), v) for k, v in entry.get("env", {}).items()},
            pass_env=_texts(entry, "pass_env"),
            secrets=_texts(entry, "secrets"),
            timeout=units.seconds(entry["timeout"]) if "timeout" in entry else None,
            locks=_texts(entry, "lock"),
            cpus=0 if entry.get("cpus") == "all" else int(entry.get("cpus", 1)),
            manual=entry.get("manual", False),
            cache=entry.get("cache"),
            observe=entry.get("observe", self.document.data.get("observe", True)),
            description=entry.get("description", ""),
            line=self.document.locate(at).line,
        )

    def check_shape(self, at: Keys, entry: dict[str, Any], folder: str) -> None:
        if "run" in entry and "uses" in entry:
            self.fault((*at, "run"), "shape", "a task has `run` or `uses`, not both")
        elif "run" not in entry and "uses" not in entry:
            if not entry.get("needs"):
                self.fault(at, "shape", "this task does nothing", "give it run, uses or needs")
            for key in entry.keys() - {"needs", "after", "manual", "description"}:
                self.fault((*at, key), "shape", f"a group cannot have '{key}'", "add run or uses")
        elif "from" in entry and "uses" not in entry:
            self.fault((*at, "from"), "shape", "only a gate reads reports", "use needs or after")
        if folder.partition("/")[0] == "..":
            self.fault((*at, "dir"), "outside", "`dir` is outside the repository")
        if "\0" in "".join(map(str, [*_texts(entry, "run"), *entry.get("env", {}).values()])):
            self.fault(at, "shape", "a command or variable cannot hold a NUL character")

    def written(self, keys: Keys, value: object) -> str:
        """A value as the user spelled it, so that 3.10 stays 3.10."""
        return value if isinstance(value, str) else self.document.spellings.get(keys, str(value))

    def made(self, at: Keys, entry: dict[str, Any], key: str, folder: str) -> tuple[str, ...]:
        """Globs that are cleared and restored, and so must stay clear of everything else."""
        patterns = tuple(globs.rooted(glob, globs.escape(folder)) for glob in _texts(entry, key))
        for pattern in patterns:
            parts = pattern.split("/")
            whole = pattern in (".", "*", "**", "**/*") or pattern == folder
            if whole or parts[0] in ("..", ".gatewright") or ".git" in parts:
                where = (*at, key) if key == "outputs" else (*at, "reports", key)
                hint = "name the files or the folder that the task makes, inside the repository"
                self.fault(where, "outside", f"'{pattern}' cannot be an output", hint)
        return patterns

    def inputs(self, at: Keys, entry: dict[str, Any], folder: str) -> list[str]:
        groups = self.document.data.get("files", {})
        variables = (*entry.get("matrix", ()), *["FILE"] * ("each" in entry))
        result: list[str] = []
        for index, glob in enumerate(_texts(entry, "inputs")):
            keys = (*at, "inputs", index)
            sign, name = ("!", glob[2:]) if glob.startswith("!$") else ("", glob[1:])
            variable = name not in groups and name.lstrip("{").startswith(variables)
            if variable or not glob.startswith(("$", "!$")):
                written = {globs.rooted(glob, globs.escape(folder)): keys}
            elif name in groups:
                written = {
                    globs.rooted(sign + member, "."): ("files", name, n)
                    for n, member in enumerate(_texts(groups, name))
                }
            else:
                hint = did_you_mean(name, groups) or "add it to the top-level `files`"
                self.fault(keys, "unknown-group", f"no group of files is named '{name}'", hint)
                continue
            result += written
            self.input_globs |= {g: where for g, where in written.items() if g[0] != "!"}
        return result

    def cells(self, at: Keys, entry: dict[str, Any], folder: str) -> dict[str, dict[str, str]]:
        """The variables of each task that the entry makes, by the end of that task's name."""
        axes = {
            variable: [self.written((*at, "matrix", variable, n), v) for n, v in enumerate(values)]
            for variable, values in entry.get("matrix", {}).items()
        }
        if "each" in entry:
            patterns = tuple(globs.rooted(g, globs.escape(folder)) for g in _texts(entry, "each"))
            axes["FILE"] = [posixpath.relpath(f"/{p}", f"/{folder}") for p in self.find(patterns)]
            if not axes["FILE"]:
                self.fault((*at, "each"), "no-match", "`each` matches no file", _EACH_HINT)
        if math.prod(map(len, axes.values())) > MAX_TASKS:
            self.fault(at, "too-large", f"this makes over {MAX_TASKS:,} tasks")
            return {}
        rows = list(itertools.product(*axes.values()))
        cells = {":".join(row): dict(zip(axes, row, strict=True)) for row in rows}
        if len(cells) < len(rows):
            self.fault((*at, "matrix"), "duplicate-task", "the matrix repeats a value")
        return cells

    def cell(self, task: Task, suffix: str, values: Mapping[str, str], pending: str) -> Task:
        def fill(patterns: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(substitute(pattern, values) for pattern in patterns)

        if values:
            task = task._replace(
                name=f"{task.name}:{suffix}",
                values=values,
                env={**task.env, **values},
                inputs=fill(task.inputs),
                unimportant=fill(task.unimportant),
                outputs=fill(task.outputs),
                junit=fill(task.junit),
                coverage=fill(task.coverage),
            )
        own = (f"{out_folder(task.name)}/**",) if task.kind else ()
        return task._replace(pending=pending, outputs=task.outputs + own)


def substitute(pattern: str, values: Mapping[str, str]) -> str:
    """Cells of one matrix need paths of their own, so a path may name `$VARIABLE`."""
    from string import Template

    escaped = {name: globs.escape(value) for name, value in values.items()}
    return posixpath.normpath(Template(pattern).safe_substitute(escaped))


def _texts(entry: Mapping[str, Any], key: str) -> tuple[str, ...]:
    value = entry.get(key, ())
    return (value,) if isinstance(value, str) else tuple(value)
