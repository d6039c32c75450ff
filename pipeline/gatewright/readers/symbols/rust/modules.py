"""A crate's tree of modules, and what a path means in it. Files are read when first needed."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gatewright.model.findings import Finding, Refusal
from gatewright.readers.symbols.rust import globs, spelled
from gatewright.readers.symbols.rust.outline import MACROS, PUBLIC, TYPES, VALUES, Decl, outline

if TYPE_CHECKING:
    from gatewright.readers.symbols.rust.crates import Crate

_SPACES = {"fn": VALUES, "value": VALUES, "rules": MACROS} | dict.fromkeys(
    ("struct", "enum", "alias", "trait", "mod"), TYPES
)
_TYPE_NAME = re.compile(r"\b[A-Z]\w*")
_PRIVATE_TYPE = re.compile(r"(?<!pub )\b(?:struct|enum) (\w+)")


class Definition:
    """A declaration in its module. There is one of these for each, so identity is equality."""

    __slots__ = ("decl", "module")

    def __init__(self, decl: Decl, module: "Module") -> None:
        self.decl, self.module = decl, module


class Foreign(NamedTuple):
    """Something in a crate whose source is not in the repository."""

    path: spelled.Path


class Binding(NamedTuple):
    target: "Target"
    public: bool  # by `pub` at every step from the module that was asked


Glob = tuple[Decl, list["Target"]]


class Module:
    """A module without a name is a block, which also sees what its parent sees."""

    def __init__(
        self, crate: "Crate", parent: "Module | None", decl: Decl, file: str, folder: str
    ) -> None:
        self.crate, self.parent, self.decl, self.file = crate, parent, decl, file
        self.folder = folder  # where the files of its modules are
        self.inline = decl.members is not None or decl.code is not None
        self.path: spelled.Path = (*parent.path, decl.name) if parent else ()
        self.home: Module = parent.home if parent and not decl.name else self  # never a block
        self.lineage: tuple[Module, ...] = (self, *parent.lineage) if parent else (self,)
        self.missing: list[Decl] = []  # modules with no file
        self.sights: dict[bool, globs.Sight] = {}
        self._resolved: dict[tuple[spelled.Path, str, bool], list[Target]] = {}
        self._globs: dict[Definition, Glob] = {}

    @cached_property
    def body(self) -> Decl:
        if self.decl.members is not None:
            return self.decl._replace(attributes=())
        # The private functions of another crate matter only if they are test code.
        lean = self.crate.is_dependency and all(
            spelled.shipped(m.decl.attributes) for m in self.lineage
        )
        return self.crate.workspace.sources.parsed(self.file, outline, self.decl.code, lean)

    @cached_property
    def shipped(self) -> bool:
        above = self.parent.shipped if self.parent else True
        return (
            above
            and spelled.shipped(self.decl.attributes)
            and spelled.shipped(self.body.attributes)
        )

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        """Its own, and those of the modules around it."""
        above = self.parent.attributes if self.parent else ()
        return (*above, *self.decl.attributes, *self.body.attributes)

    @cached_property
    def definitions(self) -> list[Definition]:
        return [Definition(decl, self) for decl in self.body.members or ()]

    @cached_property
    def named(self) -> dict[str, list[Definition]]:
        found: dict[str, list[Definition]] = {}
        for definition in self.definitions:
            if definition.decl.kind not in ("impl", "macro"):
                found.setdefault(definition.decl.name, []).append(definition)
        return found

    @cached_property
    def children(self) -> dict[Definition, list["Module"]]:
        return {d: list(self._open(d.decl)) for d in self.definitions if d.decl.kind == "mod"}

    @cached_property
    def generated(self) -> dict[str, Definition]:
        """Types that a macro here may declare, so that impls written by hand have an owner."""
        return {
            name: Definition(Decl("struct", name, d.decl.line, PUBLIC, d.decl.attributes), self)
            for d in self.definitions
            if d.decl.kind == "macro"
            for name in {*_TYPE_NAME.findall(d.decl.text)} - {*_PRIVATE_TYPE.findall(d.decl.text)}
        }

    def _open(self, decl: Decl) -> Iterator["Module"]:
        attributes = spelled.attributes(decl.attributes, lambda option: None)
        paths = [m[1] for a in attributes if (m := re.fullmatch(r'path\s*=\s*r?#*"(.*)"#*', a))]
        base = self.folder if self.inline else os.path.dirname(self.file)
        if decl.members is not None or decl.code:
            folder = os.path.join(base, paths[0]) if paths else os.path.join(self.folder, decl.name)
            yield Module(self.crate, self, decl, self.file, folder)
            return
        files = [os.path.normpath(os.path.join(base, path)) for path in paths]
        found = {file: os.path.dirname(file) for file in files if os.path.isfile(file)}
        if not any(spelled.name_of(attribute) == "path" for attribute in decl.attributes):
            folder = os.path.normpath(os.path.join(self.folder, decl.name))
            usual = next(filter(os.path.isfile, (f"{folder}.rs", f"{folder}/mod.rs")), None)
            found |= {usual: folder} if usual else {}
        self.missing += [] if found else [decl]
        for file, folder in found.items():
            if any(module.file == file for module in self.lineage):
                where = self.crate.workspace.sources.at(self.file, decl.line)
                message = f"the module '{decl.name}' contains itself"
                raise Refusal(Finding("surface/unparsable", message, where, "correct its `path`"))
            yield Module(self.crate, self, decl, file, folder)

    def tree(self) -> Iterator["Module"]:
        """This module and those below it, as far as users get them."""
        stack = [self]
        while stack:
            module = stack.pop()
            if module.shipped:
                yield module
                stack += [child for group in module.children.values() for child in group][::-1]

    def resolve(self, path: spelled.Path, space: str, testing: bool = False) -> list["Target"]:
        """Everything that a path may mean here: several, where `cfg` chooses between them."""
        key, workspace = (path, space, testing), self.crate.workspace
        if key in self._resolved:
            return self._resolved[key]
        cuts = workspace.cuts
        found = self._resolve(path, space, testing)
        if cuts == workspace.cuts or not workspace.open:
            self._resolved[key] = found
        return found

    def _resolve(self, path: spelled.Path, space: str, testing: bool) -> list["Target"]:
        if not path or path == ("",):
            return []
        if not path[0]:
            other = self.crate.extern(path[1])
            found, rest = ([other], path[2:]) if other else ([self.crate.root], path[1:])
        else:
            found, rest = self._first(path[0], TYPES if path[1:] else space, testing), path[1:]
        for index, name in enumerate(rest, 1):
            wanted = space if index == len(rest) else TYPES
            found = [t for owner in found for t in _step(owner, name, wanted, testing)]
        return list(dict.fromkeys(found))

    def _first(self, name: str, space: str, testing: bool) -> list["Target"]:
        home = self.home
        if name in ("crate", "self", "super"):
            return [self.crate.root] if name == "crate" else _step(home, name, space, testing)
        other = None
        for module in self.lineage:
            if found := module.declared(name, space, testing):
                return [binding.target for binding in found]
            if space == TYPES and (other := self.crate.extern(name)):
                return [other]
            if found := module.lookup(name, space, testing):
                return [binding.target for binding in found]
            if module is home:
                break
        if space == MACROS:
            return self.crate.prelude(name)
        if space == TYPES and name.islower() and (other := self.crate.libraries.get(name)):
            return [other]
        # Before the 2018 edition, a `use` path starts at the root.
        old = self.crate.package.tables["package"].get("edition", "2015") == "2015"
        return [b.target for b in self.crate.root.lookup(name, space, testing)] if old else []

    def declared(self, name: str, space: str, testing: bool) -> list[Binding]:
        """What this module itself declares or imports under a name."""
        if space == MACROS and not self.parent and (macros := self.crate.exported(name)):
            return [Binding(macro, True) for macro in macros]
        if name not in self.named:
            return []
        return self.crate.workspace.answer(self._declared, name, space, testing)

    def _declared(self, name: str, space: str, testing: bool) -> list[Binding]:
        found = []
        for definition in self.named[name]:
            decl = definition.decl
            targets: list[Target] = []
            if not testing and not spelled.shipped(decl.attributes):
                continue
            if decl.kind == "use":
                targets += self.resolve(spelled.path(decl.text), space, testing)
            elif decl.kind == "mod" and space == TYPES:
                targets += [m for m in self.children[definition] if testing or m.shipped]
            elif _SPACES.get(decl.kind) == space:
                targets.append(definition)
            found += [Binding(target, decl.visibility == PUBLIC) for target in targets]
        return found

    def lookup(self, name: str, space: str, testing: bool = False) -> list[Binding]:
        """As `declared`, and failing that through globs, however they chain or cycle."""
        if found := self.declared(name, space, testing):
            return found
        if name not in self.generated and (parent := globs.only_parent(self)):
            return [Binding(b.target, False) for b in parent.lookup(name, space, testing)]
        if name not in globs.sight(self, testing) and space != MACROS:
            return []
        # Each of the modules behind the globs may import the name from here again.
        pairs = self.crate.workspace.answer(globs.bindings, self, name, space, testing)
        return [Binding(*pair) for pair in pairs]

    def glob_imports(self) -> list[Glob]:
        """While they are being resolved, those that are known so far."""
        return self.crate.workspace.answer(self._resolved_globs) or list(self._globs.values())

    def _resolved_globs(self) -> list[Glob]:
        # Twice, because one glob's path may come from another.
        for definition in [] if self._globs else 2 * self.named.get("*", []):
            if not self._globs.get(definition, (None, None))[1]:
                decl = definition.decl
                testing = not (self.shipped and spelled.shipped(decl.attributes))
                self._globs[definition] = (
                    decl,
                    self.resolve(spelled.path(decl.text), TYPES, testing),
                )
        return list(self._globs.values())


Target = Definition | Module | Foreign


def _step(owner: Target, name: str, space: str, testing: bool) -> list[Target]:
    if isinstance(owner, Foreign):
        return [Foreign((*owner.path, name))]
    if not isinstance(owner, Module):
        return []
    if name in ("self", "super"):
        above = owner.home.parent if name == "super" else owner
        return [above.home] if above else []
    return [binding.target for binding in owner.lookup(name, space, testing)]
