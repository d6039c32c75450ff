"""Each file has a companion, and the index of its group links to that."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath
from string import Template

from gatewright.kinds.context import Context, Settings
from gatewright.model.checks import Check, Passed
from gatewright.model.findings import Finding, Location
from gatewright.readers import mentions
from gatewright.workspace import globs


def check(settings: Settings, context: Context, files: list[str]) -> Iterator[Check]:
    companions = {name: _companion(settings, name) for name in files}
    # The globs may match the companions too.
    files = sorted(companions.keys() - {each for name, each in companions.items() if each != name})
    groups: dict[str, dict[str, str]] = {}
    for name in files:
        path = context.root / companions[name]
        if not path.is_file() or not context.read_bytes(path).strip():
            state = "empty" if path.is_file() else "missing"
            message = f"its companion {companions[name]} is {state}"
            yield Finding("catalog/no-companion", message, Location(name), "write it")
        elif "index" not in settings:
            yield Passed()
        elif index := _index(settings, context, companions[name]):
            groups.setdefault(index, {})[companions[name]] = name
        else:
            message = f"no folder above this has the index {settings['index']}"
            yield Finding("catalog/no-index", message, Location(companions[name]), "write it")
    in_use = {*companions.values(), *groups}
    for index, members in groups.items():
        yield from _links(settings, context, index, members, in_use)


def _companion(settings: Settings, name: str) -> str:
    path = PurePosixPath(name)
    written = Template(settings["companion"]).safe_substitute(NAME=path.name, STEM=path.stem)
    return globs.rooted(written, str(path.parent))


def _index(settings: Settings, context: Context, companion: str) -> str | None:
    if "/" in settings["index"]:
        return context.show(context.path(settings["index"]))
    above = (str(folder / settings["index"]) for folder in PurePosixPath(companion).parents)
    return next((p for p in above if p != companion and (context.root / p).is_file()), None)


def _links(
    settings: Settings, context: Context, index: str, members: dict[str, str], in_use: set[str]
) -> Iterator[Check]:
    folder = posixpath.dirname(index) or "."
    rows = mentions.rows(context.read_text(context.root / index), index)
    links = (each for row in rows for cell in row.cells for each in cell if each.form == "link")
    targets = {}
    for link in links:
        target = globs.rooted(link.text, folder)
        readme = f"{target}/README.md"  # what a link to a folder shows
        targets[readme if os.path.isfile(f"{context.root}/{readme}") else target] = link
    for companion in members:
        if companion in targets:
            yield Passed()
            continue
        message = f"this does not link to {companion}"
        hint = f"add a link to {posixpath.relpath(f'/{companion}', f'/{folder}')}"
        yield Finding("catalog/unlinked", message, Location(index), hint)
    for target in (target for target in targets if target not in in_use):
        where = Location(index, targets[target].line)
        if not target.startswith("../") and not os.path.exists(f"{context.root}/{target}"):
            yield Finding("catalog/stale", f"{target} does not exist", where, "mend the link")
        elif _is_orphan(settings, context, PurePosixPath(target), members):
            message = f"{target} is the companion of no file"
            yield Finding("catalog/stale", message, where, "remove it and this link")


def _is_orphan(
    settings: Settings, context: Context, target: PurePosixPath, members: dict[str, str]
) -> bool:
    """Whether it stands where the group's companions do, for a file that `files` would match."""
    companion, model = map(PurePosixPath, next(iter(members.items())))
    if target.parent.parent != companion.parent.parent:
        return False
    names = (model.name, target.stem, target.stem + model.suffix)
    wanted = context.matcher(settings["files"])
    files = (str(target.parent / name) for name in names)
    return any(wanted(name) and _companion(settings, name) == str(target) for name in files)
