"""The mutants of a task: one for each guard in its files, and one for each patch."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gatewright.kinds.context import Context
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers import guards, syntax
from gatewright.workspace import changes, git

MAX_SOURCE = 4 << 20

_KILLED_BY = re.compile(rb"^Killed-by:[ \t]*(\S.*?)\s*$", re.IGNORECASE | re.MULTILINE)
_DIFF_STARTS = re.compile(rb"^(diff |--- )", re.MULTILINE)


@dataclass(frozen=True)
class Mutant:
    id: str
    location: Location
    paths: tuple[str, ...]  # the files that it changes
    source: bytes  # the file that holds the guard, or else the patch
    guard: guards.Guard | None = None
    killed_by: str = ""  # what the tests must say when they fail

    @property
    def change(self) -> str:
        if not self.guard:
            return f"{self.id} applied"
        scope, _, rest = self.guard.name.partition("::")
        subject = rest.rpartition(" -> ")[0]
        return f"`{subject}` always {'true' if self.guard.edit.answer else 'false'} in {scope}"

    def diff(self) -> str:
        if not self.guard:
            return "\n".join(self.source.decode(errors="replace").splitlines()[:40])
        source, edit = self.source, self.guard.edit
        start = max(source.rfind(b"\n", 0, edit.start) + 1, edit.start - 200)
        rest, *following = source[edit.end : edit.end + 400].split(b"\n")
        old = source[start : edit.end] + rest
        new = source[start : edit.start] + edit.text + rest
        lines = [b"-" + line for line in old.splitlines()]
        lines += [b"+" + line for line in new.splitlines()]
        lines += [b" " + line.rstrip() for line in following[:1] if line.strip()]
        return b"\n".join(lines).decode(errors="replace")


def discover(context: Context, only_changed: bool = False) -> Iterator[Mutant]:
    changed = changes.changed_lines(context.root, context.merge_base()) if only_changed else None
    for file in _files(context, "files"):
        path = context.show(file)
        if not file.is_symlink() and (changed is None or path in changed):
            source = context.read_bytes(file, MAX_SOURCE)
            for guard in guards.find(source, path, context.task.settings["errors"]):
                if changed is None or not changed[path].isdisjoint(guard.lines):
                    where = Location(path, guard.line)
                    yield Mutant(f"{path}::{guard.name}", where, (path,), source, guard)
    for file in _files(context, "patches"):
        mutant = _patch(context, file)
        if changed is None or not changed.keys().isdisjoint([mutant.id, *mutant.paths]):
            yield mutant


def _files(context: Context, key: str) -> list[Path]:
    written = context.task.settings.get(key)
    found = context.files(written) if written else []
    usable = found if key == "patches" else [f for f in found if syntax.language_of(f.name)]
    if not usable and (written or (key == "files" and not context.task.settings.get("patches"))):
        what = "patch" if key == "patches" else "Python, Rust, TypeScript or JavaScript file"
        message = f"`{key}` names no {what}"
        raise Refusal(Finding("mutation/no-files", message, context.where(key), "mend the globs"))
    return usable


def _patch(context: Context, file: Path) -> Mutant:
    path = context.show(file)
    # The bytes are kept, since the files that it changes need not be UTF-8.
    patch = context.read_bytes(file, MAX_SOURCE).removeprefix(b"\xef\xbb\xbf")
    patch = patch.replace(b"\r\n", b"\n").removesuffix(b"\n") + b"\n"
    touched: dict[str, None] = {}
    for direction in ([], ["--reverse"]):  # a rename has a name at each end
        listing = git.call("/", "apply", "--numstat", "-z", *direction, stdin=patch)
        if listing.returncode:
            said = os.fsdecode(listing.stderr).strip().removeprefix("error: ")
            hint = "write it with `git diff`"
            raise Refusal(Finding("mutation/broken-patch", said, Location(path), hint))
        touched |= {entry.split("\t", 2)[2]: None for entry in git.paths(listing.stdout)}
    named = _KILLED_BY.search(_DIFF_STARTS.split(patch, maxsplit=1)[0])
    killed_by = named[1].decode(errors="replace") if named else ""
    return Mutant(path, Location(path), tuple(touched), patch, killed_by=killed_by)
