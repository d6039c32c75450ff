"""Modules, classes and functions, as Python and TypeScript both have them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gatewright.readers.symbols.sources import Sources
from gatewright.readers.symbols.terms import CALL, CALLABLE, DECLARED, PLAIN, SELF, UNKNOWN, Term

CLASS_BODY = "__body__"  # among a Python class's names: what its definition calls


class Function(NamedTuple):
    line: int
    returns: tuple[Term, ...] = ()
    uses: tuple[Term, ...] = ()  # read for test files only
    is_property: bool = False
    marks: tuple[Term, ...] = ()  # its decorators
    parameters: tuple[str, ...] = ()


class Alias(NamedTuple):
    line: int
    term: Term


class Scope(NamedTuple):
    kind: str  # module, namespace, class, interface or object
    line: int
    names: "Mapping[str, Sequence[Function | Scope | Alias]]"  # several, where a branch chooses
    bases: tuple[Term, ...] = ()  # of a module, those whose every export it imports
    hidden: frozenset[str] = frozenset()  # names that are not on offer
    marks: tuple[Term, ...] = ()


Decl = Function | Scope | Alias


class Node:
    """A function or scope in its place. There is one of these for each."""

    def __init__(self, decl: Function | Scope, file: str, parent: "Node | None") -> None:
        self.decl, self.file, self.parent = decl, file, parent
        self.scope = decl if isinstance(decl, Scope) else Scope("function", decl.line, {})
        self.function = decl if isinstance(decl, Function) else None
        self.kind = self.scope.kind


class Instance(NamedTuple):
    type: Node
    exact: bool = True  # otherwise it may be of a subclass


class Method(NamedTuple):
    node: Node
    receiver: Instance
    name: str


class Foreign(NamedTuple):
    """Something from outside the repository. A value of a foreign type has no name."""

    name: str


Value = Node | Instance | Method | Foreign | None


class World:
    """Evaluates terms. A language says how modules are found and what they export."""

    open_classes = False  # whether a class's body sees the class's own names
    export_prefix = ""  # before the key of an export, among a module's names

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._nodes: dict[tuple[int, Node], Node] = {}
        self._members: dict[tuple[Node, str], list[Value]] = {}
        self._lineages: dict[Node, list[Node]] = {}
        self._asking: set[tuple[Node, str]] = set()

    def load(self, specifier: str, importer: str) -> Value:
        raise NotImplementedError

    def exported(self, module: Node, name: str) -> list[Value]:
        raise NotImplementedError

    def free(self, name: str, scope: Node) -> Value:
        """A name that no enclosing scope declares."""
        raise NotImplementedError

    def node(self, decl: Function | Scope, parent: Node) -> Node:
        return self._nodes.setdefault((id(decl), parent), Node(decl, parent.file, parent))

    def own(self, scope: Node, name: str) -> list[Value]:
        """What a scope itself binds to a name."""
        key = scope, name
        if key in self._members or key in self._asking or name not in scope.scope.names:
            return self._members.get(key, [])
        self._asking.add(key)
        found: list[Value] = []
        for decl in scope.scope.names[name]:
            value = (
                self.value(decl.term, scope) if isinstance(decl, Alias) else self.node(decl, scope)
            )
            found.append(
                Node(Function(decl.line), scope.file, scope) if value is _A_FUNCTION else value
            )
        self._asking.remove(key)
        # An empty answer may only mean that a cycle was cut, unless this is the outermost question.
        if any(found) or not self._asking:
            self._members[key] = found
        return found

    def lineage(self, node: Node) -> list[Node]:
        """A class and its bases, in the order in which members are looked up."""
        if node not in self._lineages:
            self._lineages[node] = [node]
            bases = (self.value(term, node.parent or node) for term in node.scope.bases)
            known = (b.type if isinstance(b, Instance) else b for b in bases)
            above = [
                n for b in known if isinstance(b, Node) for n in self.lineage(b) if n is not node
            ]
            self._lineages[node] = [node, *list(dict.fromkeys(above[::-1]))[::-1]]
        return self._lineages[node]

    def definer(self, node: Node, name: str) -> Node | None:
        return next((owner for owner in self.lineage(node) if name in owner.scope.names), None)

    def value(self, term: Term, scope: Node) -> Value:
        value = self.root(term[0], scope)
        for step in term[1:]:
            value = self.step(value, step)
        return value

    def root(self, name: str, scope: Node) -> Value:
        if name.startswith("@"):
            return self.load(name[1:], scope.file)
        if (name,) == SELF:
            owner = next((s for s in enclosing(scope) if s.kind in ("class", "object")), None)
            return owner and Instance(owner)
        if (name,) in (UNKNOWN, PLAIN, CALLABLE):
            return Foreign("") if (name,) == PLAIN else _A_FUNCTION if name else None
        for outer in enclosing(scope):
            visible = outer.kind in ("module", "namespace") or (
                outer is scope and self.open_classes
            )
            if visible and (found := self.own(outer, name)):
                return first(found)
        return self.free(name, scope)

    def step(self, value: Value, step: str) -> Value:
        if step == CALL:
            return self.result(value)
        if step != DECLARED:
            return self.member(value, step[1:])
        if isinstance(value, Node) and value.kind in ("class", "interface"):
            calls = any(base.function or CALL in base.scope.names for base in self.lineage(value))
            return _A_FUNCTION if calls else Instance(value, exact=False)
        if isinstance(value, Node) and value.function:
            return _A_FUNCTION
        if isinstance(value, Instance):
            return value
        return Foreign("") if isinstance(value, Foreign) and self.is_concrete(value.name) else None

    def is_concrete(self, name: str) -> bool:
        """Whether a foreign name is a type that no object of ours can have."""
        last = name.rpartition(".")[2]
        return last[:1].isupper()

    def member(self, value: Value, name: str) -> Value:
        if isinstance(value, Foreign):
            return Foreign(f"{value.name}.{name}") if value.name else None
        if isinstance(value, Node) and value.kind in ("module", "namespace"):
            return first(self.exported(value, name))
        receiver = Instance(value) if isinstance(value, Node) else value
        if not isinstance(receiver, Instance) or not (owner := self.definer(receiver.type, name)):
            return None
        found = first(self.own(owner, name))
        found = found.node if isinstance(found, Method) else found
        if not (isinstance(found, Node) and found.function):
            return found
        method = Method(found, receiver, name)
        return self.result(method) if found.function.is_property else method

    def result(self, callee: Value) -> Value:
        if isinstance(callee, Foreign):
            return Foreign("") if self.is_concrete(callee.name) else None
        node = callee.node if isinstance(callee, Method) else callee
        if not isinstance(node, Node) or (node, CALL) in self._asking:
            return None
        if not node.function:
            return Instance(node) if node.kind == "class" else None
        if isinstance(callee, Method) and node.function.returns == (SELF,):
            return callee.receiver
        if (node, CALL) not in self._members:
            self._asking.add((node, CALL))
            values = (self.value(term, node) for term in node.function.returns)
            self._members[node, CALL] = list(dict.fromkeys(values))
            self._asking.remove((node, CALL))
        results = self._members[node, CALL]
        return results[0] if len(results) == 1 else None


_A_FUNCTION = Node(Function(0), "", None)


def first(values: Iterable[Value]) -> Value:
    """The alternative that says the most."""
    known = [value for value in values if value]
    return next((v for v in known if not isinstance(v, Foreign)), known[0] if known else None)


def enclosing(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent
