"""What one task did to files, noted just before each access happens.

Paths are resolved then and there, so that a link which is gone by the end still leads to what
was read, and each file's stamp is taken, so that a change after that moment shows.
"""

import os
import stat
from collections.abc import Callable
from typing import Any

from gatewright.workspace.stamps import MISSING, entries, look, stamp

_NOT_FILES = ("/proc/", "/sys/", "/dev/")
_MAX_LINKS = 40
_MOST_REMEMBERED = 10_000  # spellings, which would otherwise be half of a large trace


class Accesses:
    def __init__(self, state: Callable[[str, os.stat_result], str]) -> None:
        self.state = state
        self.seen: dict[str, dict[str, int]] = {}  # folder, name, stamp at the first access
        self.opened: dict[str, set[str]] = {}  # by folder: read, and not only looked at
        self.listings: dict[str, dict[str, bool]] = {}
        self.own: set[str] = set()  # made or wholly replaced, with nothing read from before
        self.edited: dict[str, str | None] = {}  # otherwise written, with their state before
        self.moved_in: dict[str, str] = {}  # folders that a rename put in place, and from where
        self.privileged = ""  # a set-user-id program that was started
        # The real path of each folder and file, as it was spelled.
        self.real_folders: dict[str, str] = {"": ""}
        self.files: dict[str, tuple[str, str]] = {}

    def result(self) -> dict[str, Any]:
        fields = "seen", "opened", "listings", "own", "edited", "moved_in", "privileged"
        return {field: getattr(self, field) for field in fields}

    def folder(self, spelled: str, links: int) -> str:
        """The real path of a folder, with the root as the empty text."""
        real = self.real_folders.get(spelled)
        if real is None:
            above, _, name = spelled.rpartition("/")
            real = self.folder(above, links)
            if name == "..":
                real = real.rpartition("/")[0]
            elif name not in ("", "."):
                real = f"{real}/{name}"
                if not real.startswith(_NOT_FILES) and os.path.islink(real):
                    real = self.locate(real, True, links)[0] or "/proc"
            self.real_folders[spelled] = real
        return real

    def visit(self, spelled: str, follow: bool, links: int = 0) -> tuple[str, str, os.stat_result]:
        """Note a path and the links on the way. Gives its real folder and name, if it has any."""
        above, _, name = spelled.rpartition("/")
        if name in ("", ".", ".."):
            above, _, name = self.folder(spelled, links).rpartition("/")
        else:
            above = self.real_folders.get(above) or self.folder(above, links)
        path = f"{above}/{name}"
        if not name or path.startswith(_NOT_FILES):
            return "", "", MISSING
        status, seen = look(path), self.seen.get(above)
        if seen is None:
            seen = self.seen[above] = {}
        if name not in seen:
            seen[name] = stamp(status)
        if follow and stat.S_ISLNK(status.st_mode) and links < _MAX_LINKS:
            return self.visit(os.path.join(above or "/", os.readlink(path)), True, links + 1)
        return above, name, status

    def locate(self, spelled: str, follow: bool, links: int = 0) -> tuple[str, os.stat_result]:
        """As `visit`, with the whole path."""
        folder, name, status = self.visit(spelled, follow, links)
        return name and f"{folder}/{name}", status

    def probe(self, spelled: str, opens: bool = False) -> None:
        if known := self.files.get(spelled):
            folder, name = known
        else:
            folder, name, status = self.visit(spelled, True)
            if not stat.S_ISREG(status.st_mode):
                return
            if len(self.files) > _MOST_REMEMBERED:
                self.files.clear()
            self.files[spelled] = folder, name
        if opens:
            (self.opened.get(folder) or self.opened.setdefault(folder, set())).add(name)

    def execute(self, spelled: str, depth: int = 0) -> None:
        """The kernel opens a script's interpreter itself, with no call for the filter to see."""
        path, status = self.locate(spelled, True)
        if not stat.S_ISREG(status.st_mode) or depth > 4:
            return
        self.probe(path, True)
        if status.st_mode & stat.S_ISUID and status.st_uid != os.geteuid():
            self.privileged = path
        if os.access(path, os.R_OK):
            with open(path, "rb", buffering=0) as file:
                head = file.read(256)
            if head.startswith(b"#!") and (words := head[2:].split(None, 1)):
                self.execute(os.fsdecode(words[0]), depth + 1)

    def listed(self, folder: str) -> None:
        if folder not in self.listings and not f"{folder}/".startswith(_NOT_FILES):
            self.listings[folder] = entries(folder)

    def write(self, spelled: str, how: str, follow: bool = True) -> tuple[str, os.stat_result]:
        """`how` is "replace", "append", "touch" (keeps the contents) or "update" (reads them)."""
        path, status = self.locate(spelled, follow)
        regular = stat.S_ISREG(status.st_mode)
        if not path or path in self.own:
            return path, status
        folder, _, name = path.rpartition("/")
        if how == "update" and status is not MISSING:
            self.opened.setdefault(folder, set()).add(name)
        if path not in self.edited:
            if name not in self.opened.get(folder, ()) and (status is MISSING or how == "replace"):
                self.own.add(path)
            elif regular or not follow:
                self.edited[path] = None if how == "append" else self.state(path, status)
        return path, status

    def unlink(self, spelled: str) -> None:
        if stat.S_ISLNK(self.write(spelled, "replace", follow=False)[1].st_mode):
            self.relink()

    def make(self, spelled: str) -> None:
        """A folder, link or node. Whether a folder was there before does not matter."""
        path, status = self.locate(spelled, False)
        if path and (status is MISSING or stat.S_ISDIR(status.st_mode)):
            self.own.add(path)

    def rename(self, source: str, target: str) -> None:
        origin, status = self.write(source, "update", follow=False)
        mode = status.st_mode
        path, replaced = self.write(target, "replace", follow=False)
        if path and stat.S_ISDIR(mode):
            self.moved_in[path] = origin
        if not stat.S_ISREG(mode) or stat.S_ISLNK(replaced.st_mode):
            self.relink()

    def relink(self) -> None:
        """Paths may now lead elsewhere."""
        self.real_folders, self.files = {"": ""}, {}
