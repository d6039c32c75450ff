"""One work tree, and the disposable state that it keeps between runs in .gatewright/state."""

import marshal
import os
import sys
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from gatewright import __version__
from gatewright.manifest.load import Manifest
from gatewright.model.task import STATE
from gatewright.workspace import byproducts, files, git, globs
from gatewright.workspace.digests import Files
from gatewright.workspace.places import Places

_LAYOUT = 2  # of the state; a file with another is disregarded


class Checkout:
    def __init__(self, root: str, manifest: Manifest) -> None:
        self.places = Places(root)
        self.root, self.manifest, self.tasks = self.places.root, manifest, manifest.tasks
        self._owner = [
            _LAYOUT,
            __version__,
            sys.version,
            self.root,
            self.places.home,
            manifest.readme,
        ]
        self._state = self._load()
        self._saved = marshal.dumps(self._state["tasks"], 2)
        by_task: dict[str, dict[str, Any]] = self._state["tasks"]
        # Each by task: its last result's digest, or else why it left none; its wall time; the
        # states of its outputs and undeclared products; ignored files that changed as it ran.
        self.last: dict[str, tuple[str, str]] = by_task.setdefault("last", {})
        self.seconds: dict[str, float] = by_task.setdefault("seconds", {})
        self.made: dict[str, dict[str, str]] = by_task.setdefault("made", {})
        self.products: dict[str, dict[str, str]] = by_task.setdefault("products", {})
        self.suspects: dict[str, list[str]] = by_task.setdefault("suspects", {})

        self.files = Files(self.places, self._state["groups"], self._state["known"])
        self.times: dict[str, int] = by_task.setdefault("times", {})
        self.files.mtimes.last_ran = self.times.get("last ran", 0)
        self.files.hidden = self._hidden
        self._candidates: dict[str, set[str]] = {}
        self._ignored: dict[str, bool] = {}
        self._nested: dict[str, set[str]] = {}
        self.files.may_hide = self._candidates
        for task in self.tasks.values():
            self._may_hide(globs.split(glob)[0] for glob in task.outputs if glob[0] != "!")
        for folder in {task.dir for task in self.tasks.values()}:
            names = self._candidates.setdefault("." if folder == "." else f"./{folder}", set())
            names.update(byproducts.REPORT_FOLDERS)
        for products in self.products.values():
            self._may_hide(products)
        if manifest.readme:
            from gatewright.report.readme import without_block

            folder, _, name = f"./{manifest.readme}".rpartition("/")
            self.files.filters[folder, name] = lambda data: self.places.portable(
                without_block(data)
            )

    def _load(self) -> dict[str, Any]:
        with suppress(OSError), open(f"{self.root}/{STATE}/state", "rb", buffering=0) as file:
            data = memoryview(file.read())
            if zlib.crc32(data[4:], zlib.crc32(repr(self._owner).encode())) == int.from_bytes(
                data[:4]
            ):
                return dict(marshal.loads(data[4:]))
        return {"tasks": {}, "groups": {}, "known": {}}

    def save(self) -> None:
        """May raise OSError."""
        self.files.mtimes.freshen()
        if not self.files.learned and marshal.dumps(self._state["tasks"], 2) == self._saved:
            return
        self.files.pack()
        groups = self.files.groups
        # Specs of past commits pile up. Dropping them costs one slower run.
        if len(groups) > 2000 + 8 * len(self.files.known):
            groups.clear()
        data = marshal.dumps(self._state)
        check = zlib.crc32(data, zlib.crc32(repr(self._owner).encode())).to_bytes(4)
        files.write(f"{self.root}/{STATE}/state", check + data)

    @cached_property
    def tracked(self) -> set[str]:
        return git.tracked(self.root)

    def keeps(self, path: str) -> bool:
        """Whether git tracks a path: here, or in a clone or worktree on the way to it."""
        folder = path
        while folder := folder.rpartition("/")[0]:
            if folder not in self._nested:
                top = f"{self.root}/{folder}"
                self._nested[folder] = git.tracked(top) if os.path.lexists(f"{top}/.git") else set()
            if path[len(folder) + 1 :] in self._nested[folder]:
                return True
        return path in self.tracked

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those that git ignores. End a folder's path with a slash."""
        paths = list(paths)
        if new := [path for path in paths if path not in self._ignored]:
            found = git.ignored(self.root, new)
            self._ignored |= {path: path in found for path in new}
        return {path for path in paths if self._ignored[path]}

    def learn_products(self, task: str, products: dict[str, str]) -> None:
        if products or task in self.products:
            self.products[task] = products
            self._may_hide(products)

    def _may_hide(self, paths: Iterable[str]) -> None:
        for path in paths:
            folder, _, name = f"./{path}".rpartition("/")
            while folder and name not in self._candidates.setdefault(folder, set()):
                self._candidates[folder].add(name)
                folder, _, name = folder.rpartition("/")

    def _hidden(self, folder: str) -> set[str]:
        """Tasks' ignored products in a folder. Whoever lists an ignored folder wants all of it."""
        lead = f"{folder}/"[2:]
        names = {
            lead + name + "/" * os.path.isdir(f"{self.root}/{lead}{name}"): name
            for name in self._candidates[folder] - {"", STATE}
        }
        ignored = self.ignored([*names, lead] if lead else names)
        return set() if lead in ignored else {names[path] for path in ignored}
