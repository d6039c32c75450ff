"""The state of files, a folder at a time, behind a cache of `lstat` results.

A selection maps portable folders to specs. A spec is the folder's chosen names joined by NUL; the
name `.` stands for its listing, and after a slash comes JSON that says what the listing leaves out.
Tasks that read the same names share one look at them.
"""

import json
import marshal
import os
import stat
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from operator import attrgetter

from gatewright.workspace import byproducts, contents, globs
from gatewright.workspace.byproducts import Area
from gatewright.workspace.contents import short
from gatewright.workspace.mtimes import Mtimes, coarse, is_source_folder
from gatewright.workspace.places import Places
from gatewright.workspace.stamps import MISSING, SETTLED_NS, entries, fields, look, look_in

Selection = Mapping[str, str]

_ctime = attrgetter("st_ctime_ns")
_Known = dict[str, tuple[int, str]]  # by name: a stamp, and the state that went with it


def by_folder(paths: Iterable[str]) -> dict[str, str]:
    """The selection of some paths in the repository."""
    names: dict[str, list[str]] = {}
    for path in sorted(paths):
        folder, _, name = f"./{path}".rpartition("/")
        names.setdefault(folder, []).append(name)
    return {folder: "\0".join(chosen) for folder, chosen in names.items()}


def names_in(spec: str) -> list[str]:
    return spec.partition("/")[0].split("\0")


def is_listed(spec: str) -> bool:
    return spec[:2] in (".", ".\0", "./")


class Files:
    def __init__(self, places: Places, groups: dict[str, tuple[int, str]], known: dict[str, bytes]):
        self.places = places
        # Kept between runs: for each folder and spec, a stamp of them all and their digest; and
        # for each folder, its files' stamps and states, unpacked only when one has changed.
        self.groups, self.known = groups, known
        self.unpacked: dict[str, _Known] = {}
        self.stated: dict[str, list[str]] = {}  # the states behind each digest made in this run
        self.learned: set[str] = set()
        # Digests taken in this run, which hold until something may have written.
        self.current: dict[str, dict[str, str]] = {}
        # Other tasks' by-products: the names that may be, in a folder, and those that are.
        self.may_hide: Mapping[str, set[str]] = {}
        self.hidden: Callable[[str], set[str]] = lambda folder: set()
        self.mtimes = Mtimes(places.root)
        # In a dry run, the states that restored outputs would have.
        self.pretended: dict[str, dict[str, str]] = {}
        # For a few files, the part of the contents that counts.
        self.filters: dict[tuple[str, str], contents.Portable] = {}

    def digest(self, selection: Selection) -> str:
        parts = []
        for folder, spec in selection.items():
            taken = self.current.get(folder) or self.current.setdefault(folder, {})
            parts.append(taken.get(spec) or taken.setdefault(spec, self.group(folder, spec)))
        return self.combine(parts)

    @staticmethod
    def join(folder: str, spec: str, states: list[str]) -> str:
        return short("\0".join([folder, spec, *states]))

    @staticmethod
    def combine(digests: list[str]) -> str:
        return short("".join(digests))

    def forget(self, paths: Iterable[str] | None = None) -> None:
        """Say that these paths in the repository, or any files at all, may have changed."""
        if paths is None:
            self.current.clear()
        for path in paths or ():
            folder = f"./{path}"
            while folder := folder.rpartition("/")[0]:
                self.current.pop(folder, None)

    def statuses(self, folder: str, names: Sequence[str]) -> list[os.stat_result]:
        if folder[0] == "^":
            return [MISSING] * len(names)
        return look_in(self.places.locate(folder), names)

    def group(self, folder: str, spec: str) -> str:
        """The digest of one folder's part of a selection."""
        statuses = self.statuses(folder, names_in(spec))
        known = self.groups.get(f"{folder}\0{spec}")
        if known and known[0] == hash(tuple(map(fields, statuses))) and self._plain(folder, spec):
            return known[1]
        return self.read(folder, spec, statuses)[0]

    def _plain(self, folder: str, spec: str) -> bool:
        """Whether the digest follows from the stamps alone."""
        hiding = folder in self.may_hide and is_listed(spec)
        return not (hiding or folder[0] == "^" or folder in self.pretended)

    def read(self, folder: str, spec: str, statuses: list[os.stat_result]) -> tuple[str, list[str]]:
        """A folder's digest, and the states that it is made of."""
        key, settled = f"{folder}\0{spec}", time.time_ns() - SETTLED_NS
        signature, known = hash(tuple(map(fields, statuses))), self.groups.get(key)
        plain = self._plain(folder, spec)
        if plain and known and known[0] == signature and known[1] in self.stated:
            return known[1], self.stated[known[1]]
        states = self.states(folder, spec, statuses)
        digest = self.join(folder, spec, states)
        if plain and max(map(_ctime, statuses)) < settled:
            self.stated[digest] = states
            if known != (signature, digest):
                self.groups[key] = signature, digest
                self.learned.add(folder)
        return digest, states

    def states(
        self, folder: str, spec: str, statuses: list[os.stat_result] | None = None
    ) -> list[str]:
        """For each name, as `contents.state` gives it; for `.`, the listing."""
        if folder[0] == "^":
            found = [
                self.states(a.rstrip("/") + folder[1:] or a, spec) for a in self.places.ancestors
            ]
            return ["".join(column) for column in zip(*found, strict=True)]
        names, where = names_in(spec), self.places.locate(folder)
        if folder not in self.unpacked:
            self.unpacked[folder] = (
                marshal.loads(self.known[folder]) if folder in self.known else {}
            )
        known, result = self.unpacked[folder], []
        unread: list[tuple[int, str, os.stat_result]] = []
        for name, status in zip(names, statuses or self.statuses(folder, names), strict=True):
            if name == ".":
                result.append(self.listing(folder, spec, entries(where)))
            elif not stat.S_ISREG(status.st_mode) or name == ".git":
                result.append(contents.state(self.places.portable, f"{where}/{name}", status))
                if stat.S_ISLNK(status.st_mode) and is_source_folder(folder):
                    self.mtimes.check_link(f"{folder}/{name}", status)
            else:
                seen = known.get(name)
                if not seen or seen[0] != hash(fields(status)):
                    unread.append((len(result), name, status))
                result.append(seen[1] if seen else "")
        if unread:
            self._learn(folder, unread, result)
        if pretended := self.pretended.get(folder):
            return list(map(pretended.get, names, result))
        return result

    def _learn(
        self, folder: str, unread: list[tuple[int, str, os.stat_result]], result: list[str]
    ) -> None:
        """Read these files, and put each one's state at its index in `result`."""
        known, settled = self.unpacked[folder], time.time_ns() - SETTLED_NS
        is_source, portable = is_source_folder(folder), self.places.portable
        lead, descriptor = f"{self.places.locate(folder)}/", None
        with suppress(OSError):  # opening each by its whole path takes a tenth longer
            lead, descriptor = "", os.open(lead, os.O_RDONLY | os.O_DIRECTORY)
        for index, name, status in unread:
            keep = self.filters.get((folder, name), portable) if self.filters else portable
            state = contents.file_state(keep, lead + name, status, descriptor)
            if (before := result[index]) and before[1:] != state[1:] and is_source:
                self.mtimes.changed(f"{folder}/{name}", status, known[name][0])
            # A recent file is kept under something that no stamp equals, and so is read again.
            entry = hash(fields(status)) if status.st_ctime_ns < settled else coarse(status), state
            if not before or entry != known[name]:
                known[name] = entry
                self.learned.add(folder)
            result[index] = state
        if descriptor is not None:
            os.close(descriptor)
        if is_source and (modules := {n: status for _, n, status in unread if n[-3:] == ".py"}):
            self.mtimes.check_bytecode(folder, modules)

    def state_of(self, path: str, status: os.stat_result | None = None) -> str:
        folder, _, name = f"./{path}".rpartition("/")
        return self.states(folder, name, [status or look(f"{self.places.root}/{path}")])[0]

    def listing(self, folder: str, spec: str, found: Mapping[str, bool]) -> str:
        """The names that count, each folder's with a slash, joined by NUL."""
        rule = spec.partition("/")[2]
        own, patterns = json.loads(rule) if rule else ((), ())
        names = found.keys() - own
        if not names.isdisjoint(self.may_hide.get(folder, ())):
            names -= self.hidden(folder)
        if patterns:
            unimportant = globs.matcher(patterns)
            paths = {name: f"{folder}/{name}"[2:] + "/" * found[name] for name in names}
            names = {name for name in names if not unimportant(paths[name])}
        names -= byproducts.notes_among(names)
        where, folders = self.places.locate(folder), {n for n in names if found[n] or n == ".git"}
        plain = (n for n in folders if byproducts.enter(Area.PLAIN, f"{where}/{n}") is Area.PLAIN)
        return "\0".join(sorted([*(names - folders), *(f"{name}/" for name in plain)]))

    def pack(self) -> None:
        for folder in self.learned & self.unpacked.keys():
            self.known[folder] = marshal.dumps(self.unpacked[folder])
