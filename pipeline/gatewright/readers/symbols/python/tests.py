"""The tests that pytest would collect from a file, unittest's among them."""

import os
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from gatewright.readers.symbols.model import Calls, Flaw, Test
from gatewright.readers.symbols.objects import Foreign, Node, Value, enclosing
from gatewright.readers.symbols.python import marks, settings
from gatewright.readers.symbols.python.modules import Modules
from gatewright.readers.symbols.reach import reach
from gatewright.readers.symbols.sources import Sources, nearest
from gatewright.readers.symbols.terms import Term

if TYPE_CHECKING:
    from gatewright.readers.junit import Case

_SET_UP = ("setUp", "setUpClass", "asyncSetUp", "setup_method", "setup_class", "tearDown")
_PLAIN_FIXTURES = ("tmp_path", "monkeypatch", "capsys", "capfd", "caplog", "request")
_UNCOLLECTED = Flaw("not-a-test", "pytest does not collect its file")
_MISNAMED = Flaw("not-a-test", "it is not named as a test")


class Suite(Modules):
    def __init__(self, sources: Sources, library: str | None) -> None:
        super().__init__(sources, library)
        self._fixtures: dict[Node, dict[str, list[Node]]] = {}

    def tests(self, path: str) -> list[Test]:
        naming = settings.naming(self.sources, path)
        flaw = None if naming.collects(path) else _UNCOLLECTED
        return list(self.within([self.file(path)], (), naming, flaw))

    def within(
        self, chain: list[Node], names: tuple[str, ...], naming: settings.Naming, flaw: Flaw | None
    ) -> Iterator[Test]:
        """`chain` is the module, and then the classes that lead here."""
        owners = self.lineage(chain[-1]) if names else chain
        prefixes = ("test",) if self.is_unittest(chain[-1]) else naming.python_functions
        for name, owner in {n: o for o in reversed(owners) for n in o.scope.names}.items():
            decl = owner.scope.names[name][-1]
            imported = not hasattr(decl, "marks") and not name.lower().startswith("test")
            node = None if imported or "@" in name else self.own(owner, name)[-1]
            if not isinstance(node, Node) or node in chain:
                continue
            if node.kind == "class":
                inner = flaw or self.class_flaw(node, name, naming)
                yield from self.within([*chain, node], (*names, name), naming, inner)
            elif node.function:
                found = None if settings.matches(name, prefixes) else _MISNAMED
                yield Test(
                    (*names, name),
                    self.sources.at(node.file, node.decl.line),
                    flaw or found or self.marked(chain, node),
                    partial(self.calls, chain, node),
                    partial(self.reported_as, chain[0].file, (*names, name)),
                )

    def is_unittest(self, node: Node) -> bool:
        lineage = self.lineage(node) if node.kind == "class" else []
        bases = (self.value(term, n.parent or n) for n in lineage for term in n.scope.bases)
        return any(isinstance(base, Foreign) and base.name.endswith("TestCase") for base in bases)

    def class_flaw(self, node: Node, name: str, naming: settings.Naming) -> Flaw | None:
        if self.is_unittest(node):
            return None
        if not settings.matches(name, naming.python_classes):
            return Flaw("not-a-test", f"{name} is not named as a test class")
        if self.definer(node, "__init__") or self.definer(node, "__new__"):
            return Flaw("not-a-test", f"pytest leaves out {name}, which has a constructor")
        return None

    def marks_of(self, node: Node) -> Iterator[Term]:
        for owner in self.lineage(node) if node.kind == "class" else [node]:
            for mark in owner.decl.marks:
                stored = None if mark[0].startswith("=") else self.value(mark, owner)
                yield from stored.scope.marks if isinstance(stored, Node) else [mark]

    def marked(self, chain: list[Node], test: Node) -> Flaw | None:
        if self.fixture_name(test):
            return Flaw("not-a-test", "it is a fixture")
        for node in chain:
            if next((m[1] for m in self.marks_of(node) if m[0] == marks.HIDDEN), ""):
                return Flaw("not-a-test", "`__test__ = False` hides it")
        nodes = [*chain, *self.prepared(chain, test)]
        why = next((m[1] for n in nodes for m in self.marks_of(n) if m[0] == marks.SKIPPED), None)
        return Flaw("skipped", why) if why else None

    def fixture_name(self, node: Node, name: str = "?") -> str:
        return next((m[1] or name for m in node.decl.marks if m[0] == marks.FIXTURE), "")

    def fixtures(self, scope: Node) -> dict[str, list[Node]]:
        """Those in sight of a class or module, the closest of each name first."""
        if scope not in self._fixtures:
            near = [n for s in enclosing(scope) for n in (self.lineage(s) if s.parent else [s])]
            shared = map(self.file, nearest(scope.file, self.sources.root, "conftest.py"))
            found = self._fixtures.setdefault(scope, {})
            for owner in dict.fromkeys([*near, *shared]):
                for name, decls in owner.scope.names.items():
                    if any(mark[0] == marks.FIXTURE for mark in getattr(decls[-1], "marks", ())):
                        node = self.own(owner, name)[-1]
                        assert isinstance(node, Node)
                        found.setdefault(self.fixture_name(node, name), []).append(node)
        return self._fixtures[scope]

    def fixture_value(self, name: str, scope: Node) -> Value:
        visible = self.fixtures(scope.parent if scope.function and scope.parent else scope)
        fixture = next((node for node in visible.get(name, ()) if node is not scope), None)
        return self.result(fixture) if fixture else Foreign("") if name in _PLAIN_FIXTURES else None

    def prepared(self, chain: list[Node], test: Node) -> list[Node]:
        """The test, and the fixtures and set-up methods that run for it."""
        visible = self.fixtures(chain[-1])
        found = [test, *(n[0] for n in visible.values() if (marks.AUTOUSE,) in n[0].decl.marks)]
        wanted = [m[1] for n in [*chain, test] for m in self.marks_of(n) if m[0] == marks.USES]
        for node in found:
            wanted += node.function.parameters if node.function else ()
            found += dict.fromkeys(
                visible[n][0] for n in wanted if n in visible and visible[n][0] not in found
            )
            wanted = []
        owners = ((self.definer(chain[-1], name), name) for name in _SET_UP if chain[1:])
        return found + [
            n for o, name in owners if o for n in self.own(o, name) if isinstance(n, Node)
        ]

    def calls(self, chain: list[Node], test: Node) -> Calls:
        return reach(self, self.prepared(chain, test), test.file)

    def reported_as(self, file: str, names: tuple[str, ...], case: "Case", folder: str) -> bool:
        """pytest writes the path from its root folder, and then the classes, with dots."""
        classes = "".join(f".{name}" for name in names[:-1])
        if case.name.partition("[")[0] != names[-1] or not case.classname.endswith(classes):
            return False
        module = case.classname.removesuffix(classes)
        if not file.removesuffix(".py").replace("/", ".").endswith(f".{module}"):
            return False
        other = f"{folder}/{module.replace('.', '/')}.py"
        return other == file or not os.path.isfile(other)
