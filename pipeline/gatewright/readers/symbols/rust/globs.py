"""Which modules' names a module sees through `use path::*`."""

from typing import TYPE_CHECKING, NamedTuple

from gatewright.readers.symbols.rust import spelled
from gatewright.readers.symbols.rust.outline import MACROS, PRIVATE, PUBLIC, TYPES

if TYPE_CHECKING:
    from gatewright.readers.symbols.rust.modules import Module, Target


class Source(NamedTuple):
    module: "Module"
    through: "tuple[Module, ...]"  # those whose globs lead here, starting with the one that asks
    public: bool  # whether all of those globs are `pub`


Sight = dict[str, list[Source]]  # by name, the closest first
_ROOTS = "!"  # in a Sight: the roots of crates, which may have any macro


def only_parent(module: "Module") -> "Module | None":
    """The usual lone `use super::*`, which sees just what the parent sees."""
    imports = [definition.decl for definition in module.named.get("*", ())]
    lone = len(imports) == 1 and imports[0].text == "super" and not imports[0].attributes
    parent = module.home.parent if lone and imports[0].visibility != PUBLIC else None
    return parent and parent.home


def bindings(start: "Module", name: str, space: str, testing: bool) -> list[tuple["Target", bool]]:
    """What the globs of `start` bring under a name, and whether they pass it on to users."""
    found: list[tuple[Target, bool]] = []
    shadowing: set[Module] = set()
    seen = sight(start, testing)
    sources = seen.get(name, []) + (seen.get(_ROOTS, []) if space == MACROS else [])
    for module, through, public in sources:
        if (
            through
            and shadowing.isdisjoint(through)
            and (own := module.declared(name, space, testing))
        ):
            shadowing.add(module)
            wide = any(d.decl.visibility != PRIVATE for d in module.named.get(name, ()))
            if wide or own[0].public or module in through[-1].lineage:
                found += [(binding.target, public and binding.public) for binding in own]
    made = [s for s in sources if space == TYPES and name in s.module.generated]
    return found or [(s.module.generated[name], s.public) for s in made[:1]]


def sight(start: "Module", testing: bool) -> Sight:
    if testing in start.sights:
        return start.sights[testing]
    cuts = start.crate.workspace.cuts
    found: Sight = {}
    queue, seen = [Source(start, (), True)], {(start, True), (start, False)}
    for source in queue:
        module, importer = source.module, (source.through or (start,))[-1]
        for name in {*module.named, *module.generated, *([] if module.parent else [_ROOTS])}:
            found.setdefault(name, []).append(source)
        for decl, targets in module.glob_imports():
            hidden = decl.visibility == PRIVATE and module not in importer.lineage
            if hidden or not (testing or spelled.shipped(decl.attributes)):
                continue
            public = source.public and decl.visibility == PUBLIC
            for target in targets:
                if isinstance(target, type(start)) and (target, public) not in seen:
                    seen.add((target, public))
                    queue.append(Source(target, (*source.through, module), public))
    if cuts == start.crate.workspace.cuts:  # otherwise some glob was still being resolved
        start.sights[testing] = found
    return found
