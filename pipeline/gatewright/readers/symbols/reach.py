"""Which definitions a Python or TypeScript test calls, itself or through its file's helpers."""

from collections.abc import Iterable

from gatewright.readers.symbols.model import Calls
from gatewright.readers.symbols.objects import (
    CLASS_BODY,
    Foreign,
    Instance,
    Method,
    Node,
    Value,
    World,
)
from gatewright.readers.symbols.offers import BELOW
from gatewright.readers.symbols.terms import CALL, Term

_CONSTRUCTORS = ("__init__", "constructor", CLASS_BODY)


def reach(world: World, starts: Iterable[Node], file: str) -> Calls:
    """`starts` are the test and whatever the runner runs for it. Only `file` is followed."""
    tracer = _Tracer(world)
    tracer.functions += starts
    seen = set()
    for node in tracer.functions:
        if node.function and node.file == file and node not in seen:
            seen.add(node)
            for term in node.function.uses:
                tracer.use(term, node)
    return tracer.calls


class _Tracer:
    def __init__(self, world: World) -> None:
        self.world = world
        self.calls = Calls.none()
        self.functions: list[Node] = []

    def use(self, term: Term, scope: Node) -> None:
        value = self.world.root(term[0], scope)
        for step, following in zip(term[1:], [*term[2:], ""], strict=False):
            if step.startswith("."):
                self.attribute(value, step[1:], following == CALL)
            elif step == CALL:
                self.call(value)
            value = self.world.step(value, step)
        if term[1:2] == (CALL,):
            self.calls.named.add(term[0])

    def attribute(self, value: Value, name: str, called: bool) -> None:
        if called:
            self.calls.named.add(name)
        if isinstance(value, Foreign) or (isinstance(value, Node) and value.kind == "module"):
            return
        if isinstance(value, Instance):
            owner = self.world.definer(value.type, name)
            if owner:
                for member in self.world.own(owner, name):
                    if isinstance(member, Node) and member.function and member.function.is_property:
                        self.call(Method(member, value, name))
            if not self.is_open(value, bool(owner)):
                return
        elif isinstance(value, Node):
            return
        self.calls.untyped.update([f".{name}", name] if called else [f".{name}"])

    def is_open(self, value: Instance, has_member: bool) -> bool:
        """Whether a method of an unrelated class may answer, though the type is known."""
        bases = (
            self.world.value(t, value.type.parent or value.type) for t in value.type.scope.bases
        )
        protocol = any(isinstance(b, Foreign) and b.name.endswith(".Protocol") for b in bases)
        if not value.exact and (protocol or value.type.kind == "interface" or not has_member):
            return True
        return not has_member and bool(self.world.definer(value.type, "__getattr__"))

    def call(self, value: Value) -> None:
        if isinstance(value, Method):
            kind, name = value.receiver.type, value.name
            # The same code runs for each class between the receiver's and the one that defines it.
            lineage = self.world.lineage(kind)
            definer = self.world.definer(kind, name)
            for owner in lineage[: lineage.index(definer) + 1 if definer else 0]:
                if self.world.definer(owner, name) is definer:
                    self.calls.certain.add((owner, name))
            if not value.receiver.exact:
                self.calls.possible.add((kind, name, BELOW))
            value = value.node
        if isinstance(value, Node):
            self.calls.certain.add(value)
            self.functions.append(value)
            for name in _CONSTRUCTORS:
                self.functions += [n for n in self.world.own(value, name) if isinstance(n, Node)]
