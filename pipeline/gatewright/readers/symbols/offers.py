"""The functions and methods that can be reached by a dotted path from some modules."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator

from gatewright.readers.symbols.model import Gap, Item, Survey
from gatewright.readers.symbols.objects import Alias, Foreign, Instance, Method, Node, Value, World
from gatewright.readers.symbols.terms import CALL

Path = tuple[str, ...]

_MAKES_DATA = re.compile(r"\b(?:[A-Z]\w*|compile|getLogger|namedtuple|object|getenv|get|join)$")
BELOW = "below"  # in a key: the method of this class, or of any class derived from it


class Offers:
    """Walks outwards one name at a time, so each thing is met first under its shortest path."""

    def __init__(
        self,
        world: World,
        names: Callable[[Node], Iterable[str]],
        is_public: Callable[[str], bool] = lambda name: True,
    ) -> None:
        self.world, self.names, self.is_public = world, names, is_public
        self.items: dict[str, Item] = {}
        self.gaps: list[Gap] = []
        self.seen: set[Hashable] = set()
        self.instances: list[tuple[Path, Node]] = []

    def survey(self, entries: Iterable[tuple[Path, Value]]) -> Survey:
        pending = list(entries)
        while pending:
            depth = min(len(path) for path, _ in pending)
            level = sorted((e for e in pending if len(e[0]) == depth), key=self.preference)
            pending = [entry for entry in pending if len(entry[0]) > depth]
            for path, value in level:
                pending += self.visit(path, value)
            if not pending:
                # An object on offer names its class's methods, if nothing else does.
                pending, self.instances = [*self.instances], []
        return Survey(list(self.items.values()), self.gaps)

    def preference(self, entry: tuple[Path, Value]) -> tuple[bool, bool, Path]:
        """A thing's own name comes before an alias, and its own module before an importer."""
        path, value = entry
        if not isinstance(value, Node) or not value.parent:
            return False, False, path
        named = any(decl is value.decl for decl in value.parent.scope.names.get(path[-1], ()))
        home = len(path) > 1 and f"/{path[-2]}" in value.file
        return not named, not home, path

    def visit(self, path: Path, value: Value) -> Iterator[tuple[Path, Value]]:
        if isinstance(value, Instance):
            self.instances.append((path, value.type))
        node = value.node if isinstance(value, Method) else value
        if not isinstance(node, Node):
            return
        # Objects that share an interface each have functions of their own.
        key = (node, path[-1]) if node.function or is_type_only(node) else node
        if key in self.seen:
            return
        self.seen.add(key)
        if node.function:
            self.add(path, node, {node}, "")
        elif node.kind in ("module", "namespace"):
            for name in self.names(node):
                values = self.world.exported(node, name)
                self.report(node, name, values)
                yield from (((*path, name), v) for v in values if not is_type_only(v))
        else:
            yield from self.members(path, node)

    def members(self, path: Path, node: Node) -> Iterator[tuple[Path, Value]]:
        lineage = self.world.lineage(node)
        if any(not self.world.value(t, n.parent or n) for n in lineage for t in n.scope.bases):
            where = self.world.sources.at(node.file, node.decl.line)
            self.gaps.append(Gap("a base that cannot be followed", where))
        owners = {name: owner for owner in reversed(lineage) for name in owner.scope.names}
        if owner := owners.get("__getattr__"):
            where = self.world.sources.at(owner.file, owner.scope.names["__getattr__"][0].line)
            self.gaps.append(Gap("a class's `__getattr__`", where))
        for name, owner in owners.items():
            if name in owner.scope.hidden or not self.is_public(name):
                continue
            for value in self.world.own(owner, name):
                member = value.node if isinstance(value, Method) else value
                if isinstance(member, Node) and member.function:
                    keys = {(node, name), *((base, name, BELOW) for base in lineage)}
                    spelled = f".{name}" if member.function.is_property else name
                    self.add((*path, name), member, keys, spelled)
                elif isinstance(member, Node) and (member.parent is owner or node.kind == "object"):
                    yield (*path, name), member

    def add(self, path: Path, node: Node, keys: Iterable[Hashable], method: str) -> None:
        name = ".".join(path)
        where = self.world.sources.at(node.file, node.decl.line)
        item = self.items.get(name) or Item(name, where, frozenset(), method)
        self.items[name] = item._replace(keys=item.keys.union(keys))

    def report(self, module: Node, name: str, values: list[Value]) -> None:
        """An export that may be a function, for all that the source says."""
        if any(value and not isinstance(value, Foreign) for value in values):
            return
        decl = next(iter(module.scope.names.get(self.world.export_prefix + name, ())), None)
        if isinstance(decl, Alias) and len(decl.term) == 1:  # it stands for a local name
            decl = module.scope.names.get(decl.term[0], [decl])[0]
        where = self.world.sources.at(module.file, decl.line if decl else 0)
        if any(isinstance(value, Foreign) and value.name for value in values):
            self.gaps.append(Gap("a re-export whose source is not here", where))
        elif not values or (
            isinstance(decl, Alias) and self.is_opaque(decl, module) and not any(values)
        ):
            self.gaps.append(Gap("an export that may be a function", where))

    def is_opaque(self, alias: Alias, module: Node) -> bool:
        """Whether it is made by a call, or imported from a module that cannot be read."""
        if alias.term[-1] != CALL:
            return alias.term[0][:1] == "@" and not self.world.root(alias.term[0], module)
        maker = self.world.value(alias.term[:-1], module)
        return not (isinstance(maker, Foreign) and _MAKES_DATA.search(maker.name))


def is_type_only(value: Value) -> bool:
    return isinstance(value, Node) and value.kind == "interface"
