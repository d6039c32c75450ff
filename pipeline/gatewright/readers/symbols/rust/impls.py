"""Which impls belong to which type, wherever in its crate they are written."""

from collections.abc import Iterator

from gatewright.readers.symbols.rust import spelled
from gatewright.readers.symbols.rust.modules import TYPES, Crate, Definition, Module, Target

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


class Impls:
    def __init__(self) -> None:
        self._by_owner: dict[tuple[Crate | Module, bool], dict[Target, list[Definition]]] = {}

    def of(self, owner: Definition) -> list[Definition]:
        """Those that users get: inherent impls, and impls of traits."""
        return self._index(owner.module.crate, False).get(owner, [])

    def in_tests(self, owner: Definition, module: Module) -> list[Definition]:
        """Those too that the test code in `module` adds."""
        near = dict.fromkeys([*module.lineage(), owner.module])
        extra = (impl for m in near for impl in self._index(m, True).get(owner, ()))
        return list(dict.fromkeys([*self.of(owner), *extra]))

    def _index(self, scope: Crate | Module, testing: bool) -> dict[Target, list[Definition]]:
        if (scope, testing) not in self._by_owner:
            index: dict[Target, list[Definition]] = {}
            modules = scope.root.tree(shipped=True) if isinstance(scope, Crate) else [scope]
            for impl in (impl for module in modules for impl in _impls(module, testing)):
                for owner in underlying(impl.module, impl.decl.text, testing):
                    index.setdefault(owner, []).append(impl)
            self._by_owner[scope, testing] = index
        return self._by_owner[scope, testing]


def _impls(module: Module, testing: bool) -> Iterator[Definition]:
    for definition in module.definitions:
        decl = definition.decl
        if decl.kind == "impl" and (testing or spelled.shipped(decl.attributes)):
            yield definition
