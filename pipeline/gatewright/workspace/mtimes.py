"""Finds sources whose mtime would mislead a tool's own cache, and gives them a new one.

The tool would go on using what it built from the old contents, and its pass would be stored for
the new ones. Paths are those of the repository, as `./src/a.py`.
"""

import os
import struct
import time
from collections.abc import Mapping
from contextlib import suppress

from gatewright.workspace.places import within
from gatewright.workspace.stamps import look

_SECOND = 1_000_000_000
_PYTHON = (".py", ".pyi")


def coarse(status: os.stat_result) -> int:
    """All that Python and mypy compare: the size, and the mtime in whole seconds."""
    return hash((status.st_mtime_ns // _SECOND, status.st_size))


def is_source_folder(folder: str) -> bool:
    installed = "/node_modules" in folder or "/site-packages" in folder
    return folder[:2] in (".", "./") and not installed


class Mtimes:
    def __init__(self, root: str) -> None:
        self.root = root
        self.last_ran, self.opened = 0, time.time_ns()  # a task here; this run
        self.misleading: set[str] = set()

    def changed(self, path: str, status: os.stat_result, coarse_before: int) -> None:
        """A file's contents are not those last seen."""
        backdated = status.st_mtime_ns < self.last_ran < status.st_ctime_ns < self.opened
        if backdated or (path.endswith(_PYTHON) and coarse(status) == coarse_before):
            self.misleading.add(path)

    def check_link(self, path: str, status: os.stat_result) -> None:
        """A link that is new since the last run may lead to a file that is older."""
        if 0 < self.last_ran < status.st_ctime_ns < self.opened:
            target = os.path.realpath(f"{self.root}/{path}")
            older = os.path.isfile(target) and look(target).st_mtime_ns < self.last_ran
            if older and within(target, self.root):
                self.misleading.add("." + target[len(self.root) :])

    def check_bytecode(self, folder: str, statuses: Mapping[str, os.stat_result]) -> None:
        """A file may have been compiled and then edited within one second, out of our sight."""
        with suppress(OSError), os.scandir(f"{self.root}/{folder}/__pycache__") as entries:
            for entry in entries:
                source = statuses.get(name := entry.name.partition(".")[0] + ".py")
                if source and entry.stat().st_mtime_ns < source.st_mtime_ns:
                    fields = int(source.st_mtime) & 0xFFFFFFFF, source.st_size & 0xFFFFFFFF
                    with open(entry, "rb") as file:
                        if file.read(16)[4:] == struct.pack("<4xII", *fields):
                            self.misleading.add(f"{folder}/{name}")

    def freshen(self) -> set[str]:
        """Returns the files, by their paths from the root."""
        paths, self.misleading = {path[2:] for path in self.misleading}, set()
        for path in paths:
            with suppress(OSError):
                now, old = time.time_ns(), os.stat(f"{self.root}/{path}").st_mtime_ns
                if path.endswith(_PYTHON) and now // _SECOND == old // _SECOND:
                    now += _SECOND - now % _SECOND
                os.utime(f"{self.root}/{path}", ns=(now, now))
        return paths
