"""The functions and methods that the users of a crate can reach."""

import re
from collections.abc import Hashable, Iterator

from gatewright.model.findings import Location, Refusal
from gatewright.readers.symbols.model import Gap, Item, Survey, shortest
from gatewright.readers.symbols.rust import macros, spelled
from gatewright.readers.symbols.rust.crates import Crate
from gatewright.readers.symbols.rust.impls import Impls, underlying
from gatewright.readers.symbols.rust.modules import Definition, Foreign, Module, Target
from gatewright.readers.symbols.rust.outline import MACROS, PUBLIC, TYPES, VALUES, Decl
from gatewright.readers.symbols.sources import missing

Paths = list[spelled.Path]

_SPACES = TYPES, VALUES, MACROS


class Surveyor:
    def __init__(self, crate: Crate, impls: Impls) -> None:
        self.crate, self.impls = crate, impls
        self.functions: dict[tuple[Definition, str], Paths] = {}  # and macros
        self.types: dict[Definition, Paths] = {}  # with no path if users get one but cannot name it
        self.aliased: dict[Definition, Paths] = {}
        self.modules: dict[Module, spelled.Path] = {crate.root: ()}
        self.gaps: list[Gap] = []
        self.handed_out: list[tuple[Module, str]] = []  # types, as written, that users receive

    def survey(self) -> Survey:
        queue = [self.crate.root] if self.crate.root.shipped else []
        for module in queue:
            queue += self.enter(module)
        for owner, paths in self.aliased.items():
            self.types.setdefault(owner, paths)
        methods = {owner: list(self.methods(owner)) for owner in list(self.types)}
        for module, written in self.handed_out:  # grows as more types turn up
            for owner in self.unnamed(module, written) if module.crate is self.crate else ():
                self.types[owner] = []
                methods[owner] = list(self.methods(owner))
        found: dict[str, list[tuple[Hashable, Location, str]]] = {}
        for (function, _), paths in self.functions.items():
            where = self.at(function.module, function.decl)
            found.setdefault(".".join(("crate", *shortest(paths))), []).append(
                (function, where, "")
            )
        for owner, label in self.labels([o for o in methods if methods[o]]).items():
            for name, where in methods[owner]:
                parts = found.setdefault(f"{label}.{name}", [])
                parts.append(((owner, name), where, name))
                parts += [(("trait", name), where, name)] * (owner.decl.kind == "trait")
        self.check_modules()
        items = [
            Item(name, parts[0][1], frozenset(part[0] for part in parts), parts[0][2])
            for name, parts in found.items()
        ]
        return Survey(items, self.gaps)

    def at(self, module: Module, decl: Decl) -> Location:
        return self.crate.workspace.sources.at(module.file, decl.line)

    def enter(self, module: Module) -> Iterator[Module]:
        """Record a public module's exports, and yield the modules that are new."""
        for name in sorted(self.exported_names(module)):
            path = (*self.modules[module], name)
            bindings = (binding for space in _SPACES for binding in module.lookup(name, space))
            for target in dict.fromkeys(b.target for b in bindings if b.public):
                if isinstance(target, Module) and target not in self.modules:
                    self.modules[target] = path
                    yield target
                elif isinstance(target, Definition):
                    self.export(target, path)

    def exported_names(self, module: Module) -> set[str]:
        names: set[str] = set()
        queue = [module]
        for source in queue:
            names.update(source.generated, () if source.parent else source.crate.macros)
            for definition in source.definitions:
                decl = definition.decl
                if decl.visibility != PUBLIC or not spelled.shipped(decl.attributes):
                    continue
                names.add(decl.name)
                if decl.kind in ("use", "glob"):
                    targets = self.imported(source, decl)
                    modules = [t for t in targets if isinstance(t, Module) and t not in queue]
                    queue += modules if decl.kind == "glob" else []
        return names - {"*"}

    def imported(self, module: Module, decl: Decl) -> list[Target]:
        path = spelled.path(decl.text)
        targets = next(filter(None, (module.resolve(path, space) for space in _SPACES)), [])
        variant = not targets and any(
            isinstance(t, Definition) for t in module.resolve(path[:-1], TYPES)
        )
        if foreign := [target for target in targets if isinstance(target, Foreign)]:
            what = f"a re-export from {foreign[0].path[0]}, whose source is not here"
            self.gaps.append(Gap(what, self.at(module, decl)))
        elif not targets and not variant:
            what = "a re-export whose definition was not found"
            self.gaps.append(Gap(what, self.at(module, decl)))
        return targets

    def export(self, definition: Definition, path: spelled.Path) -> None:
        decl = definition.decl
        if decl.kind in ("fn", "value", "alias"):
            self.handed_out.append((definition.module, decl.text))
        if decl.kind == "fn":
            self.functions.setdefault((definition, path[-1]), []).append(path)
            self.handed_out += [(definition.module, t) for t in _callbacks(decl.parameters)]
            self.gaps += macros.on(decl, self.at(definition.module, decl))
        elif decl.kind == "rules":
            self.functions.setdefault((definition, path[-1]), []).append(
                (*path[:-1], f"{path[-1]}!")
            )
        elif decl.kind == "alias":
            for owner in underlying(definition.module, decl.text):
                if isinstance(owner, Definition):
                    self.aliased.setdefault(owner, []).append(path)
        elif decl.kind != "value":
            self.types.setdefault(definition, []).append(path)

    def unnamed(self, module: Module, written: str) -> Iterator[Definition]:
        """Public types that a signature hands to users, and that no public path names."""
        for path in spelled.mentioned(written):
            for target in module.resolve(path, TYPES):
                if not isinstance(target, Definition) or target in self.types:
                    continue
                if target.decl.kind == "alias":
                    self.types[target] = []
                    self.handed_out.append((target.module, target.decl.text))
                # Another crate's types are that crate's surface unless this one re-exports them.
                elif target.decl.visibility == PUBLIC and target.module.crate is self.crate:
                    bound = target.decl.kind == "trait" and not re.search(r"\b(dyn|impl) ", written)
                    yield from [] if bound else [target]

    def methods(self, owner: Definition) -> Iterator[tuple[str, Location]]:
        decl, home = owner.decl, owner.module
        if home.crate is self.crate:  # another crate cannot hand out this one's types
            self.handed_out += [(home, written) for written in _contents(decl)]
        self.gaps += macros.on(decl, self.at(home, decl))
        for block in [owner] * (decl.kind == "trait") + self.impls.of(owner):
            inherent = block is not owner and not block.decl.name
            if inherent:
                self.gaps += macros.on(block.decl, self.at(block.module, block.decl))
            for member in block.decl.members or ():
                if not spelled.shipped(member.attributes):
                    continue
                where = self.at(block.module, member)
                if member.kind == "macro" and (inherent or block is owner):
                    self.gaps += macros.invoked(block.module, member, where, block is owner)
                elif member.kind == "alias" or block is owner or member.visibility == PUBLIC:
                    self.handed_out.append((block.module, member.text))
                    if member.kind == "fn":
                        self.handed_out += [
                            (block.module, t) for t in _callbacks(member.parameters)
                        ]
                        self.gaps += macros.on(member, where)
                        yield member.name, where

    def labels(self, owners: list[Definition]) -> dict[Definition, str]:
        """Each type's bare name, or its path where two types have the same."""
        paths: dict[Definition, spelled.Path] = {}
        for owner in owners:
            own = [path for path in self.types[owner] if path[-1] == owner.decl.name]
            hidden = (*filter(None, owner.module.path), owner.decl.name)
            paths[owner] = shortest(own or self.types[owner] or [hidden])
        rivals: dict[str, set[spelled.Path]] = {}
        for path in paths.values():
            rivals.setdefault(path[-1], set()).add(path)
        return {o: ".".join(p if len(rivals[p[-1]]) > 1 else p[-1:]) for o, p in paths.items()}

    def check_modules(self) -> None:
        """A macro or a missing file in any module, public or not, may hold an impl."""
        faults = []
        names = {owner.decl.name for owner in self.types if self.types[owner]}
        crates = dict.fromkeys([self.crate, *(owner.module.crate for owner in self.types)])
        others = [module for module in self.modules if module.crate not in crates]
        for module in [*(m for c in crates for m in c.root.tree()), *others]:
            ours = module.crate is self.crate or module in self.modules
            for decl in (d.decl for d in module.definitions if d.decl.kind == "macro"):
                relevant = ours or not names.isdisjoint(re.findall(r"\w+", decl.text))
                if relevant and spelled.shipped(decl.attributes):
                    self.gaps += macros.invoked(module, decl, self.at(module, decl), False)
            for decl in (d for d in module.missing if spelled.shipped(d.attributes)):
                faults.append(missing(f"the file of '{decl.name}'", self.at(module, decl)))
        if faults:
            raise Refusal(*faults)


def _contents(decl: Decl) -> list[str]:
    """The types of a struct's public fields, or of what an enum's variants hold."""
    if decl.kind == "struct":
        return [written for public, written in spelled.fields(decl.text).values() if public]
    variants = spelled.split(decl.text[1:-1]) if decl.kind == "enum" else []
    return [re.sub(r"^(#\[.*?\]\s*)*\w+", "", variant) for variant in variants]


def _callbacks(parameters: str) -> list[str]:
    """What a function passes to the closures that it takes."""
    return re.findall(r"\bFn(?:Mut|Once)?\s*\(([^)]*)", parameters) if "Fn" in parameters else []
