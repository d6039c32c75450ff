"""A worker's copy of a work tree. It lasts from run to run, with the ignored files that tasks left
in it, so that only edits travel and tools build incrementally."""

import fcntl
import itertools
import json
import os
import shutil
import stat
import subprocess
from collections.abc import Iterable
from contextlib import suppress

from gatewright.cache import outputs
from gatewright.cache.results import Output, Unusable
from gatewright.engine.cluster.depot import Depot
from gatewright.engine.cluster.messages import Blobs, History, Tree
from gatewright.engine.cluster.snapshot import GIT_FILES, refs, tips
from gatewright.model.task import STATE
from gatewright.workspace import files, git
from gatewright.workspace.places import cache_folder
from gatewright.workspace.stamps import look


def _claim(project: str) -> str:
    """The first copy that no other agent uses. Supervisors inherit the lock, so it is held until
    the last process of the last task is gone."""
    os.makedirs(f"{cache_folder()}/copies", 0o700, exist_ok=True)
    for number in itertools.count():
        os.makedirs(folder := f"{cache_folder()}/copies/{project}-{number}", exist_ok=True)
        lock = os.open(f"{folder}/lock", os.O_WRONLY | os.O_CREAT, 0o600)
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        os.close(lock)
    return folder


class Mirror:
    def __init__(self, project: str, tree: Tree) -> None:
        self.folder, self.tree = _claim(project), tree
        self.top, self.depot = f"{self.folder}/tree", Depot(self.folder)
        self.root = f"{self.top}/{tree.prefix}".rstrip("/")
        os.makedirs(self.top, exist_ok=True)
        self.stale = {p: wanted for p, wanted in tree.files.items() if self._now(p) != wanted}

    def _now(self, path: str) -> Output | None:
        with suppress(OSError):
            return self.depot.describe(f"{self.top}/{path}")
        return None

    def edits(self, paths: Iterable[str]) -> dict[str, Output | None]:
        """Those of the paths, from the project's root, that are no longer as they were sent."""
        lead, sent = self.tree.prefix, self.tree.files
        return {p: now for p in paths if (now := self._now(lead + p)) != sent.get(lead + p)}

    def wants(self) -> tuple[Blobs, frozenset[str]]:
        """The blobs that it lacks, and the git objects whose whole history it has."""
        history, folder = self.tree.history, f"{self.top}/.git"
        # If the last update broke off, or history was cut elsewhere, what git has proves nothing.
        sound = history and _read(f"{self.folder}/sound") == _depth(history)
        if not sound:
            shutil.rmtree(folder, ignore_errors=True)
        return self.depot.lacks(self.top, self.stale), tips(refs(self.top) if sound else {})

    def update(self, pack: Output | None) -> None:
        """Raises OSError, Refusal or Unusable."""
        drafts = {path: f"{self.depot.received}/draft{n}" for n, path in enumerate(self.stale)}
        for path, draft in drafts.items():
            try:
                outputs.stage(self.depot, self.stale[path], draft)  # type: ignore[arg-type]
            except Unusable:
                raise OSError(f"{path} changed after the run began") from None
        self._remove(json.loads(_read(f"{self.folder}/listed") or b"[]"))
        files.write(f"{self.folder}/listed", json.dumps(list(self.tree.files)).encode())
        for path, draft in drafts.items():
            self._make_way(path)
            outputs.place(draft, f"{self.top}/{path}")
        os.makedirs(f"{self.root}/{STATE}/tmp", exist_ok=True)
        files.write(f"{self.root}/{STATE}/.gitignore", b"*\n")
        if history := self.tree.history:
            self._update_git(history, pack)
            # Earlier tasks' leavings, which the caller does not have.
            others = "ls-files", "-z", "--others", "--exclude-standard"
            self._remove(git.paths(git.output(self.top, *others)))

    def _remove(self, paths: Iterable[str]) -> None:
        for path in set(paths).difference(self.tree.files):
            full = f"{self.top}/{path.rstrip('/')}"
            if os.path.realpath(os.path.dirname(full)) == os.path.dirname(full):
                with suppress(OSError):
                    os.rmdir(full) if stat.S_ISDIR(look(full).st_mode) else os.unlink(full)
                    os.removedirs(os.path.dirname(full))

    def _make_way(self, path: str) -> None:
        """A file may have become a folder, or a folder a file."""
        parts = path.split("/")
        for end in range(1, len(parts) + 1):
            mode = look(above := "/".join([self.top, *parts[:end]])).st_mode
            if mode and stat.S_ISDIR(mode) == (end == len(parts)):
                shutil.rmtree(above) if stat.S_ISDIR(mode) else os.unlink(above)

    def _update_git(self, history: History, pack: Output | None) -> None:
        top = self.top
        files.write(f"{self.folder}/sound", b"")
        if not os.path.isdir(f"{top}/.git"):
            git.output(top, "init", "-q", "--template=", f"--object-format={history.object_format}")
        for name in GIT_FILES:
            if name not in history.files:
                with suppress(FileNotFoundError):
                    os.unlink(f"{top}/.git/{name}")
            elif _read(f"{top}/.git/{name}") != history.files[name]:
                files.write(f"{top}/.git/{name}", history.files[name])
        if pack:
            with self.depot.open_blob(pack.blob, pack.size) as file:
                command, env = ["git", "-C", top, "index-pack", "--stdin"], git.environment()
                subprocess.run(command, stdin=file, capture_output=True, env=env, check=True)
        self._update_refs(history.refs)
        if git.output(top, "ls-files", "--stage", "-z") != history.staged:
            with suppress(FileNotFoundError):
                os.unlink(f"{top}/.git/index")
            git.output(top, "update-index", "-z", "--index-info", stdin=history.staged)
            git.call(top, "update-index", "-q", "--refresh")
        if pack:
            git.call(top, "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")
        files.write(f"{self.folder}/sound", _depth(history))

    def _update_refs(self, wanted: dict[str, str]) -> None:
        had = refs(self.top)
        changed = {name: value for name, value in wanted.items() if had.get(name) != value}
        deletions = [f"delete {name}\n" for name in had.keys() - wanted.keys()]
        updates = [f"update {n} {value}\n" for n, value in changed.items() if "/" not in value]
        # Apart, because the branch a/b may take the place of the branch a.
        for lines in filter(None, [deletions, updates]):
            script = os.fsencode("".join(lines))
            git.output(self.top, "update-ref", "--no-deref", "--stdin", stdin=script)
        for name in (name for name, value in changed.items() if "/" in value):
            git.output(self.top, "symbolic-ref", name, changed[name])


def _depth(history: History) -> bytes:
    return history.object_format.encode() + history.files.get("shallow", b"")


def _read(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""
