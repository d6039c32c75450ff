"""A copy of the work tree to change and run, so that the original is never written to.

It holds ignored files too, since tests need generated code and built extensions. Tools' caches
stay behind, and installed packages are linked.
"""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.task import STATE
from gatewright.workspace import git

# tox and nox install the project into their environments, so those must not be shared.
_LEFT_BEHIND = frozenset([".git", STATE, "__pycache__", ".tox", ".nox"])
_PACKAGE_STORES = (".pnpm", ".store", ".bun", ".deno", ".prisma")


def copy_tree(root: Path, copy: Path, leave: Callable[[str], bool] = lambda path: False) -> None:
    """Make `copy`. `leave` is asked about each path from the root. Raises Refusal."""
    copy.mkdir()
    _borrow_history(root, copy)
    folders = [""]
    while folders:
        lead = folders.pop()
        with _reading(lead), os.scandir(root / lead) as entries:
            for entry in entries:
                path = lead + entry.name
                if entry.name in _LEFT_BEHIND or leave(path) or copy.is_relative_to(entry.path):
                    continue
                with _reading(path):
                    folders += [f"{path}/"] if _copy_entry(entry, path, root, copy) else []


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        pass  # another task has just removed its own file
    except OSError as error:
        message = f"cannot copy this into scratch space: {error.strerror}"
        hint = f"if the tests do not need it, give the task `inputs: '!/{path.rstrip('/')}'`"
        raise Refusal(Finding("scratch/cannot-copy", message, Location(path), hint)) from None


def _copy_entry(entry: os.DirEntry[str], path: str, root: Path, copy: Path) -> bool:
    """Says whether it made a folder that is still to be filled."""
    parents, target = path.split("/")[:-1], copy / path
    in_modules = parents[-1:] == ["node_modules"]
    if entry.is_symlink():
        target.symlink_to(_retargeted(entry.path, root, copy))
    elif entry.is_file():
        # With a new mtime, so that no build tool takes old output for current.
        shutil.copy(entry.path, target)
    elif not entry.is_dir():
        return False
    elif (
        os.path.exists(f"{entry.path}/pyvenv.cfg")
        or (in_modules and entry.name in _PACKAGE_STORES)
        or ("node_modules" in parents and entry.name[0] not in ".@")
    ):
        target.symlink_to(entry.path)
    elif not os.path.exists(f"{entry.path}/CACHEDIR.TAG"):
        target.mkdir()
        # Other hidden folders in node_modules are caches, which the copy starts afresh.
        return not in_modules or entry.name[0] == "@" or entry.name == ".bin"
    return False


def _retargeted(link: str, root: Path, copy: Path) -> Path:
    """A link into the tree leads into the copy: a workspace's own packages are such links."""
    written = Path(os.readlink(link))
    target = Path(os.path.normpath(Path(link).parent / written))
    if not target.is_relative_to(root):
        return target
    return copy / target.relative_to(root) if written.is_absolute() else written


def _borrow_history(root: Path, copy: Path) -> None:
    """For builds and tests that ask git. The copy reads the original's objects, and has no remote
    through which to write to it."""
    if (root / ".git").exists():
        git.call(copy, "clone", "-q", "--shared", "--no-checkout", "--template=", str(root), ".")
        if (copy / ".git").exists():
            git.call(copy, "config", "--remove-section", "remote.origin")
            git.call(copy, "read-tree", "HEAD")


@contextmanager
def changed(copy: Path, contents: Mapping[str, bytes | None]) -> Iterator[None]:
    """The copy with these files rewritten (None: removed), for the length of the block."""
    before = {}
    for path in contents:
        file = (copy / path).resolve()
        if not file.is_relative_to(copy):
            message = "this file is reached through a link that leaves the repository's own files"
            hint = "take it out of the task's globs"
            raise Refusal(Finding("scratch/outside", message, Location(path), hint))
        before[path] = file.read_bytes() if file.exists() else None
    try:
        for path, data in contents.items():
            _put(copy / path, data)
        yield
    finally:
        for path, data in before.items():
            _put(copy / path, data)


def _put(file: Path, data: bytes | None) -> None:
    if data is None:
        file.unlink(missing_ok=True)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            file.chmod(file.stat().st_mode | 0o200)
        file.write_bytes(data)
    # Python trusts bytecode if its source has the same size and the same second of mtime.
    with suppress(FileNotFoundError):
        for compiled in (file.parent / "__pycache__").iterdir():
            if compiled.name.startswith(f"{file.stem}."):
                compiled.unlink()
