"""Checkouts that the measurement owns. The user's repository is only ever read."""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gatewright.kinds.context import Context
from gatewright.kinds.measure.caches import remove
from gatewright.model.canonical import digest
from gatewright.model.findings import Finding, Refusal
from gatewright.workspace import git


@contextmanager
def yard(context: Context) -> Iterator[Path]:
    """An empty folder for this task's checkouts.

    It is not under /tmp, which may be small or in memory. Its name is fixed, so that the next
    campaign clears whatever a killed one left.
    """
    context.cache.mkdir(parents=True, exist_ok=True)
    folder = context.cache.resolve() / digest([str(context.root), context.task.name])[:12]
    with open(folder.with_suffix(".lock"), "wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            message = "this measurement is already running"
            raise Refusal(Finding("measure/busy", message, hint="wait for it to end")) from None
        remove(folder)
        folder.mkdir()
        try:
            yield folder
        finally:
            remove(folder)


def make(root: Path, sha: str, folder: Path, work_tree: bool) -> Path:
    """Check `sha` out, or copy the work tree. Returns the copy's counterpart of `root`."""
    top = root / (git.ask(root, "rev-parse", "--show-cdup") or "")
    _clone(top.resolve(), sha, folder, work_tree)
    return folder / root.resolve().relative_to(top.resolve())


def _clone(source: Path, sha: str, folder: Path, work_tree: bool) -> None:
    # A clone that borrows objects is quick, and unlike `git worktree` it leaves no trace.
    git.output(source, "clone", "-q", "--shared", "--no-checkout", "--template=", ".", str(folder))
    if not git.commit(folder, sha):  # git shares nothing with a clone of a shallow repository
        git.output(folder, "fetch", "-q", "--update-shallow", "origin", sha)
    quiet = ("-c", f"core.hooksPath={os.devnull}")
    if work_tree:
        git.output(folder, *quiet, "update-ref", "--no-deref", "HEAD", sha)
        git.output(folder, *quiet, "read-tree", sha)
        listing = git.output(source, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = git.paths(listing)
        copy(source, folder, paths)
        nested = {p: git.commit(source / p) for p in paths if _is_repository(source / p)}
    else:
        git.output(folder, *quiet, "checkout", "-q", "--detach", sha)
        entries = (e.partition("\t") for e in git.paths(git.output(folder, "ls-files", "-sz")))
        nested = {path: about.split()[1] for about, _, path in entries if about[:6] == "160000"}
    for path, commit in nested.items():
        if commit and _is_repository(source / path):
            _clone(source / path, commit, folder / path, work_tree)


def _is_repository(path: Path) -> bool:
    return not path.is_symlink() and os.path.exists(path / ".git")


def copy(source: Path, folder: Path, paths: Iterable[str]) -> None:
    """Files and links. Nothing is written through a link, which might lead out of `folder`."""
    for path in paths:
        if not ((source / path).is_symlink() or (source / path).is_file()):
            continue
        for parent in reversed(Path(path).parents):
            if (folder / parent).is_symlink():
                (folder / parent).unlink()
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        remove(folder / path)
        shutil.copy(source / path, folder / path, follow_symlinks=False)
