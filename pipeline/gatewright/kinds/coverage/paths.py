"""Which file of the repository each path in a report means."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from gatewright.readers.coverage.counts import Report

_PROJECT_FILES = ("package.json", "pyproject.toml", "Cargo.toml")
_INSTALLED = re.compile(r"^/rustc/|/\.cargo/(registry|git)/|/\.rustup/|/node_modules/")
_SAMPLE = 200


def locator(root: Path, folder: str, path: Path, report: Report) -> Callable[[str], list[str]]:
    """Gives a written path's meanings, from the root: none if it lies outside the repository.

    `folder` is where the task ran and `path` is the report's own. Only Cobertura, whose paths
    may start from any of several folders, can give more than one meaning.
    """

    def spellings(written: str) -> list[str]:
        written = written.removeprefix("file://")
        joined = (posixpath.join(start, written) for start in report.folders or [""])
        return [posixpath.normpath(each.replace("\\", "/")) for each in joined]

    def exists(name: str) -> bool:
        return os.path.isfile(f"{root}/{name}")

    every = [each for written, _ in report.files for each in spellings(written)]
    relative = [each for each in every if not _is_absolute(each)][:_SAMPLE]
    # A workspace's packages each write paths from their own folder, whatever the task's `dir`.
    projects = [
        str(parent)
        for parent in path.relative_to(root).parents[:-1]
        if any(exists(f"{parent}/{name}") for name in _PROJECT_FILES)
    ]
    base, *others = dict.fromkeys([*projects, folder, "."])
    if others:
        base = max([base, *others], key=lambda b: sum(exists(f"{b}/{p}") for p in relative))
    checkout = _checkout(f"{root}/", [each for each in every if _is_absolute(each)], exists)

    def inside(spelling: str) -> str | None:
        if _is_absolute(spelling):
            return spelling[len(checkout) :] if spelling.startswith(checkout) else None
        name = posixpath.normpath(f"{base}/{spelling}")
        return None if name.startswith("../") else name

    def locate(written: str) -> list[str]:
        names = list(dict.fromkeys(filter(None, map(inside, spellings(written)))))
        return names if len(names) < 2 else list(filter(exists, names)) or names[:1]

    return locate


def _is_absolute(path: str) -> bool:
    return path[:1] == "/" or path[1:3] == ":/"


def _checkout(root: str, absolute: list[str], exists: Callable[[str], bool]) -> str:
    """Where the repository was when the report was made: a cache hit may come from any clone."""
    own = [path for path in absolute if not _INSTALLED.search(path)]
    if any(path.startswith(root) for path in own):
        return root
    votes = Counter(
        path[: slash.end()]
        for path in own[:: len(own) // _SAMPLE + 1]
        for slash in re.finditer("/", path)
        if exists(path[slash.end() :])
    )
    return max(votes, key=lambda prefix: (votes[prefix], -len(prefix)), default=root)
