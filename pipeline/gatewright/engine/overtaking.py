"""Notices a task whose inputs another task changed afterwards, for want of a `needs`.

Its verdict is about files that are no longer there, so the scheduler asks for it again.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, filterfalse, islice
from typing import NamedTuple

from gatewright.cache.results import Result, Shape
from gatewright.engine.keys import INPUTS, READS, Keys
from gatewright.manifest import graph
from gatewright.model.findings import Finding
from gatewright.model.task import Task
from gatewright.workspace import globs
from gatewright.workspace.digests import Selection, is_listed, names_in
from gatewright.workspace.places import show
from gatewright.workspace.stamps import TICK_NS, look


class _Read(NamedTuple):
    since: int  # how many writes were on record when it began
    seen: Selection
    found: Mapping[str, str]  # its fingerprint's parts
    changed: Collection[str]  # while it ran


class _Write(NamedTuple):
    number: int
    writer: str
    path: str


class Overtaking:
    def __init__(self, keys: Keys) -> None:
        self.keys, self.checkout, self.files = keys, keys.checkout, keys.checkout.files
        self.reads: dict[str, _Read] = {}
        self.moment = 0
        self.writes: dict[str, dict[str, _Write]] = {}  # the last, by folder and name
        self.by_path: dict[str, _Write] = {}

    def read(
        self, name: str, since: int, shape: Shape, result: Result, changed: Collection[str] = ()
    ) -> None:
        self.reads[name] = _Read(since, shape.files or {}, result.found, changed)

    def wrote(self, writer: str, paths: Iterable[str]) -> None:
        self.moment += 1
        # Reports are for gates, which wait for them. Other tasks only come across them.
        task, climbed = self.checkout.tasks[writer], set()
        for path in sorted(filterfalse(globs.matcher(task.junit + task.coverage), paths)):
            write = self.by_path[path] = _Write(self.moment, writer, path)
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
        tasks, paths, found = self.checkout.tasks, sorted(self.by_path), {}
        matching = cache(lambda patterns: sorted(globs.among(paths, patterns)))
        for name, read in self.reads.items() if paths else ():
            declared = matching(tasks[name].inputs) if INPUTS in read.found else []
            for write in chain(self._seen(name, read), self._declared(tasks[name], read, declared)):
                # What comes after a task by declaration is free to change its files.
                if name not in graph.in_order(tasks, [write.writer]):
                    found[name] = write.writer, write.path
                    break
        return found

    def unplanned(self, selected: Collection[str]) -> Iterator[tuple[Task, Finding]]:
        """`each` is expanded before the run, so a file that a task then made has had no task."""
        checkout, paths = self.checkout, sorted(self.by_path)
        for patterns, planned in checkout.manifest.each.items():
            new = set(globs.among(paths, patterns)).difference(planned)
            if new and (late := new.intersection(globs.expand(checkout.root, patterns))):
                write, known = self.by_path[min(late)], set(planned)
                message = f"{write.writer} made {write.path} too late for `each`"
                members = (
                    t for t in map(checkout.tasks.__getitem__, selected) if _file(t) in known
                )
                for task in islice(members, 1):
                    yield task, Finding("each/outdated", message, task.location, "run again")

    def _declared(self, task: Task, read: _Read, paths: list[str]) -> Iterator[_Write]:
        """The later writes by others, to these paths, that have changed its `inputs`."""
        for path in paths:
            write = self.by_path[path]
            if write.number > read.since and write.writer != task.name:
                now = self.files.digest(self.keys.tree.inputs(task))
                if path in read.changed or now != read.found[INPUTS]:
                    yield write

    def _seen(self, reader: str, read: _Read) -> Iterator[_Write]:
        """Those that have changed what it was seen to read."""
        for folder in sorted(self.writes.keys() & read.seen.keys()):
            for name, write in self._met(folder, read.seen[folder], reader, read.since):
                during = show(folder, name) in read.changed or show(folder) in read.changed
                if during or self.files.digest(read.seen) != read.found[READS]:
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


def _file(task: Task) -> str:
    return globs.rooted(task.values["FILE"], task.dir) if "FILE" in task.values else ""
