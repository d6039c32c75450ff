"""The crates of a workspace, and what each knows of the others."""

import os
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TypeVar

from gatewright.readers.symbols.rust import packages, spelled
from gatewright.readers.symbols.rust.modules import Definition, Foreign, Module, Target
from gatewright.readers.symbols.rust.outline import MACROS, Decl
from gatewright.readers.symbols.rust.packages import Package
from gatewright.readers.symbols.sources import Sources

T = TypeVar("T")

_STANDARD = ("std", "core", "alloc")


class Workspace:
    """Every crate that has been asked for. `home` is the folder of the one being surveyed."""

    def __init__(self, sources: Sources, home: str | None) -> None:
        self.sources, self.home = sources, home
        self.packages: dict[str, Package] = {}
        self.crates: dict[str, Crate] = {}
        self.open: set[Hashable] = set()  # questions that are being answered
        self.cuts = 0  # how often one met itself, which makes the answers in between partial

    def answer(self, find: Callable[..., list[T]], *arguments: Hashable) -> list[T]:
        """`find(*arguments)`, or nothing if answering this very question has led back to it."""
        question = find, arguments
        if question in self.open:
            self.cuts += 1
            return []
        self.open.add(question)
        try:
            return find(*arguments)
        finally:
            self.open.remove(question)

    def package(self, folder: str) -> Package:
        if folder not in self.packages:
            self.packages[folder] = packages.package(self.sources, folder)
        return self.packages[folder]

    def crate(self, package: Package, root: str) -> "Crate":
        if root not in self.crates:
            self.crates[root] = Crate(self, package, root)
        return self.crates[root]

    def library(self, folder: str) -> "Crate | None":
        package = self.package(folder)
        return self.crate(package, package.lib_root) if package.lib_root else None


class Crate:
    def __init__(self, workspace: Workspace, package: Package, file: str) -> None:
        self.workspace, self.package = workspace, package
        self.root = Module(self, None, Decl("mod", "", 1), file, os.path.dirname(file))
        self.is_dependency = file == package.lib_root and workspace.home not in (
            None,
            package.folder,
        )

    def extern(self, name: str) -> Target | None:
        """Another crate, by the name that this one knows it under."""
        folder = self.package.folder if name == self.package.lib_name else None
        folder = self.package.dependencies.get(name, "" if name in _STANDARD else folder)
        if folder is None:
            return None
        library = self.workspace.library(folder) if folder else None
        return library.root if library else Foreign((name,))

    @cached_property
    def libraries(self) -> dict[str, Module]:
        """Its dependencies by their `[lib] name`, which may differ from the package's."""
        found = map(self.workspace.library, filter(None, self.package.dependencies.values()))
        return {crate.package.lib_name: crate.root for crate in found if crate}

    @cached_property
    def macros(self) -> dict[str, list[Definition]]:
        found: dict[str, list[Definition]] = {}
        for definition in (d for module in self.root.tree() for d in module.definitions):
            if definition.decl.kind == "rules" and spelled.shipped(definition.decl.attributes):
                found.setdefault(definition.decl.name, []).append(definition)
        return found

    def exported(self, name: str) -> list[Definition]:
        """`#[macro_export]` puts a macro at the root, wherever it is written."""
        found = self.macros.get(name, ())
        return [d for d in found if spelled.has(d.decl.attributes, "macro_export")]

    def prelude(self, name: str) -> list[Target]:
        """The macros that need no import: its own, and those of a `#[macro_use] extern crate`."""
        uses = (d.decl for d in self.root.definitions if d.decl.kind == "use")
        paths = [
            (*spelled.path(d.text), name) for d in uses if spelled.has(d.attributes, "macro_use")
        ]
        return [*self.exported(name), *(t for p in paths for t in self.root.resolve(p, MACROS))]
