"""Python modules by their dotted names, and what each exports."""

import builtins
import os
import re
from collections.abc import Iterator

from gatewright.readers.symbols.model import Gap
from gatewright.readers.symbols.objects import (
    Foreign,
    Function,
    Instance,
    Node,
    Scope,
    Value,
    World,
    enclosing,
    first,
)
from gatewright.readers.symbols.python.outline import Outline, outline
from gatewright.readers.symbols.sources import Sources, folders_above

_FORMS = ("/__init__.py", "/__init__.pyi", ".py", ".pyi")
_NOT_API = ("tests", "test", "conftest")
# Types that an object of ours may well have, though they are defined elsewhere.
_ABSTRACT = ("typing", "collections.abc", "abc", "typing_extensions", "contextlib")
_DATA = re.compile(r"dict|list|set|frozenset|tuple|str|bytes|int|float|bool|open")


def import_root(library: str, top: str) -> str:
    """The folder that has to be on `sys.path` for the library to have its name."""
    root = os.path.dirname(library)
    while any(os.path.isfile(root + form) for form in _FORMS[:2]) and root != top:
        root = os.path.dirname(root)
    # A namespace package has no `__init__.py` to go by.
    before, src, namespace = root.removeprefix(top).rpartition("/src/")
    return f"{top}{before}/src" if src and namespace.replace("/", "").isidentifier() else root


class Modules(World):
    open_classes = True

    def __init__(self, sources: Sources, library: str | None) -> None:
        super().__init__(sources)
        self.root_folder = import_root(library, sources.root) if library else sources.root
        top = library and library.removeprefix(f"{self.root_folder}/").partition("/")[0]
        self.package = f"{self.root_folder}/{os.path.splitext(top)[0]}" if top else ""
        self.outlines: dict[Node, Outline] = {}
        self.gaps: list[Gap] = []
        self._files: dict[str, Node] = {}
        self._stems: dict[str, Node | None] = {}
        self._searching: set[tuple[Node, str]] = set()
        self._listing: set[Node] = set()
        self._origins: dict[Node, dict[str, Node]] = {}  # of each name that `import *` brings
        self._names: dict[Node, list[str]] = {}

    def is_ours(self, path: str) -> bool:
        """Whether a file is the library's own code, as opposed to tests in or beside it."""
        stem = os.path.splitext(path)[0]
        parts = stem.removeprefix(self.package).split("/")
        return bool(self.package) and not parts[0] and not any(map(is_test_name, parts))

    def file(self, path: str) -> Node:
        if path not in self._files:
            found = self.sources.parsed(path, outline, not self.is_ours(path), raw=True)
            self._files[path] = node = Node(found.scope, path, None)
            self.outlines[node] = found
        return self._files[path]

    def at(self, stem: str) -> Node | None:
        """The module or package at a path that lacks its suffix."""
        if stem not in self._stems:
            path = next((stem + form for form in _FORMS if os.path.isfile(stem + form)), None)
            self._stems[stem] = self.file(path) if path else None
            if not path and os.path.isdir(stem):
                self._stems[stem] = node = Node(Scope("module", 0, {}), stem + _FORMS[0], None)
                self.outlines[node] = Outline(node.scope)
        return self._stems[stem]

    def load(self, specifier: str, importer: str) -> Value:
        name = specifier.lstrip(".")
        tail = "".join(f"/{part}" for part in name.split(".") if part)
        if level := len(specifier) - len(name):
            return self.at(importer.rsplit("/", level)[0] + tail)
        top = name.partition(".")[0]
        if f"{self.root_folder}/{top}" == self.package:
            return self.at(self.root_folder + tail)
        roots = [self.root_folder]
        if not self.is_ours(importer):  # a test may import what lies beside or above it
            roots += folders_above(importer, self.sources.root)
        for root in roots:
            if any(os.path.isfile(root + tail + form) for form in _FORMS):
                return self.at(root + tail)
        return Foreign(name)

    def free(self, name: str, scope: Node) -> Value:
        if name.startswith("$"):
            return self.fixture_value(name[1:], scope)
        found = first(self.starred([*enclosing(scope)][-1], name))
        return found or (Foreign(name) if hasattr(builtins, name) else None)

    def fixture_value(self, name: str, scope: Node) -> Value:
        raise NotImplementedError

    def is_concrete(self, name: str) -> bool:
        abstract = name.rpartition(".")[0] in _ABSTRACT
        return bool(_DATA.fullmatch(name)) or (super().is_concrete(name) and not abstract)

    def own(self, scope: Node, name: str) -> list[Value]:
        found = super().own(scope, name)
        # In a class, an object with `__get__` is a property by other means.
        for index, value in enumerate(found if scope.kind == "class" else ()):
            if isinstance(value, Instance) and self.definer(value.type, "__get__"):
                line = scope.scope.names[name][index].line
                found[index] = Node(Function(line, is_property=True), scope.file, scope)
        return found

    def exported(self, module: Node, name: str) -> list[Value]:
        if (module, name) in self._searching:
            return [self.submodule(module, name)]
        self._searching.add((module, name))
        found = self.own(module, name) or self.starred(module, name)
        if not any(found) and (child := self.submodule(module, name)):
            found = [child]
        # What native code or a module's `__getattr__` provides, the stub beside it declares.
        if not any(found) and (stub := self.stub(module)):
            found = self.exported(stub, name) or found
        self._searching.remove((module, name))
        return found

    def stub(self, module: Node) -> Node | None:
        return self.file(f"{module.file}i") if os.path.isfile(f"{module.file}i") else None

    def submodule(self, module: Node, name: str) -> Node | None:
        return self.at(f"{os.path.dirname(module.file)}/{name}") if is_package(module) else None

    def starred(self, module: Node, name: str) -> list[Value]:
        origins = self._origins.get(module)
        if origins is None:
            sources = (source for source in self.stars(module) if isinstance(source, Node))
            origins = {n: source for source in sources for n in self.names(source, star=True)}
            if not self._listing:  # otherwise a cycle may have been cut
                self._origins[module] = origins
        return self.exported(origins[name], name) if name in origins else []

    def stars(self, module: Node) -> list[Value]:
        return [self.value(term, module) for term in module.scope.bases]

    def names(self, module: Node, star: bool = False) -> list[str]:
        """A module's public names; with `star`, all that `import *` would bring."""
        if module in self._listing:
            return []
        if star and module in self._names:
            return self._names[module]
        self._listing.add(module)
        found, declared = self.outlines[module], self.outlines[module].all
        names = list(declared.names) if declared else []
        others = [self.value(term, module) for term in declared.others] if declared else []
        names += [n for other in others if isinstance(other, Node) for n in self.names(other, True)]
        if declared and not declared.complete:
            what = "an `__all__` that is computed, so every public name there is listed"
            self.gaps.append(Gap(what, self.sources.at(module.file, declared.line)))
        if not declared or not declared.complete or not all(isinstance(o, Node) for o in others):
            names += [n for n in self.implicit(module, found, star) if not n.startswith("_")]
        self._listing.remove(module)
        if star:
            self._names[module] = names
        return list(dict.fromkeys(names))

    def implicit(self, module: Node, found: Outline, star: bool) -> Iterator[str]:
        lazy = "__getattr__" in module.scope.names
        for name in module.scope.names:
            if "@" in name or (name in module.scope.hidden and not lazy and module.file[-1] != "i"):
                continue
            if star or name not in found.imported:
                yield name
            elif name in found.offered or module.file.endswith(_FORMS[0]):
                values = self.own(module, name)
                yield from [name] * (not any(isinstance(value, Foreign) for value in values))
        opaque = lazy
        for term, source in zip(module.scope.bases, self.stars(module), strict=True):
            if isinstance(source, Node):
                yield from (n for n in self.names(source, bool(star or self.outlines[source].all)))
            else:
                opaque = True
                if not self.stub(module):
                    what = f"`import *` from {term[0][1:]}, which has no source or stub here"
                    self.gaps.append(Gap(what, self.sources.at(module.file)))
        if opaque and (stub := self.stub(module)):
            yield from self.names(stub)


def is_package(module: Node) -> bool:
    return module.file.endswith(_FORMS[:2])


def is_test_name(name: str) -> bool:
    return name in _NOT_API or name.startswith("test_") or name.endswith("_test")
