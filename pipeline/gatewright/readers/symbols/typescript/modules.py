"""TypeScript modules by their specifiers, and what each exports."""

import os
import re
from collections.abc import Iterator

from gatewright.readers.symbols.objects import Foreign, Instance, Node, Value, World, first
from gatewright.readers.symbols.sources import Sources, nearest
from gatewright.readers.symbols.typescript.expressions import TYPE
from gatewright.readers.symbols.typescript.outline import Outline, outline
from gatewright.readers.symbols.typescript.packages import Package, is_test_file, module_at
from gatewright.readers.symbols.typescript.statements import EXPORT, ONLY_TYPE, WHOLE
from gatewright.readers.syntax import language_of

_GLOBALS = re.compile(
    r"(?:Weak)?(?:Map|Set)|\w*Array|Date|RegExp|\w*Error|URL\w*|Headers|Request|Response|Buffer"
    r"|Symbol|Promise|Object|JSON|Math|Number|String|Reflect|console|process"
)


class Modules(World):
    export_prefix = EXPORT

    def __init__(self, sources: Sources) -> None:
        super().__init__(sources)
        self.outlines: dict[Node, Outline] = {}
        self.library: Package | None = None
        self.missing: dict[str, str] = {}  # relative imports that lead nowhere, and their importers
        self._files: dict[str, Node] = {}
        self._packages: dict[str, Package] = {}
        self._providers: dict[Node, list[Value]] = {}
        self._offering: dict[Node, dict[str, list[Value]]] = {}  # the providers of each name
        self._merged: dict[Node, dict[Node, list[Node]]] = {}
        self._loaded: dict[tuple[str, str], Value] = {}

    def file(self, path: str) -> Node:
        if path not in self._files:
            tests = is_test_file(f"/{self.sources.show(path)}")
            found = self.sources.parsed(path, outline, language_of(path), tests)
            self._files[path] = node = Node(found.scope, path, None)
            self.outlines[node] = found
        return self._files[path]

    def package(self, folder: str) -> Package:
        if folder not in self._packages:
            self._packages[folder] = Package(self.sources, folder)
        return self._packages[folder]

    def package_of(self, path: str) -> Package:
        found = nearest(path, self.sources.root, "package.json")
        return self.package(os.path.dirname(found[0]) if found else self.sources.root)

    def load(self, specifier: str, importer: str) -> Value:
        key = specifier, os.path.dirname(importer)
        if key not in self._loaded:
            path = self.find(specifier, importer)
            relative = specifier.startswith(".")
            self._loaded[key] = (
                self.file(path) if path else None if relative else Foreign(specifier)
            )
            if relative and not path and not re.search(r"\.(?![cm]?[jt]sx?$)\w+$", specifier):
                self.missing[specifier] = importer
        return self._loaded[key]

    def find(self, specifier: str, importer: str) -> str | None:
        own = self.package_of(importer)
        if specifier.startswith("."):
            path = os.path.normpath(f"{os.path.dirname(importer)}/{specifier}")
            if path == own.folder and is_test_file(f"/{self.sources.show(importer)}"):
                return own.entries.get(".")
            # Tests often import what the build makes of the source.
            built = re.match(r"(?:dist|build|lib|out)\b", path.removeprefix(f"{own.folder}/"))
            if built and not importer.startswith(f"{own.folder}/{built[0]}/"):
                whole = re.fullmatch(
                    r"(?:/(?:esm|cjs))?(?:/index(?:\.\w+)?)?", built.string[built.end() :]
                )
                return (own.entries.get(".") if whole else own.source_of(path)) or module_at(path)
            return module_at(path)
        name = "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])
        for package in (self.library, own, self.sibling(name, importer)):
            if package and package.name == name:
                rest = specifier.removeprefix(name)
                return package.entries.get(f".{rest}") or package.source_of(package.folder + rest)
        return own.aliased(specifier)

    def sibling(self, name: str, importer: str) -> Package | None:
        """A package of the same workspace, which its package manager has linked."""
        for manifest in nearest(importer, self.sources.root, f"node_modules/{name}/package.json"):
            folder = os.path.realpath(os.path.dirname(manifest))
            if folder.startswith(self.sources.root) and "/node_modules/" not in folder:
                return self.package(folder)
        return None

    def free(self, name: str, scope: Node) -> Value:
        return Foreign(name) if _GLOBALS.fullmatch(name) else None

    def is_concrete(self, name: str) -> bool:
        return bool(_GLOBALS.fullmatch(name))

    def step(self, value: Value, step: str) -> Value:
        if step == ONLY_TYPE:
            return value if isinstance(value, Node) and value.kind == "class" else Foreign("")
        whole = (
            isinstance(value, Node) and not step.startswith(".") and self.own(value, EXPORT + WHOLE)
        )
        return super().step(first(whole) if whole else value, step)

    def member(self, value: Value, name: str) -> Value:
        # A namespace merges with the function, class or namespace that is declared with its name.
        if isinstance(value, Node) and value.parent:
            for twin in self.twins(value):
                if twin.kind == "namespace" and (found := first(self.exported(twin, name))):
                    return found
        return super().member(value, name)

    def twins(self, node: Node) -> list[Node]:
        assert node.parent
        module = self.file(node.file)
        if module not in self._merged:
            groups = (
                [v for v in self.own(module, key) if isinstance(v, Node)]
                for key, decls in module.scope.names.items()
                if decls[1:]
            )
            self._merged[module] = {member: group for group in groups for member in group}
        return self._merged[module].get(node, [])

    def providers(self, module: Node) -> list[Value]:
        """The module, and each one whose exports it passes on wholesale."""
        if module not in self._providers:
            queue = self._providers.setdefault(module, [module])
            seen: set[Value] = {module}
            for source in queue:
                if isinstance(source, Node) and source.kind in ("module", "namespace"):
                    more = [self.value(term, source) for term in source.scope.bases]
                    more += self.expanded(self.own(source, EXPORT + WHOLE))
                    queue += [value for value in dict.fromkeys(more) if value not in seen]
                    seen.update(more)
            index = self._offering.setdefault(module, {})
            for source in queue:
                for name in self.names_of(source):
                    index.setdefault(name.removeprefix(TYPE), []).append(source)
        return self._providers[module]

    def names_of(self, source: Value) -> Iterator[str]:
        node = source.type if isinstance(source, Instance) else source
        if isinstance(node, Node) and node.kind == "object":
            yield from (name for owner in self.lineage(node) for name in owner.scope.names)
        elif isinstance(node, Node):
            yield from (key[1:] for key in node.scope.names if key.startswith(EXPORT))

    def expanded(self, values: list[Value]) -> list[Value]:
        groups = (self.twins(v) or [v] if isinstance(v, Node) and v.parent else [v] for v in values)
        return list(dict.fromkeys(value for group in groups for value in group))

    def exported(self, module: Node, name: str) -> list[Value]:
        providers, index = self.providers(module), self._offering.get(module)
        for source in providers if index is None else index.get(name.removeprefix(TYPE), ()):
            node = source.type if isinstance(source, Instance) else source
            if not isinstance(node, Node):
                continue
            if node.kind == "object" and self.definer(node, name):
                return [self.member(node, name)]
            found = self.own(node, EXPORT + name)
            if name.startswith(TYPE) and not any(isinstance(v, Node | Instance) for v in found):
                classes = self.own(node, EXPORT + name.removeprefix(TYPE))
                found = [v for v in classes if isinstance(v, Node) and v.kind == "class"]
            if found and (name != "default" or node is module):
                return self.expanded(found)
        whole = self.own(module, EXPORT + WHOLE)
        if name == "default":
            return whole if whole else [module]
        return []

    def names(self, module: Node) -> Iterator[str]:
        for source in self.providers(module):
            if isinstance(source, Node) and source.kind in ("function", "class"):
                yield "default"  # `module.exports = function ...`
            for name in self.names_of(source):
                inherited = name == "default" and source is not module
                yield from [] if name == WHOLE or name.startswith(TYPE) or inherited else [name]
