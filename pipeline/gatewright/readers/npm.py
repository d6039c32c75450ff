"""The members of an npm, Yarn or pnpm workspace and what they depend on."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.text import read_text
from gatewright.readers import jsonfile
from gatewright.workspace import globs

_SECTIONS = ("dependencies", "peerDependencies", "optionalDependencies", "devDependencies")
_ALIAS = re.compile(r"(?:npm:|workspace:(?=.+@))((?:@[^/@]+/)?[^/@]+)")
_FOLDER = re.compile(r"(?:file:|link:|portal:|workspace:(?=\.)|(?=\.\.?/))(.+)")


class Dependency(NamedTuple):
    name: str  # the package's own name
    key: str  # the name that source code imports
    dev: bool
    path: Path | None  # its folder, if it is given by one
    line: int


class Member(NamedTuple):
    name: str
    folder: Path
    dependencies: tuple[Dependency, ...]


def members(folder: Path, show: Callable[[Path], str] = str) -> list[Member]:
    """The workspace's packages, without its root; or the one package there. Raises Refusal."""
    if (pnpm := folder / "pnpm-workspace.yaml").is_file():
        from gatewright.model.document import parse

        shown = show(pnpm)
        patterns = parse(read_text(pnpm, shown), shown).data
    else:
        shown = show(folder / "package.json")
        patterns = _read(folder, show)[1].get("workspaces")
    patterns = patterns.get("packages") if isinstance(patterns, dict) else patterns
    if patterns is None:
        return [_member(folder, show)]
    if not isinstance(patterns, list) or not all(isinstance(each, str) for each in patterns):
        raise _refusal(shown, "the workspace's packages must be a list of globs")
    manifests = [globs.rooted(f"{pattern}/package.json", ".") for pattern in patterns]
    return [_member((folder / path).parent, show) for path in globs.expand(str(folder), manifests)]


def _refusal(shown: str, message: str) -> Refusal:
    return Refusal(Finding("input/malformed", message, Location(shown)))


def _read(folder: Path, show: Callable[[Path], str]) -> tuple[str, dict[str, Any]]:
    shown = show(folder / "package.json")
    text = read_text(folder / "package.json", shown)
    data = jsonfile.parse(text, shown)
    if not isinstance(data, dict):
        raise _refusal(shown, "this file must hold an object")
    return text, data


def _member(folder: Path, show: Callable[[Path], str]) -> Member:
    text, data = _read(folder, show)
    dependencies = tuple(_dependencies(folder, text, data, show(folder / "package.json")))
    return Member(str(data.get("name") or folder.name), folder, dependencies)


def _dependencies(
    folder: Path, text: str, data: dict[str, Any], shown: str
) -> Iterator[Dependency]:
    for section in _SECTIONS:
        entries = data.get(section) or {}
        if not isinstance(entries, dict):
            raise _refusal(shown, f"`{section}` must be an object")
        # The least indented one: `wireit` and `publishConfig` reuse these names further in.
        headings = re.finditer(rf'([ \t]*)"{section}"\s*:\s*\{{', text)
        heading = min(headings, key=lambda match: len(match[1]), default=None)
        position = heading.end() if heading else 0
        line = text.count("\n", 0, position) + 1
        for key, version in entries.items():
            found = max(text.find(f'"{key}"', position), position)
            line, position = line + text.count("\n", position, found), found
            alias, local = _ALIAS.match(str(version)), _FOLDER.match(str(version))
            path = Path(os.path.abspath(folder / local[1])) if local else None
            yield Dependency(
                alias[1] if alias else key, key, section == "devDependencies", path, line
            )
