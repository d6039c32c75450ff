"""What a module's `__all__` holds, in the forms that can be followed without running it."""

import ast
from typing import NamedTuple

from gatewright.readers.symbols.python.bodies import Walker, last_name
from gatewright.readers.symbols.terms import Term


class All(NamedTuple):
    line: int
    names: tuple[str, ...] = ()
    others: tuple[Term, ...] = ()  # modules whose `__all__` is part of it
    complete: bool = True


class Collector:
    """Is shown the module's statements in order, with those of every branch."""

    def __init__(self, walker: Walker, imported: dict[str, Term]) -> None:
        self.walker, self.imported = walker, imported
        self.lists: dict[str, All] = {}
        self.understood: set[ast.AST] = set()

    def see(self, node: ast.stmt, conditional: bool) -> None:
        if isinstance(node, ast.ImportFrom) and any(a.name == "__all__" for a in node.names):
            for alias in (a for a in node.names if a.name == "__all__"):
                name = alias.asname or alias.name
                self.lists[name] = All(node.lineno, others=(self.imported[name][:1],))
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    self.add(
                        target,
                        self.read(node.value),
                        conditional or isinstance(node, ast.AugAssign),
                    )
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call) and call.args:
            owner, verb = getattr(call.func, "value", None), last_name(call)
            if not isinstance(owner, ast.Name) or owner.id not in self.lists:
                return
            if verb in ("append", "insert", "extend"):
                self.add(owner, (self.read if verb == "extend" else self.one)(call.args[-1]), True)
            elif verb == "remove" and not conditional:
                before, gone = self.lists[owner.id], self.one(call.args[0]).names
                self.lists[owner.id] = before._replace(
                    names=tuple(n for n in before.names if n not in gone)
                )

    def add(self, target: ast.Name, more: All, keep: bool) -> None:
        self.understood.add(target)
        before = [self.lists[target.id]] if keep and target.id in self.lists else []
        self.lists[target.id] = _joined(target.lineno, [*before, more])

    def one(self, node: ast.expr) -> All:
        if isinstance(node, ast.Starred):
            return self.read(node.value)
        if isinstance(node, ast.Attribute) and node.attr == "__name__":
            return All(0, (last_name(node.value),))
        value = node.value if isinstance(node, ast.Constant) else None
        return All(0, (value,)) if isinstance(value, str) else All(0, complete=False)

    def read(self, node: ast.expr) -> All:
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return _joined(0, [self.one(element) for element in node.elts])
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.BitOr):
            return _joined(0, [self.read(node.left), self.read(node.right)])
        if isinstance(node, ast.Attribute) and node.attr == "__all__":
            return All(0, others=tuple(self.walker.value(node.value)))
        if isinstance(node, ast.Call):
            name, owner = last_name(node), getattr(node.func, "value", None)
            if name in ("list", "tuple", "sorted", "set") and node.args:
                return self.read(node.args[0])
            if name == "copy" and owner:
                return self.read(owner)
            if name == "split" and not node.args and isinstance(owner, ast.Constant):
                return All(0, tuple(str(owner.value).split()))
        return self.lists.get(getattr(node, "id", ""), All(0, complete=False))

    def result(self, nodes: list[ast.AST]) -> All | None:
        """Incomplete if something else, such as an `@export` decorator, adds to it."""
        found = self.lists.get("__all__")
        for node in nodes if found else ():
            grows = isinstance(node, ast.Attribute) and node.attr in ("append", "extend", "insert")
            target = getattr(node, "value" if grows else "target", None)
            if found and getattr(target, "id", "") == "__all__" and target not in self.understood:
                found = found._replace(complete=False)
        return found


def _joined(line: int, parts: list[All]) -> All:
    names = tuple(name for part in parts for name in part.names)
    others = tuple(other for part in parts for other in part.others)
    return All(line, names, others, all(part.complete for part in parts))
