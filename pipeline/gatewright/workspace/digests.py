"""The state of files, a folder at a time, behind a cache of `lstat` results.

A selection maps portable folders to specs. A spec is the folder's chosen names joined by NUL; the
name `.` stands for its listing, and after a slash comes JSON that says what the listing leaves out.
Tasks that read the same names share one look at them.
"""

import hashlib
import json
import marshal
import os
import stat
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter

from gatewright.workspace import byproducts, globs
from gatewright.workspace.byproducts import Area
from gatewright.workspace.mtimes import Mtimes, coarse, is_source_folder
from gatewright.workspace.places import Places

Selection = Mapping[str, str]

ABSENT, FOLDER = "", "folder"
MISSING = os.stat_result((0,) * 10, {"st_ctime_ns": 0, "st_mtime_ns": 0})
# A second write within one tick of a file system's clock leaves no trace in these.
_fields = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")
_ctime = attrgetter("st_ctime_ns")
SETTLED_NS = 2_000_000_000
TICK_NS = 20_000_000  # file times come from a coarser clock than ours
_UNSEEN = (0, "")
_SMALL = 1 << 20
_USER, _READ = os.geteuid(), os.O_RDONLY | os.O_NONBLOCK
# In a new clone, each first read would also write an access time. Only the owner may decline.
_READ_OWN = _READ | getattr(os, "O_NOATIME", 0)


def stamp(status: os.stat_result) -> int:
    """Changes whenever a file does. 0 for a missing file and 1 for any folder."""
    if status is MISSING:
        return 0
    return 1 if stat.S_ISDIR(status.st_mode) else hash(_fields(status))


def stamps(statuses: Iterable[os.stat_result]) -> list[int]:
    return [hash(_fields(s)) if s.st_mode & stat.S_IFREG else stamp(s) for s in statuses]


def look(path: str | bytes) -> os.stat_result:
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return MISSING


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


def short(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]


class Files:
    def __init__(self, places: Places, groups: dict[str, tuple[int, str]], known: dict[str, bytes]):
        self.places = places
        # Kept between runs: for each folder and spec, a stamp of them all and their digest; and
        # for each folder, its files' stamps and states, unpacked only when one has changed.
        self.groups, self.known = groups, known
        self.unpacked: dict[str, dict[str, tuple[int, str]]] = {}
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
        self.filters: dict[tuple[str, str], Callable[[bytes], bytes]] = {}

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
        try:
            descriptor = os.open(self.places.locate(folder), os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            return [look(f"{self.places.locate(folder)}/{name}") for name in names]
        lstat, result = os.lstat, []
        for name in names:
            try:
                result.append(lstat(name, dir_fd=descriptor))
            except OSError:
                result.append(MISSING)
        os.close(descriptor)
        return result

    def group(self, folder: str, spec: str) -> str:
        """The digest of one folder's part of a selection."""
        statuses = self.statuses(folder, names_in(spec))
        known = self.groups.get(f"{folder}\0{spec}")
        if known and known[0] == hash(tuple(map(_fields, statuses))) and self._plain(folder, spec):
            return known[1]
        return self.read(folder, spec, statuses)[0]

    def _plain(self, folder: str, spec: str) -> bool:
        """Whether the digest follows from the stamps alone."""
        hiding = folder in self.may_hide and is_listed(spec)
        return not (hiding or folder[0] == "^" or folder in self.pretended)

    def read(self, folder: str, spec: str, statuses: list[os.stat_result]) -> tuple[str, list[str]]:
        """A folder's digest, and the states that it is made of."""
        key, settled = f"{folder}\0{spec}", time.time_ns() - SETTLED_NS
        signature, known = hash(tuple(map(_fields, statuses))), self.groups.get(key)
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
        """For each name: absent, a folder, a link's target, or a file's mode and contents."""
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
        known, settled, result = self.unpacked[folder], time.time_ns() - SETTLED_NS, []
        modules, is_source = {}, is_source_folder(folder)
        for name, status in zip(names, statuses or self.statuses(folder, names), strict=True):
            if name == ".":
                result.append(self.listing(folder, spec, entries(where)))
            elif not stat.S_ISREG(status.st_mode) or name == ".git":
                result.append(self.state(f"{where}/{name}", status))
            elif (seen := known.get(name, _UNSEEN))[0] == (now := hash(_fields(status))):
                result.append(seen[1])
            else:
                keep = self.filters.get((folder, name)) if self.filters else None
                result.append(self.state(f"{where}/{name}", status, keep))
                if is_source and seen[1] and seen[1][1:] != result[-1][1:]:
                    self.mtimes.changed(f"{folder}/{name}", status, seen[0])
                if is_source and name.endswith(".py"):
                    modules[name] = status
                # A recent file is kept under something that no stamp equals, and so is read again.
                entry = now if status.st_ctime_ns < settled else coarse(status), result[-1]
                if entry != seen:
                    known[name] = entry
                    self.learned.add(folder)
        if modules:
            self.mtimes.check_bytecode(folder, modules)
        if pretended := self.pretended.get(folder):
            return list(map(pretended.get, names, result))
        return result

    def state_of(self, path: str, status: os.stat_result | None = None) -> str:
        folder, _, name = f"./{path}".rpartition("/")
        return self.states(folder, name, [status or look(f"{self.places.root}/{path}")])[0]

    def state(
        self, path: str, status: os.stat_result, keep: Callable[[bytes], bytes] | None = None
    ) -> str:
        mode = status.st_mode
        try:
            if path.endswith("/.git"):  # a file in a worktree, and a folder in a clone
                return FOLDER if mode else ABSENT
            if stat.S_ISREG(mode):
                return ("x" if mode & 0o100 else "f") + self._contents(path, status, keep)
            if stat.S_ISLNK(mode):
                return "l" + short(
                    os.fsdecode(self.places.portable(os.fsencode(os.readlink(path))))
                )
        except OSError as error:
            return f"error {error.errno}"
        if stat.S_ISDIR(mode):
            return FOLDER if byproducts.enter(Area.PLAIN, path) is Area.PLAIN else ABSENT
        return "special" if mode else ABSENT

    def _contents(
        self, path: str, status: os.stat_result, keep: Callable[[bytes], bytes] | None
    ) -> str:
        descriptor = os.open(path, _READ_OWN if status.st_uid == _USER else _READ)
        try:
            if status.st_size <= _SMALL:
                data = os.read(descriptor, status.st_size + 1)
                digest = hashlib.sha256(self.places.portable(keep(data) if keep else data))
            else:
                with open(descriptor, "rb", closefd=False) as file:
                    digest = hashlib.file_digest(file, "sha256")
            if os.fstat(descriptor).st_ctime_ns != status.st_ctime_ns:
                return os.urandom(16).hex()  # it moved as it was read, so it matches nothing
        finally:
            os.close(descriptor)
        return digest.hexdigest()[:32]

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


def entries(folder: str) -> dict[str, bool]:
    """Each name in a folder, and whether it is a folder. A missing folder has none."""
    try:
        with os.scandir(folder) as found:
            return {entry.name: entry.is_dir(follow_symlinks=False) for entry in found}
    except OSError:
        return {}
