"""Finds out what unobserved tasks did, by comparing scans of the work tree.

A scan of a large tree takes longer than a quick task, so several tasks may share one. Any change
between two scans then counts against all of them, which costs a re-run and never a stale result.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

from gatewright.cache.results import Shape
from gatewright.engine import keys
from gatewright.engine.effects import Effects
from gatewright.engine.keys import Keys
from gatewright.engine.tree import Scan
from gatewright.model.task import Task
from gatewright.workspace import byproducts, globs
from gatewright.workspace.stamps import MISSING, TICK_NS, look, stamp

_GIT = [keys.GIT_HEAD, keys.GIT_INDEX, keys.GIT_REFS]
_CHEAP = 0.03  # seconds: a scan this quick is always worth taking
_SHARE = 40  # otherwise scans take at most one part in this many of the run


class Launch(NamedTuple):
    task: Task
    scan: Scan
    git: list[int]
    found: dict[str, str]
    began: int


class _Ended(NamedTuple):
    launch: Launch
    ended: int
    ran_git: bool
    then: Callable[[Effects], None]


class Sweeper:
    def __init__(self, keyer: Keys) -> None:
        self.keys, self.checkout = keyer, keyer.checkout
        self.baseline: Scan | None = None
        self.git: list[int] = []
        self.pending: list[_Ended] = []
        self.running: dict[str, Launch] = {}
        self.outdated = False  # something has run since the last scan

    def unsettled(self) -> bool:
        return self.outdated and bool(self.pending or self.keys.tree.scanned)

    def due(self) -> bool:
        scan = self.baseline
        return not scan or scan.cost < _CHEAP or time.monotonic() - scan.ended > scan.cost * _SHARE

    def launch(self, task: Task) -> None:
        if not self.baseline or (self.outdated and self.due()):
            self.sweep()
        assert self.baseline
        found = self.keys.programs(task)
        if not task.inputs:
            found[keys.TREE] = self.keys.tree.digest(self.keys.tree.everything(task))
        self.running[task.name] = Launch(task, self.baseline, self.git, found, time.time_ns())

    def end(self, task: Task, ran_git: bool, then: Callable[[Effects], None]) -> None:
        """`then` is called at the next sweep."""
        self.pending.append(_Ended(self.running.pop(task.name), time.time_ns(), ran_git, then))

    def sweep(self) -> None:
        self.keys.forget()
        after = self.baseline = self.keys.tree.scan(afresh=True)
        own = self.checkout.places.git_folders[0]
        self.git = [stamp(look(f"{own}/{name}")) for name in ("HEAD", "logs/HEAD", "packed-refs")]
        stamps, self.outdated = after.stamps, False
        pending, self.pending = self.pending, []
        differences: dict[int, dict[str, list[str]]] = {}
        for ended in pending:
            before = ended.launch.scan
            if id(before) not in differences:
                unlike = {path for path, _ in before.stamps.items() ^ stamps.items()}
                differences[id(before)] = self.by_owner(unlike)
            ended.then(self.effects(ended, differences[id(before)], pending))

    def by_owner(self, paths: set[str]) -> dict[str, list[str]]:
        """Changed paths by the task that declares them; "" has the rest. Only tracked outputs are
        kept, as the others are nobody's input."""
        ordered, owners = sorted(paths), {}
        for task in self.checkout.tasks.values() if paths else ():
            if outputs := globs.among(ordered, task.outputs):
                paths = paths.difference(outputs)
                owners[task.name] = [path for path in outputs if path in self.checkout.tracked]
        return {name: found for name, found in owners.items() if found} | {"": sorted(paths)}

    def effects(self, ended: _Ended, owners: dict[str, list[str]], all_: list[_Ended]) -> Effects:
        task, before, git, found, began = ended.launch
        checkout, unimportant = self.checkout, globs.matcher(task.unimportant)
        changed = [
            p for name, paths in owners.items() if name not in ("", task.name) for p in paths
        ]
        paths = [path for path in owners.get("", ()) if not unimportant(path)]
        ignored, suspects = checkout.ignored(paths), set(checkout.suspects.pop(task.name, ()))
        assert self.baseline
        slight = {*self.baseline.incidental, *before.incidental} if paths else set()
        others = {e.launch.task.name for e in all_}.union(self.running) - {task.name}
        # An incremental tool leaves alone what is up to date, and that is still its product.
        earlier = checkout.products.get(task.name, {})
        left = {p: state for p, state in earlier.items() if checkout.files.state_of(p) == state}
        for path in paths:
            status = look(f"{checkout.root}/{path}")
            makers = {name for name, products in checkout.products.items() if path in products}
            created = path not in before.stamps
            made = path in slight or (path in ignored and (created or makers or path in suspects))
            if not made:
                changed.append(path)
                if path in ignored:  # if it changes next time too, the task is its maker
                    checkout.suspects.setdefault(task.name, []).append(path)
            timely = status is not MISSING and began - TICK_NS <= status.st_ctime_ns <= ended.ended
            if (made or created) and timely and (task.name in makers or not makers & others):
                left[path] = checkout.files.state_of(path, status)
        changed = [] if task.inputs else [path for path in changed if not unimportant(path)]
        if self.keys.programs(task)[keys.PROGRAMS] != found[keys.PROGRAMS] and not left:
            changed.append("a program on PATH")
        if ended.ran_git and git != self.git:
            changed.append(keys.GIT_HEAD)
        slight = set(self.baseline.incidental) if left else slight
        incidental = {p: s for p, s in left.items() if p in slight or byproducts.is_incidental(p)}
        products = {path: state for path, state in left.items() if path not in incidental}
        # Somebody else may have made them meanwhile, and no other task will be keyed on them.
        tops = sorted({path.partition("/")[0] for path in products.keys() - earlier.keys()})
        notes = (f"its products are taken to include {', '.join(tops[:5])}",) if tops else ()
        shape = Shape(None, _GIT * ended.ran_git)
        return Effects(shape, found, products, incidental, changed, notes=notes)
