"""`doit list`, `info`, `clean` and `forget`: doit's own commands, shown the declared tasks."""

import os
import textwrap
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from doit import cmd_clean, cmd_forget, cmd_ignore, cmd_info, cmd_list
from doit.dependency import Dependency, JsonDB
from doit.exceptions import InvalidCommand
from doit.task import Task as DoitTask

from gatewright.cache.store import LocalStore
from gatewright.engine import flags, outputs, plan, run
from gatewright.engine.checkout import Checkout
from gatewright.engine.dodo import Dodo
from gatewright.engine.keys import Keys
from gatewright.engine.project import manifest_with
from gatewright.engine.reuse import FORGOTTEN, Finder, unobservable
from gatewright.manifest import graph
from gatewright.model.findings import Refusal
from gatewright.model.fingerprint import Fingerprint
from gatewright.model.task import Task


class _NoDatabase(JsonDB):  # type: ignore[misc]
    """Without tasks of its own, a project needs no .doit.db."""

    def dump(self) -> None:
        pass


class _Declared(DoitTask):  # type: ignore[misc]
    def __init__(self, command: "_Mixin", task: Task) -> None:
        does = (
            f"uses {task.kind}" if task.kind else " && ".join(task.steps) or ", ".join(task.needs)
        )
        about = task.description or textwrap.shorten(does, 70, placeholder=" ...")
        super().__init__(
            task.name.replace("=", "-"),  # doit forbids it, and a file's name may hold one
            None,
            task_dep=[name.replace("=", "-").replace("*", "-") for name in task.waits_for],
            uptodate=[lambda: not command.would_run(task.name)],
            subtask_of=task.declared if task.values else None,
            doc=about + " (manual)" * task.manual,
        )
        self.command, self.declared = command, task

    def clean(self, outstream: Any, dryrun: bool) -> None:
        checkout, task = self.command.checkout, self.declared
        paths = [p for p in outputs.existing(checkout.root, task) if not checkout.keeps(p)]
        paths += [path for path in outputs.left_notes(checkout, task) if path not in paths]
        for path in paths:
            outstream.write(f"{task.name} - removing '{path}'\n")
        if not dryrun:
            for note in outputs.remove(checkout, task, paths):
                outstream.write(f"{task.name} - {note}\n")


class _Mixin:
    loader: Any
    opt_vals: dict[str, Any]
    dep_manager: Any
    outstream: Any

    def execute(self, params: Any, args: list[str]) -> Any:
        try:
            loader = self.loader
            self.dodo = Dodo(
                loader, {k: params[k] for k in ("dodoFile", "cwdPath", "seek_file")}, []
            )
            self.root = os.getcwd()
            self.checkout = Checkout(self.root, manifest_with(self.root, self.dodo, remember=False))
            own = loader.load_tasks(self, args)
            if not own:
                self.dep_manager = Dependency(_NoDatabase, "")
            theirs = self.dodo.tasks.keys() | {task.name for task in own}
            declared = [
                _Declared(self, t) for n, t in self.checkout.tasks.items() if n not in theirs
            ]
            self.loader = SimpleNamespace(
                setup=lambda params: None,
                load_doit_config=loader.load_doit_config,
                load_tasks=lambda cmd, pos_args: own + declared,
            )
            self.named = plan.resolve(self.checkout.tasks, args)
            return super().execute(params, self.expand(args))  # type: ignore[misc]
        except Refusal as refusal:
            return run.refuse(os.getcwd(), refusal, flags.Flags(dry_run=True))

    def expand(self, args: list[str]) -> list[str]:
        """A name stands for its members too."""
        tasks = self.checkout.tasks
        return [*self.named, *(n for n in graph.leaves(tasks, self.named) if n not in self.named)]

    @cached_property
    def forecast(self) -> tuple[Finder, dict[str, str]]:
        names = tuple(self.named or self.checkout.tasks)
        return run.predict(self.root, flags.Flags(names, jobs=flags.cores()), self.dodo)

    def would_run(self, name: str) -> list[str]:
        """The tasks that `name` stands for, of those that would run."""
        return [n for n in graph.leaves(self.checkout.tasks, [name]) if n in self.forecast[1]]

    def forget(self, names: list[str]) -> None:
        tasks = self.checkout.tasks
        names = [name for name in names if tasks[name].steps or tasks[name].kind]
        keys = Keys(self.checkout, flags.Flags(), plan.Plan([], [], set(), set(), set()), {})
        with run.exclusive(self.root):
            for name in names:
                LocalStore().drop(Fingerprint(keys.declared(tasks[name]), {}).key)
                self.checkout.last[name] = "", FORGOTTEN
                self.checkout.products.pop(name, None)
            self.checkout.save()


class List(_Mixin, cmd_list.List):  # type: ignore[misc]
    def expand(self, args: list[str]) -> list[str]:
        return self.named


class Info(_Mixin, cmd_info.Info):  # type: ignore[misc]
    def expand(self, args: list[str]) -> list[str]:
        return args

    def _execute(self, pos_args: list[str], hide_status: bool = False) -> int:
        task = self.checkout.tasks.get(pos_args[0]) if len(pos_args) == 1 else None
        if len(pos_args) == 1 and not task:
            raise InvalidCommand("`info` takes one task's name")
        if not task or task.in_dodo:
            return int(super()._execute(pos_args, hide_status))
        self.named = [task.name]
        running = [] if hide_status else self.would_run(task.name)
        reasons = [f"{n}: " * task.is_group + self.forecast[1][n] for n in running]
        if reasons and reasons[0].endswith(" more") and not task.is_group:
            every = self.forecast[0].reasons[task.name]
            reasons = every[:30] + [f"and {len(every) - 30} more"] * (len(every) > 30)
        why = "" if task.is_group else unobservable(task)
        rows = {
            "status": [] if hide_status else ["run" if running else "up-to-date"],
            "because": reasons,
            "key": [] if task.is_group else [f"conservative, as {why}" if why else "observed"],
            "run": task.steps,
            "uses": [task.kind] if task.kind else [],
            "dir": [task.dir] if task.dir != "." else [],
            "needs": task.needs,
            "after": task.after,
            "from": task.sources,
            "inputs": task.inputs + tuple(f"!{glob}" for glob in task.unimportant),
            "outputs": task.outputs,
            "pending": [task.pending] if task.pending else [],
        }
        self.outstream.write("\n\n".join(filter(None, [task.name, task.description])) + "\n\n")
        for label, values in rows.items():
            if values:
                self.outstream.write(f"{label:<8}: " + f"\n{'':<10}".join(values) + "\n")
        return 1 if running else 0


class Clean(_Mixin, cmd_clean.Clean):  # type: ignore[misc]
    def clean_tasks(self, tasks: list[Any], dryrun: bool, cleanforget: bool) -> None:
        if dryrun:
            return super().clean_tasks(tasks, dryrun, cleanforget)  # type: ignore[no-any-return]
        with run.exclusive(self.root):
            super().clean_tasks(tasks, dryrun, cleanforget)
        if cleanforget:
            self.forget([task.declared.name for task in tasks if isinstance(task, _Declared)])
        return None


class Forget(_Mixin, cmd_forget.Forget):  # type: ignore[misc]
    def _execute(self, forget_sub: bool, forget_disable_default: bool, forget_all: bool) -> None:
        tasks = self.checkout.tasks
        everything = forget_all or not (self.named or forget_disable_default)
        names = list(tasks) if everything else self.expand([])
        self.forget(graph.in_order(tasks, names) if forget_sub else names)
        super()._execute(forget_sub, forget_disable_default, everything)


class Ignore(cmd_ignore.Ignore):  # type: ignore[misc]
    def execute(self, params: Any, args: list[str]) -> int:
        raise InvalidCommand(
            "a task cannot be ignored, because green would then prove nothing. "
            "Give it `pending: REASON` or `manual: true` in the manifest."
        )
