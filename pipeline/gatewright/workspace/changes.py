"""Which lines of the work tree differ from a commit."""

import codecs
import os
import re
from collections.abc import Callable, Iterator

from gatewright.workspace import git

# Plumbing reads none of the user's `diff.*` taste. What it does read is set here.
_DIFF = (
    *("-c", "core.fsmonitor=false", "-c", "core.checkStat=default", "-c", "core.trustctime=true"),
    *("diff-index", "--patch", "--unified=0", "--relative", "--find-renames", "-l0", "--text"),
    *("--no-ext-diff", "--no-textconv", "--no-color", "--indent-heuristic", "--ignore-submodules"),
    *("--diff-filter=d", "--src-prefix=a/", "--dst-prefix=b/"),
)
_HUNK = re.compile(rb"@@ -\S+ \+(\d+)(?:,(\d+))? @@")


def changed_lines(
    root: git.Folder, merge_base: str, wanted: Callable[[str], bool] = bool
) -> dict[str, set[int]]:
    """The lines added or changed since the commit, by path from `root`. Raises Refusal.

    Uncommitted and untracked files count. A file that was only renamed, or only lost lines, has
    no entry. Nor has one whose path is not `wanted`, which saves reading large untracked data.
    """
    changed = _added(git.output(root, *_DIFF, merge_base, "--"))
    listing = git.output(root, "ls-files", "-z", "-v", "--cached", "--others", "--exclude-standard")
    for entry in git.paths(listing):
        tag, path = entry[0], entry[2:]
        # git takes a file marked assume-unchanged or skip-worktree on trust; we do not.
        if tag in "?hsS" and wanted(path) and os.path.isfile(file := os.path.join(root, path)):
            before = b"" if tag == "?" else _blob(root, f"{merge_base}:./{path}")
            changed[path] = _compare(before, file)
    return {path: lines for path, lines in sorted(changed.items()) if lines and wanted(path)}


def _blob(root: git.Folder, name: str) -> bytes:
    return git.call(root, "cat-file", "--filters", name).stdout


def _compare(before: bytes, file: str) -> set[int]:
    if os.path.islink(file) or not os.access(file, os.R_OK):
        return set()
    with open(file, "rb") as lines:
        if not before:
            return {number for number, _ in enumerate(lines, 1)}
        after = lines.read()
    from difflib import SequenceMatcher

    steps = SequenceMatcher(None, before.split(b"\n"), after.split(b"\n")).get_opcodes()
    return {n + 1 for tag, _, _, start, end in steps if tag != "equal" for n in range(start, end)}


def _added(patch: bytes) -> dict[str, set[int]]:
    changed: dict[str, set[int]] = {}
    numbers: set[int] = set()
    lines = iter(patch.split(b"\n"))
    for line in lines:
        if line.startswith(b"+++ "):
            numbers = changed.setdefault(_name(line[4:]), set())
        elif hunk := _HUNK.match(line):
            numbers.update(_hunk(lines, int(hunk[1]), int(hunk[2] or 1)))
    return changed


def _hunk(lines: Iterator[bytes], number: int, count: int) -> Iterator[int]:
    """Reads the hunk by its count: its text may look like a header, and GIT_DIFF_OPTS adds
    context whatever the command line says."""
    end = number + count
    while number < end:
        sign = next(lines)[:1]
        if sign == b"+":
            yield number
        number += sign not in (b"-", b"\\")


def _name(written: bytes) -> str:
    name = written.removesuffix(b"\t")
    if name.startswith(b'"'):
        name = codecs.escape_decode(name[1:-1])[0]
    return os.fsdecode(name[2:])
