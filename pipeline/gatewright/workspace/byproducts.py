"""What tools keep for themselves. None of it is an input, because a tool's answer is meant to be
the same without it."""

import os
import re
from collections.abc import Collection
from enum import Enum

from gatewright.model.task import STATE


class Area(Enum):
    PLAIN = "plain"
    CACHE = "cache"  # neither input nor product
    # Cargo's or Meson's build folder, outside caches: programs and reports for other tasks.
    ARTIFACTS = "artifacts"


# Caches that carry no CACHEDIR.TAG, by their name or by their parent's and their own.
_CACHES = frozenset(
    [STATE, "__pycache__", ".hypothesis", ".npm", "node-compile-cache"]
    + [".pytest_cache", ".mypy_cache", ".ruff_cache"]  # tagged only some time after they are made
    + [f"node_modules/{name}" for name in (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")]
)
_TEMPORARY_CACHES = ("pytest-of-", "tsx-", "jest_", "v8-compile-cache")
_CARGO_CACHES = frozenset(["deps", "build", "incremental", ".fingerprint", "tmp"])

_NOTE_NAMES = (".DS_Store", ".eslintcache", ".coverage", "CACHEDIR.TAG")
_NOTE_STARTS = (".coverage.", ".doit.db", ".global-cache", ".package-cache")
_NOTE_ENDS = (".tsbuildinfo", ".profraw", ".swp", ".swo")
REPORT_FOLDERS = frozenset(["coverage", "htmlcov", ".nyc_output"])


def temporary_folder() -> str:
    return os.path.realpath(os.environ.get("TMPDIR") or "/tmp")


def is_note(name: str) -> bool:
    """A file that a tool keeps beside the sources. It counts only for a task that opens it."""
    return name in _NOTE_NAMES or name.startswith(_NOTE_STARTS) or name.endswith(_NOTE_ENDS)


def is_coverage_data(path: str) -> bool:
    """A note that is meant for a later command."""
    return path.rpartition("/")[2].startswith(".coverage") or path.endswith(".profraw")


def notes_among(names: Collection[str]) -> set[str]:
    """One look at the names together rules out nearly every folder."""
    joined = "\0".join(["", *names])
    possible = "\0." in joined or "\0C" in joined or any(end in joined for end in _NOTE_ENDS)
    return set(filter(is_note, names)) if possible else set()


def is_cargo_note(name: str) -> bool:
    hashed = re.search(r"-[0-9a-f]{16}(\.|$)", name)  # as in `examples`, which is also a cache
    return bool(hashed) or name[0] == "." or name.endswith(".d") or name == "CACHEDIR.TAG"


def is_incidental(path: str) -> bool:
    """A product that nobody runs a task for, so that its absence alone re-runs nothing."""
    *folders, name = path.split("/")
    reports = any(f in REPORT_FOLDERS or f.endswith(".egg-info") for f in folders)
    return reports or is_note(name)


def enter(parent: Area, folder: str) -> Area:
    """The area of a folder, given that of the one above it."""
    above, _, name = folder.rpartition("/")
    above = above.rpartition("/")[2]
    if above == STATE and name == "out":
        return Area.PLAIN
    if name in _CACHES or f"{above}/{name}" in _CACHES:
        return Area.CACHE
    if name.startswith(_TEMPORARY_CACHES) and os.path.dirname(folder) == temporary_folder():
        return Area.CACHE
    tagged = os.access(f"{folder}/CACHEDIR.TAG", os.F_OK)
    # A virtualenv carries the tag too, and may lie inside a cache, but it is an input.
    if (tagged or parent is not Area.PLAIN) and os.access(f"{folder}/pyvenv.cfg", os.F_OK):
        return Area.PLAIN
    # cargo tags its folder only if it is the one to make it.
    beside_crate = name == "target" and (tagged or os.access(f"{folder}/../Cargo.toml", os.F_OK))
    by_meson = tagged and os.access(f"{folder}/meson-info", os.F_OK)
    if beside_crate or by_meson or os.access(f"{folder}/.rustc_info.json", os.F_OK):
        return Area.ARTIFACTS
    if tagged or (name == "node_modules" and _only_caches(folder)):
        return Area.CACHE
    return Area.CACHE if parent is Area.ARTIFACTS and name in _CARGO_CACHES else parent


def _only_caches(folder: str) -> bool:
    """prettier and vite make a node_modules in each package, just to hold their caches."""
    try:
        with os.scandir(folder) as entries:
            return all(f"node_modules/{entry.name}" in _CACHES for entry in entries)
    except OSError:
        return False


class Areas(dict[str, Area]):
    """The area of each real, absolute folder, looked up when first asked for."""

    def __init__(self, root: str) -> None:
        # A checkout may itself lie inside a cache, as a test's or a cluster worker's does.
        super().__init__({"": Area.PLAIN, "/": Area.PLAIN, root: Area.PLAIN})
        self.root = root

    def __missing__(self, folder: str) -> Area:
        if self.root.startswith(folder + "/"):
            return Area.PLAIN
        area = self[folder] = enter(self[folder.rpartition("/")[0]], folder)
        return area
