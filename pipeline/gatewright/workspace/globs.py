"""Globs over a work tree. Patterns and results are relative to its root.

`*`, `?`, `[a-z]`, `{a,b}` and `**` work as in a shell, and match hidden files too. A folder that a
pattern matches means everything in it, and `!pattern` takes matches away.
"""

import os
import posixpath
import re
import stat
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from gatewright.model.task import STATE

# Says, from a folder's name and the names in it, whether wildcards stay out of it.
Skip = Callable[[str, Collection[str]], bool]

_WILD = re.compile(r"[*?\[{\\]")


class Trail(NamedTuple):
    """What an expansion met on its way."""

    links: set[str]
    places: list[str]  # while none of these changes, neither does the expansion
    empty: list[str]  # those of the places that are empty folders


def not_sources(name: str, inside: Collection[str]) -> bool:
    """Installed packages and tools' caches, which `**/*.py` never means."""
    marked = "CACHEDIR.TAG" in inside or "pyvenv.cfg" in inside or ".rustc_info.json" in inside
    return marked or name in (".git", STATE, "node_modules", "__pycache__")


def only_git(name: str, inside: Collection[str]) -> bool:
    return name == ".git"


def rooted(pattern: str, folder: str) -> str:
    """A path or glob written in a task whose `dir` is `folder`, as seen from the root."""
    if pattern.startswith("!"):
        return "!" + rooted(pattern[1:], folder)
    return posixpath.normpath(pattern.lstrip("/") if pattern[:1] == "/" else f"{folder}/{pattern}")


def escape(path: str) -> str:
    """The glob that matches exactly this path."""
    return re.sub(r"([*?\[\]{}\\]|^!)", r"\\\1", path)


def split(pattern: str) -> tuple[str, str]:
    """The literal folders at the start of a glob, and the rest. A plain path has no rest."""
    wild = _WILD.search(pattern)
    if not wild:
        return ("" if pattern == "." else pattern), ""
    cut = pattern.rfind("/", 0, wild.start())
    return pattern[: max(cut, 0)], pattern[cut + 1 :]


@cache
def _compile(rest: str, contents: bool = True) -> Callable[[str], object]:
    """Cached on the wild part alone, which a monorepo's packages have in common."""
    if rest in ("", "**", "**/*") or (rest == "*" and contents):
        return lambda path: True
    from wcmatch import glob

    patterns = [rest, f"{rest}/**"] if contents else [rest]
    expressions, _ = glob.translate(patterns, flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB)
    return re.compile("|".join(expressions)).match


def _worth_entering(
    rest: str, folders: bool, lead: str, unwanted: list[str]
) -> Callable[[str], object]:
    """Says whether a match may lie below a folder."""
    parts, deep = rest.split("/"), not rest or "**" in rest
    # From `**`, or a slash inside braces, depth no longer says which part a name must match.
    fixed = list(takewhile(lambda p: "**" not in p and p.count("{") == p.count("}"), parts))

    def worth(path: str) -> object:
        if any(_matches(p.removesuffix("/**"), lead + path) for p in unwanted):
            return False
        depth = path.count("/")
        if depth >= len(parts) - 1 and not deep:
            return not folders and _compile(rest)(path)
        return depth >= len(fixed) or _compile(fixed[depth])(path.rpartition("/")[2])

    return worth


def _matches(pattern: str, path: str) -> bool:
    prefix, rest = split(pattern)
    if path == prefix:
        return not rest
    if prefix and not path.startswith(prefix + "/"):
        return False
    return bool(_compile(rest)(path[len(prefix) + 1 :] if prefix else path))


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Says whether a path is matched, without looking at the disk."""
    wanted, unwanted = _by_sign(patterns)
    return lambda path: (
        any(_matches(p, path) for p in wanted) and not any(_matches(p, path) for p in unwanted)
    )


def among(paths: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The matches in a sorted list, found without reading all of it."""
    prefixes = {split(pattern)[0] for pattern in patterns if pattern[:1] != "!"}
    spans = ((bisect_left(paths, p), bisect_left(paths, p + "\U0010ffff")) for p in prefixes)
    return list(filter(matcher(patterns), {path for a, b in spans for path in paths[a:b]}))


def _by_sign(patterns: Iterable[str]) -> tuple[list[str], list[str]]:
    every = list(patterns)
    return [p for p in every if p[:1] != "!"], [p[1:] for p in every if p[:1] == "!"]


def expand(
    root: str,
    patterns: Iterable[str],
    skip: Skip = not_sources,
    folders: bool = False,
    trail: Trail | None = None,
) -> list[str]:
    """The matching files and links, sorted; or with `folders`, the matching folders."""
    trail = trail or Trail(set(), [], [])
    wanted, unwanted = _by_sign(patterns)
    found: set[str] = set()
    for pattern in wanted:
        prefix, rest = split(pattern)
        top = f"{root}/{prefix}"
        if not rest:
            trail.places.append(top)
            try:
                mode = os.lstat(top).st_mode
            except (OSError, ValueError):
                continue
            if stat.S_ISLNK(mode):
                trail.links.add(prefix)
            if folders or not stat.S_ISDIR(mode):
                found.update([prefix] if stat.S_ISDIR(mode) == folders else [])
                continue
        match, lead = _compile(rest, not folders), f"{prefix}/" if prefix else ""
        met, enter = trail._replace(links=set()), _worth_entering(rest, folders, lead, unwanted)
        found.update(lead + path for path in _walk(top, enter, skip, folders, met) if match(path))
        trail.links.update(lead + path for path in met.links)
    if unwanted:
        return sorted(path for path in found if not any(_matches(p, path) for p in unwanted))
    return sorted(found)


def _walk(
    top: str, enter: Callable[[str], object], skip: Skip, folders: bool, trail: Trail
) -> Iterator[str]:
    """Paths below `top` in the folders worth entering. Links are not followed."""
    stack = [("", "")]
    while stack:
        lead, name = stack.pop()
        if name and skip(name, ()):  # unlisted, or an observed gate would be keyed on what is in it
            continue
        trail.places.append(f"{top}/{lead}")
        try:
            entries = list(os.scandir(f"{top}/{lead}"))
        except (OSError, ValueError):
            continue
        if not entries:
            trail.empty.append(trail.places[-1])
        is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        if name and skip(name, is_folder):
            continue
        is_folder.pop(".git", None)  # a file in a worktree or submodule, and a folder in a clone
        trail.links.update([lead + entry.name for entry in entries if entry.is_symlink()])
        yield from (lead + child for child, kind in is_folder.items() if kind == folders)
        stack += [(f"{lead}{n}/", n) for n, kind in is_folder.items() if kind and enter(lead + n)]
