"""Notices a task whose inputs another task changed afterwards, for want of a `needs`.

Its verdict is about files that are no longer there, so the scheduler asks for it again.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import filterfalse
from typing import NamedTuple

from gatewright.engine.checkout import Checkout
from gatewright.manifest import graph
from gatewright.model.findings import Finding
from gatewright.model.task import Task
from gatewright.workspace import globs
from gatewright.workspace.digests import Selection, is_listed, names_in
from gatewright.workspace.places import show
from gatewright.workspace.stamps import TICK_NS, look


class _Read(NamedTuple):
    since: int  # how many writes were on record when it began
    selections: list[tuple[Selection, str]]  # each with the digest that it had
    changed: Collection[str]  # while it ran


class _Write(NamedTuple):
    number: int
    writer: str
    path: str


class Overtaking:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout, self.files = checkout, checkout.files
        self.reads: dict[str, _Read] = {}
        self.moment = 0
        self.writes: dict[str, dict[str, _Write]] = {}  # the last, by folder and name

    def read(
        self,
        name: str,
        since: int,
        selections: list[tuple[Selection, str]],
        changed: Collection[str] = (),
    ) -> None:
        self.reads[name] = _Read(since, selections, changed)

    def wrote(self, writer: str, paths: Iterable[str]) -> None:
        self.moment += 1
        # Reports are for gates, which wait for them. Other tasks only come across them.
        task, climbed = self.checkout.tasks[writer], set()
        for path in sorted(filterfalse(globs.matcher(task.junit + task.coverage), paths)):
            write = _Write(self.moment, writer, path)
            folder, _, name = f"./{path}".rpartition("/")
            self._note(folder, name, write)
            # A folder on the way may be new too, but only in one that has changed in this run.
            while folder != "." and folder not in climbed:
                climbed.add(folder)
                folder, _, name = folder.rpartition("/")
                if not self._changed_in_this_run(folder):
                    break
                self._note(folder, name, write)

    def _note(self, folder: str, name: str, write: _Write) -> None:
        names = self.writes.setdefault(folder, {})
        names.pop(name, None)  # to keep them in the order of their numbers
        names[name] = write

    def _changed_in_this_run(self, folder: str) -> bool:
        began = self.files.mtimes.opened - TICK_NS
        return look(f"{self.checkout.root}/{folder}").st_ctime_ns > began

    def found(self) -> dict[str, tuple[str, str]]:
        """For each overtaken task, the other task and a path that it wrote."""
        firsts = ((n, next(self._culprits(n, r), None)) for n, r in self.reads.items())
        return (
            {n: (write.writer, write.path) for n, write in firsts if write} if self.writes else {}
        )

    def unplanned(self, selected: Collection[str]) -> Iterator[tuple[Task, Finding]]:
        """`each` is expanded before the run, so a file that a task then made has had no task."""
        checkout = self.checkout
        for patterns, planned in checkout.manifest.each.items() if self.writes else ():
            known, wanted = set(planned), globs.matcher(patterns)
            members = (t for t in map(checkout.tasks.__getitem__, selected) if "FILE" in t.values)
            task = next((t for t in members if _file_of(t) in known), None)
            for write in (write for names in self.writes.values() for write in names.values()):
                new = task and write.path not in known and wanted(write.path)
                if task and new and write.path in globs.expand(checkout.root, patterns):
                    message = f"{write.writer} made {write.path} too late for `each`"
                    yield task, Finding("each/outdated", message, task.location, "run again")
                    break

    def _culprits(self, reader: str, read: _Read) -> Iterator[_Write]:
        for selection, digest in read.selections:
            for folder in sorted(self.writes.keys() & selection.keys()):
                for name, write in self._met(folder, selection[folder], reader, read.since):
                    during = show(folder, name) in read.changed or show(folder) in read.changed
                    differs = during or self.files.digest(selection) != digest
                    # What comes after a task by declaration is free to change its files.
                    if differs and reader not in graph.in_order(
                        self.checkout.tasks, [write.writer]
                    ):
                        yield write

    def _met(self, folder: str, spec: str, reader: str, since: int) -> Iterator[tuple[str, _Write]]:
        """The later writes by others that are named in a spec, or show in its listing."""
        writes, names, listed = self.writes[folder], set(names_in(spec)), set()
        if next(reversed(writes.values())).number <= since:
            return
        if is_listed(spec):
            listed = set(self.files.states(folder, spec)[0].replace("/", "").split("\0"))
        for name in sorted(writes.keys() & (names | listed)):
            if writes[name].number > since and writes[name].writer != reader:
                yield name, writes[name]


def _file_of(task: Task) -> str:
    return globs.rooted(task.values["FILE"], task.dir)
