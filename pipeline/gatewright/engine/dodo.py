"""The user's dodo.py, and its `task_*` functions as nodes of our graph."""

import sys
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from types import SimpleNamespace
from typing import Any

from doit.cmdparse import CmdOption, CmdParse, CmdParseError
from doit.exceptions import InvalidDodoFile, InvalidTask

from gatewright.model.findings import Finding, Location, Refusal, did_you_mean
from gatewright.model.task import Task
from gatewright.workspace import globs


class Dodo:
    def __init__(self, loader: Any, options: Mapping[str, Any], words: list[str]) -> None:
        """Imports dodo.py, which moves to its folder. `options` are the loader's, such as -f."""
        values = CmdParse([CmdOption(option) for option in loader.cmd_options]).parse([])[0]
        self.file = {**values, **options}.get("dodoFile", "dodo.py")
        # A __pycache__ would make the tree dirty in a repository that does not ignore it.
        writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        usual = list(sys.path)
        try:
            loader.setup({**values, **options})
            self.config = {**(loader.config or {}).get("GLOBAL", {}), **loader.load_doit_config()}
            loaded = loader.load_tasks(SimpleNamespace(execute_tasks=True), words)
        except (InvalidDodoFile, InvalidTask, CmdParseError) as error:
            raise Refusal(
                Finding("dodo/invalid", str(error).strip(), Location(self.file))
            ) from None
        except Exception as error:
            raise Refusal(self._crash(error)) from None
        finally:
            sys.dont_write_bytecode = writing
            # doit puts the repository first, where its yaml.py would stand in for our own imports.
            self.import_path = list(sys.path)
            sys.path[:] = dict.fromkeys([*usual, *sys.path])
        self.tasks = {task.name: task for task in loaded}

    def _crash(self, error: Exception) -> Finding:
        import traceback

        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename.endswith(self.file)]
        line = (lines or [getattr(error, "lineno", 0)])[-1] or 0
        return Finding("dodo/error", f"{type(error).__name__}: {error}", Location(self.file, line))

    @property
    def default(self) -> list[str]:
        return list(self.config.get("default_tasks") or ["ci"])

    def take_options(self, name: str, words: list[str]) -> list[str]:
        task = self.tasks.get(name)
        if not task or not (task.params or task.creator_params or task.pos_arg):
            return words
        try:
            rest: list[str] = task.init_options(words) or []
        except CmdParseError as error:
            raise Refusal(Finding("usage/command-line", " ".join(str(error).split()))) from None
        if task.pos_arg:
            task.pos_arg_val, rest = rest, []
        return rest

    def nodes(self) -> dict[str, Task]:
        """`ci` takes those that a bare `doit` would have run, unless `meta` says manual."""
        default = self.config.get("default_tasks")
        makers = {target: task.name for task in self.tasks.values() for target in task.targets}

        def node(task: Any) -> Task:
            top = task.subtask_of or task.name
            chosen = top[0] != "_" if default is None else top in default or task.name in default
            implied = [makers[path] for path in sorted(task.file_dep) if path in makers]
            return Task(
                task.name,
                needs=tuple(dict.fromkeys([*task.task_dep, *task.wild_dep, *implied])),
                inputs=tuple(sorted(task.file_dep)),
                outputs=tuple(map(globs.escape, task.targets)),
                locks=("dodo.py",),  # they share doit's database and the process's streams
                manual=not chosen or bool((task.meta or {}).get("manual")),
                description=task.doc or "",
                in_dodo=not task.has_subtask or bool(task.actions),  # else it is only a group
            )

        return {name: node(task) for name, task in self.tasks.items()}

    def link(self, tasks: dict[str, Task]) -> None:
        """Give dodo.py's tasks their edges to declared ones. Raises Refusal."""
        declared = [task for task in tasks.values() if task.outputs and not task.in_dodo]
        for name in self.tasks:
            needs = list(self._expand(tasks, name, tasks[name].needs))
            # doit runs set-up tasks itself, if need be; what they wait for must be ready by then.
            stack, seen = [name], {name}
            while stack:
                own = self.tasks[stack.pop()]
                for other in self._expand(
                    tasks, name, [*own.setup_tasks, *own.calc_dep, *own.task_dep, *own.wild_dep]
                ):
                    if other not in self.tasks:
                        needs.append(other)
                    elif other not in seen and other not in needs:
                        seen.add(other)
                        stack.append(other)
            reads = tasks[name].inputs
            needs += [t.name for t in declared if any(map(globs.matcher(t.outputs), reads))]
            tasks[name] = tasks[name]._replace(needs=tuple(dict.fromkeys(needs)))
        from gatewright.manifest.graph import cycles

        for cycle in cycles(tasks):
            message = f"these tasks wait for each other: {' -> '.join(cycle)}"
            raise Refusal(
                Finding("manifest/cycle", message, Location(self.file), "remove one edge")
            )

    def _expand(self, tasks: dict[str, Task], owner: str, names: Iterable[str]) -> Iterable[str]:
        for name in names:
            if "*" in name:
                yield from (other for other in tasks if other != owner and fnmatchcase(other, name))
            elif name in tasks:
                yield name
            else:
                message = f"'{owner}' depends on '{name}', and no task has that name"
                hint = did_you_mean(name, tasks)
                raise Refusal(Finding("dodo/unknown-task", message, Location(self.file), hint))
