"""Which impls belong to which type, wherever in its crate they are written."""

from collections.abc import Iterator
from typing import NamedTuple

from gatewright.readers.symbols.rust import spelled
from gatewright.readers.symbols.rust.crates import Crate
from gatewright.readers.symbols.rust.modules import Definition, Module, Target
from gatewright.readers.symbols.rust.outline import TYPES, Decl

_MAX_ALIASES = 16


def underlying(module: Module, written: str, testing: bool = False, depth: int = 0) -> list[Target]:
    """What a type as written in `module` is, with aliases followed."""
    found: list[Target] = []
    for target in module.resolve(spelled.head(written)[0], TYPES, testing):
        if not (isinstance(target, Definition) and target.decl.kind == "alias"):
            found.append(target)
        elif depth < _MAX_ALIASES:
            found += underlying(target.module, target.decl.text, testing, depth + 1)
    return found


class Method(NamedTuple):
    decl: Decl
    module: Module
    owners: list[Target]  # the type, or the trait that declares it


class Impls:
    def __init__(self) -> None:
        self._methods: dict[tuple[Definition, ...], dict[str, Method]] = {}
        self._by_name: dict[Crate | Module, dict[str, list[Definition]]] = {}
        self._found: dict[tuple[Definition, Module | None], list[Definition]] = {}

    def of(self, owner: Definition, tests: Module | None = None) -> list[Definition]:
        """Inherent impls and impls of traits; with `tests`, also those that its test code adds."""
        if (owner, tests) not in self._found:
            scopes = [*tests.lineage, owner.module] if tests else [owner.module.crate]
            names = owner.decl.name, ""
            found = (
                impl
                for scope in scopes
                for name in names
                for impl in self._index(scope).get(name, ())
                if owner in underlying(impl.module, impl.decl.text, bool(tests))
            )
            shipped = self.of(owner) if tests else []
            self._found[owner, tests] = list(dict.fromkeys([*shipped, *found]))
        return self._found[owner, tests]

    def methods(self, owner: Definition, tests: Module) -> dict[str, Method]:
        """What each name calls on a value of this type. An inherent method beats a trait's."""
        key = owner, *self.of(owner, tests.home)  # few tests add an impl, so most share one
        if key not in self._methods:
            found = self._methods.setdefault(key, {})
            blocks = sorted(key[1:], key=lambda block: bool(block.decl.name))
            for block in [owner] * (owner.decl.kind == "trait") + blocks:
                trait = () if block is owner else spelled.head(block.decl.name)[0]
                traits: list[Target] = [owner]
                if trait:
                    traits = block.module.resolve(trait, TYPES, True)
                for home in [block, *(t for t in traits if trait and isinstance(t, Definition))]:
                    for member in home.decl.members or ():
                        found.setdefault(member.name, Method(member, home.module, traits))
        return self._methods[key]

    def _index(self, scope: Crate | Module) -> dict[str, list[Definition]]:
        """By the name of the type; under "" if that may be an alias or a renamed import."""
        if scope not in self._by_name:
            index = self._by_name.setdefault(scope, {})
            testing = isinstance(scope, Module)
            modules = list(scope.root.tree()) if isinstance(scope, Crate) else [scope]
            other_names = {
                decl.name
                for module in modules
                for decl in module.body.members or ()
                if decl.kind == "alias"
                or (decl.kind == "use" and not decl.text.endswith(f"::{decl.name}"))
            }
            for impl in (impl for module in modules for impl in _impls(module, testing)):
                name = "".join(spelled.head(impl.decl.text)[0][-1:])
                index.setdefault("" if name in other_names else name, []).append(impl)
        return self._by_name[scope]


def _impls(module: Module, testing: bool) -> Iterator[Definition]:
    for definition in module.definitions:
        decl = definition.decl
        if decl.kind == "impl" and (testing or spelled.shipped(decl.attributes)):
            yield definition
