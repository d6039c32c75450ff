"""A cache's state, from what it holds. A key, a label or a marker file proves nothing."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from gatewright.kinds.context import listed
from gatewright.model.canonical import digest
from gatewright.workspace import globs

KINDS = ("compilation", "test_results")
UNKNOWN = {kind: {"state": "unknown"} for kind in KINDS}

# What tools and people leave in a cache folder that holds nothing to reuse.
_MARKERS = frozenset(
    ("CACHEDIR.TAG", ".rustc_info.json", ".rustdoc_fingerprint.json", "README", "README.md")
) | {".gitignore", ".gitkeep", ".keep", ".DS_Store", "trim.txt"}
_STRAY_BYTES = 4096


class Caches(NamedTuple):
    declared: Mapping[str, str | Sequence[str]]
    root: Path  # of the checkout
    dir: str
    env: Mapping[str, str]

    def places(self, kind: str) -> Iterator[tuple[str, Path]]:
        """What exists of a cache, each under a name that is the same on every machine."""
        for written in listed(self.declared.get(kind)):
            if written.startswith(("~/", "$")):
                spelled = "$HOME" + written[1:] if written[0] == "~" else written
                try:
                    yield written, self.root / self.dir / Template(spelled).substitute(self.env)
                except (KeyError, ValueError):
                    raise OSError(0, f"'{written}' names a variable that is not set") from None
                continue
            pattern = [globs.rooted(written, globs.escape(self.dir))]
            if not globs.split(pattern[0])[1]:
                yield pattern[0], self.root / pattern[0]
                continue
            for folders in (True, False):
                for name in globs.expand(str(self.root), pattern, globs.only_git, folders):
                    yield name, self.root / name

    def observe(self) -> dict[str, Any]:
        """Raises OSError if a part cannot be read: it might be the part that is populated."""
        return UNKNOWN | {kind: self._observe(kind) for kind in KINDS if self.declared.get(kind)}

    def _observe(self, kind: str) -> dict[str, Any]:
        places = dict(self.places(kind))
        sizes = dict(file for name, path in places.items() for file in _files(name, path))
        held = [n for n, size in sizes.items() if size and n.rpartition("/")[2] not in _MARKERS]
        # One small file in a folder is a stamp, not compiled output; but it may well be a result.
        stray = len(held) == 1 and held[0] not in places and sizes[held[0]] < _STRAY_BYTES
        populated = held and not (stray and kind == "compilation")
        return {
            "state": "populated" if populated else "empty",
            "files": len(sizes),
            "bytes": sum(sizes.values()),
            "sha256": digest(sorted(sizes.items())),
        }

    def reach(self, state: str) -> None:
        """Empty what `state` wants empty, as far as it lies inside the checkout."""
        for kind in {"cold": KINDS, "warm": ("test_results",)}.get(state, ()):
            for _, path in list(self.places(kind)):
                real = Path(os.path.realpath(path))
                if self.root in real.parents and ".git" not in real.relative_to(self.root).parts:
                    remove(real)


def _files(name: str, path: Path) -> Iterator[tuple[str, int]]:
    """Links are followed only at the top, where `target` may lead to the real folder."""
    if path.is_file():
        yield name, path.stat().st_size
    stack = [(name, str(path))] if path.is_dir() else []
    while stack:
        lead, folder = stack.pop()
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    stack.append((f"{lead}/{entry.name}", entry.path))
                else:
                    yield f"{lead}/{entry.name}", entry.stat(follow_symlinks=False).st_size


def remove(path: Path) -> None:
    """Delete a file or a tree, even one that a tool made read-only, as Go and Bazel do."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(stat.S_IRWXU)
    for folder, children, _ in os.walk(path):
        for child in (Path(folder, name) for name in children):
            if not child.is_symlink():
                child.chmod(stat.S_IRWXU)
    shutil.rmtree(path)


def contradiction(asked: str, seen: Mapping[str, Any]) -> str:
    """How the observed state differs from the one that was asked for, if it does."""
    wanted = {"cold": ("empty", "empty"), "warm": ("populated", "empty")}.get(asked, ())
    wrong = [
        f"the {kind.replace('_', ' ')} cache was {seen[kind]['state']}"
        for kind, state in zip(KINDS, wanted, strict=False)
        if seen[kind]["state"] not in (state, "unknown")
    ]
    return f"asked for {asked}, but {' and '.join(wrong)}" if wrong else ""


def label(cache: Mapping[str, Any]) -> str:
    """A name for each observed state, and no two states with the same name."""
    compiled = {"empty": "cold", "populated": "warm", "unknown": "compilation cache unknown"}
    results = {"empty": ", no test results", "populated": ", test results cached", "unknown": ""}
    return compiled[cache["compilation"]["state"]] + results[cache["test_results"]["state"]]
