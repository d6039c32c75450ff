"""The dependency graph of a Cargo workspace, a Python package or an npm workspace."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gatewright.kinds.context import Context, Settings
from gatewright.kinds.edges import Edge
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers import cargo, imports, npm, syntax
from gatewright.workspace import git, globs

# Marks a package that is not ours, since a module of ours may have the same name.
OUTSIDE = "package "

_SCRIPTS = "**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,astro}"
_TEST_FILE = re.compile(r"(^|/)(tests?|__tests__|e2e)/|\.(test|spec|bench|config|stories)\.\w+$")


class Project(NamedTuple):
    nodes: dict[str, Location]  # crates, packages or modules
    edges: list[Edge]
    dotted: bool = False  # `a` stands for `a.b` too


def read(settings: Settings, context: Context) -> Project:
    readers = {"cargo": _cargo, "python": _python, "npm": _npm}
    chosen = [key for key in readers if key in settings]
    if len(chosen) != 1:
        message = "this gate needs exactly one of `cargo`, `python` and `npm`"
        raise Refusal(Finding("layers/settings", message, context.where(*chosen[1:2])))
    project = readers[chosen[0]](context, context.path(settings[chosen[0]]))
    if not project.nodes:
        message = f"there is nothing to check in {settings[chosen[0]]}"
        raise Refusal(Finding("layers/no-members", message, context.where(chosen[0])))
    return project._replace(edges=[e for e in project.edges if settings["dev"] or not e.dev])


def _cargo(context: Context, folder: Path) -> Project:
    crates = cargo.members(folder, context.show)
    nodes = {c.name: Location(c.manifest.shown, c.manifest.line("package", "name")) for c in crates}
    names = {crate.folder.resolve(): crate.name for crate in crates}
    edges = []
    for crate in crates:
        source = names[crate.folder.resolve()]
        for dependency in crate.dependencies:
            dev, target = dependency.kind == "dev", OUTSIDE + dependency.name
            if dev and source not in nodes:
                continue
            if dependency.path:
                # A crate on this disk that is no member can still lead back to one.
                if dependency.path.resolve() not in names:
                    crates.append(cargo.crate(dependency.path, context.show))
                target = names.setdefault(dependency.path.resolve(), target)
            edges.append(Edge(source, target, Location(crate.manifest.shown, dependency.line), dev))
    return Project(nodes, edges)


def _python(context: Context, folder: Path) -> Project:
    files = {
        name.rpartition(".")[0].replace("/", "."): folder / name
        for name in globs.expand(str(folder), ["**/*.{py,pyi}"])[::-1]  # a module before its stub
    }
    known = {name.removesuffix(".__init__"): name for name in files} | {"": "__init__"}
    # A folder without `__init__.py`, or with only compiled modules, is a package all the same.
    for name in files:
        known |= {p: f"{p}.__init__" for p in prefixes(name)[1:] if p not in known}
    own = _own_names(context, folder, known)
    edges = []
    for name, path in sorted(files.items()):
        shown = context.show(path)
        for found in imports.python(context.read_bytes(path), shown):
            target = OUTSIDE + found.module.partition(".")[0]
            if (inside := _inside(name, found, own)) is not None:
                target = known[next(p for p in (*prefixes(inside), "") if p in known)]
            elif found.module[0] == ".":
                continue
            edges.append(Edge(name, target, Location(shown, found.line)))
    nodes = {name: Location(context.show(path)) for name, path in sorted(files.items())}
    implied = {e.target: e.location for e in edges if e.target.endswith("__init__") and e.location}
    return Project(implied | nodes, list(dict.fromkeys(edges)), dotted=True)


def prefixes(name: str) -> list[str]:
    """A dotted name, and then each package that holds it."""
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(len(parts), 0, -1)]


def _own_names(context: Context, folder: Path, known: dict[str, str]) -> dict[str, str]:
    """Each way that an absolute import can start if it means this folder, and what it means."""
    inside = folder.is_relative_to(context.root)
    parts = folder.parts[len(context.root.parts) - 1 :] if inside else ()
    # Any folder above might be a namespace package, unless the one above that is a package.
    names = {
        ".".join(parts[-length:]): ""
        for length in range(1, len(parts) + 1)
        if not (folder.parents[length - 1] / "__init__.py").exists()
    }
    if not (folder / "__init__.py").exists():  # perhaps a source root, such as src/
        names |= {name: name for name in known if name and "." not in name}
    return names


def _inside(importer: str, found: imports.Import, own: dict[str, str]) -> str | None:
    """The dotted name below the folder that an import asks for, if it is below the folder."""
    written = found.module.lstrip(".")
    name = ".".join(filter(None, [written, found.name]))
    if dots := len(found.module) - len(written):
        above = importer.split(".")
        return ".".join(filter(None, [*above[:-dots], name])) if dots <= len(above) else None
    start = next((prefix for prefix in prefixes(name) if prefix in own), None)
    return None if start is None else (own[start] + name[len(start) :]).lstrip(".")


def _npm(context: Context, folder: Path) -> Project:
    packages = npm.members(folder, context.show)
    nodes = {p.name: Location(context.show(p.folder / "package.json")) for p in packages}
    owners = {package.folder: package for package in packages}

    def target(name: str, path: Path | None = None) -> str:
        name = owners[path].name if path in owners else name
        return name if name in nodes else OUTSIDE + name

    edges = []
    for package in packages:
        for each in package.dependencies:
            where = Location(nodes[package.name].path, each.line)
            edges.append(Edge(package.name, target(each.name, each.path), where, each.dev))
    for package, name, where, dev in _imports(context, folder, owners):
        # Hoisting lets source import what its package.json never mentions, or has only for tests.
        declared = [each for each in package.dependencies if each.key == name]
        if name != package.name and not any(dev or not each.dev for each in declared):
            to = target(declared[0].name, declared[0].path) if declared else target(name)
            edges.append(Edge(package.name, to, where, dev))
    return Project(nodes, edges)


def _imports(
    context: Context, folder: Path, owners: dict[Path, npm.Member]
) -> Iterator[tuple[npm.Member, str, Location, bool]]:
    """Who imports which package, where, and whether only for tests."""

    def owner(path: Path) -> npm.Member | None:
        return next((owners[above] for above in (path, *path.parents) if above in owners), None)

    top = globs.escape(context.show(folder)) if folder != context.root else "."
    # Ignored folders are not even listed, or a run of the tests would outdate this gate.
    unwanted = [globs.rooted(f"!{globs.escape(p)}", top) for p in git.ignored_folders(folder)]
    files = globs.expand(str(context.root), [globs.rooted(_SCRIPTS, top), *unwanted])
    for shown in sorted(set(files) - git.ignored(context.root, files)):
        path = context.root / shown
        if not (package := owner(path)) or not path.is_file():
            continue
        dev = bool(_TEST_FILE.search(str(path.relative_to(package.folder))))
        source, language = context.read_bytes(path), syntax.language_of(shown)
        for found in imports.script(source, language) if language else imports.component(source):
            if found.module[0] == ".":
                other = owner(Path(os.path.normpath(path.parent / found.module)))
                name = other.name if other else package.name
            else:
                parts = found.module.removeprefix("node:").split("/")
                name = "/".join(parts[: 2 if found.module[0] == "@" else 1])
            yield package, name, Location(shown, found.line), dev
