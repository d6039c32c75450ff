"""The definitions of one Python file, as plain values."""

import ast
import sys
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from gatewright.readers.symbols.objects import CLASS_BODY, Alias, Decl, Function, Scope
from gatewright.readers.symbols.python import attached, marks
from gatewright.readers.symbols.python.bodies import (
    Definition,
    Names,
    Walker,
    imports,
    last_name,
    truth,
)
from gatewright.readers.symbols.python.dunder_all import All, Collector
from gatewright.readers.symbols.sources import Unparsable
from gatewright.readers.symbols.terms import CALLABLE, SELF, UNKNOWN, Term, either

Callable = ast.FunctionDef | ast.AsyncFunctionDef

_WRAPPERS = ("staticmethod", "classmethod", "cache", "lru_cache", "wraps", "deprecated")
_MAKERS = ("partial", "partialmethod", "attrgetter", "itemgetter", "methodcaller")


class Outline(NamedTuple):
    scope: Scope
    all: All | None = None
    imported: frozenset[str] = frozenset()  # names that an import binds
    offered: frozenset[str] = frozenset()  # of those, the unused and the `import a as a`
    runs: tuple[Term, ...] = ()  # what importing it imports
    attaches: tuple[tuple[str, int], ...] = ()  # see `attached.places`


def parse(source: bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError) as error:
        version = "{}.{}".format(*sys.version_info)
        message = f"Python {version} cannot parse this: {getattr(error, 'msg', error)}"
        raise Unparsable(getattr(error, "lineno", 0) or 0, message) from None


def outline(source: bytes, bodies: bool) -> Outline:
    """With `bodies`, also what each function calls. Raises Unparsable."""
    tree = parse(source)
    outliner = _Outliner(bodies)
    walker = Walker({}, outliner.hoist)
    imported: dict[str, Term] = {}
    collector, explicit = Collector(walker, imported), set()
    statements, nodes = list(_flattened(tree.body)), list(ast.walk(tree))
    runs: list[Term] = []
    for node, conditional, typing in statements:
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported |= imports(node)
            explicit |= {alias.name for alias in node.names if alias.asname == alias.name}
            whole = [(f"@{alias.name}",) for alias in node.names if isinstance(node, ast.Import)]
            runs += [] if typing else whole or [term for _, term in imports(node)]
        collector.see(node, conditional)
    scope = outliner.scope("module", 1, tree.body, {})
    defined = {
        n for n, decls in scope.names.items() if not all(isinstance(d, Alias) for d in decls)
    }
    names = frozenset(imported.keys() - defined)
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    return Outline(
        scope._replace(names={**scope.names, **outliner.hoisted}, marks=marks.of_body(tree.body)),
        collector.result(nodes),
        names,
        frozenset((names - used) | explicit),
        tuple(runs),
        tuple(attached.places(nodes, {node for node, _, _ in statements})),
    )


def _flattened(
    body: list[ast.stmt], conditional: bool = False, typing: bool = False
) -> Iterator[tuple[ast.stmt, bool, bool]]:
    """Each statement of this scope, whether a branch holds it, and whether only checkers see it."""
    for node in body:
        if isinstance(node, ast.If):
            checking, known = last_name(node.test) == "TYPE_CHECKING", truth(node.test)
            if known is not False:
                yield from _flattened(node.body, True, typing or checking)
            if known is not True:
                yield from _flattened(node.orelse, conditional or not checking, typing)
        elif isinstance(node, ast.Try | ast.TryStar | ast.With | ast.For | ast.While | ast.Match):
            parts = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
            for part in parts:
                for field in ("body", "orelse", "finalbody"):
                    yield from _flattened(getattr(part, field, []), True, typing)
        else:
            yield node, conditional, typing


class _Outliner:
    def __init__(self, bodies: bool) -> None:
        self.bodies = bodies
        self.hoisted: dict[str, list[Decl]] = {}

    def hoist(self, node: Definition, outer: Names) -> str:
        key = f"{node.name}@{node.lineno}"
        inner: Names = {**outer, node.name: [(key,)]}
        self.hoisted[key] = [self.definition(node, inner, None)]
        return key

    def scope(self, kind: str, line: int, body: list[ast.stmt], outer: Names) -> Scope:
        walker = Walker(dict(outer), self.hoist)
        names: dict[str, list[Decl]] = {}
        fields: list[tuple[str, Term]] | None = [] if kind == "class" else None
        stars, real = [], set()
        for node, conditional, typing in _flattened(body):
            for name, decl in self.bindings(node, walker, fields):
                if name == "*" and isinstance(decl, Alias):
                    stars.append(decl.term[:1])
                elif not _rewraps(node, name) or name not in names:
                    names[name] = _or(names.get(name, []), decl) if conditional else [decl]
                    # A bare annotation binds nothing.
                    if not typing and not (isinstance(node, ast.AnnAssign) and not node.value):
                        real.add(name)
            if isinstance(node, ast.Delete):
                real -= {getattr(target, "id", "") for target in node.targets}
        assigned: dict[str, set[Term]] = {}
        for name, term in fields or ():
            assigned.setdefault(name, set()).add(term)
        for name, terms in assigned.items():
            if name not in names or isinstance(names[name][0], Alias):
                names[name] = [Alias(line, terms.pop() if len(terms) == 1 else UNKNOWN)]
        return Scope(kind, line, names, tuple(stars), frozenset(names.keys() - real))

    def bindings(
        self, node: ast.stmt, walker: Walker, fields: list[tuple[str, Term]] | None
    ) -> Iterator[tuple[str, Decl]]:
        if isinstance(node, Definition):
            if not any(last_name(d) == "type_check_only" for d in node.decorator_list):
                yield node.name, self.definition(node, walker.names, fields)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield from ((name, Alias(node.lineno, term)) for name, term in imports(node))
        elif isinstance(node, ast.AnnAssign) and not node.value:
            terms = walker.annotation(node.annotation)
            yield (
                last_name(node.target),
                Alias(node.lineno, terms[0] if len(terms) == 1 else UNKNOWN),
            )
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                for name, value in _pairs(target, node.value):
                    yield from ((name, decl) for decl in _assigned(value, node.lineno, walker))

    def definition(
        self, node: Definition, outer: Names, fields: list[tuple[str, Term]] | None
    ) -> Function | Scope:
        walker = Walker(dict(outer), self.hoist)
        if isinstance(node, ast.ClassDef):
            plain = (base.value if isinstance(base, ast.Subscript) else base for base in node.bases)
            bases = tuple(term for base in plain for term in walker.value(base))
            found = marks.of_decorators(node.decorator_list) + marks.of_body(node.body)
            scope = self.scope("class", node.lineno, node.body, outer)
            names = dict(scope.names)
            if self.bodies:
                walker.class_body(node)
                names[CLASS_BODY] = [Function(node.lineno, uses=tuple(walker.uses))]
            return scope._replace(names=names, bases=bases, marks=found)
        decorators = [last_name(decorator) for decorator in node.decorator_list]
        is_property = any(
            d.lower().endswith("property") or d in ("setter", "getter", "deleter")
            for d in decorators
        )
        declared = walker.annotation(node.returns)
        parameters = [a for a in ast.walk(node.args) if isinstance(a, ast.arg)]
        if not self.bodies:
            returns = _plainly_returned(node, fields is not None) or declared
            return Function(node.lineno, tuple(returns), (), is_property)
        walker.decorators(node)
        cases = marks.parametrized(node, walker)
        for argument in parameters:
            given = cases.get(argument.arg) or [
                (f"${argument.arg}",) if marks.takes_fixtures(node) else UNKNOWN
            ]
            walker.names[argument.arg] = walker.annotation(argument.annotation) or given
        if fields is not None and parameters and "staticmethod" not in decorators:
            walker.names[parameters[0].arg] = [SELF]
        walker.block(node.body)
        if fields is not None:
            fields += walker.fields
        # A generator gives what it yields only to pytest, as a fixture.
        generates = any(isinstance(n, ast.Yield) for n in ast.walk(node))
        inferred = [] if generates and "fixture" not in decorators else walker.returns
        return Function(
            node.lineno,
            tuple(either(inferred if generates else declared or inferred)),
            tuple(walker.uses),
            is_property,
            marks.of_decorators(node.decorator_list) + marks.of_body(node.body),
            tuple(a.arg for a in parameters if a.arg not in cases),
        )


def _or(earlier: list[Decl], decl: Decl) -> list[Decl]:
    """A class that two branches define is one class, with the members of both."""
    twin = earlier[-1] if earlier else None
    if not (isinstance(twin, Scope) and isinstance(decl, Scope)):
        return [*earlier, decl]
    real = (twin.names.keys() - twin.hidden) | (decl.names.keys() - decl.hidden)
    names = {**twin.names, **decl.names}
    bases, hidden = twin.bases + decl.bases, frozenset(names.keys() - real)
    return [*earlier[:-1], decl._replace(names=names, bases=bases, hidden=hidden)]


def _plainly_returned(node: Callable, method: bool) -> list[Term]:
    """What its last line shows that it returns: its receiver, or a function that it makes."""
    last = node.body[-1].value if isinstance(node.body[-1], ast.Return) else None
    if isinstance(last, ast.Call) and last_name(last) in ("cast", "update_wrapper") and last.args:
        last = last.args[-1 if last_name(last) == "cast" else 0]
    made = {child.name for child in node.body if isinstance(child, Callable)}
    if isinstance(last, ast.Lambda) or getattr(last, "id", None) in made:
        return [CALLABLE]
    return [SELF] if method and getattr(last, "id", "") == "self" else []


def _pairs(target: ast.expr, value: ast.expr | None) -> Iterator[tuple[str, ast.expr | None]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Tuple | ast.List):
        values: list[ast.expr | None] = list(getattr(value, "elts", ()))
        for index, element in enumerate(target.elts):
            yield from _pairs(element, values[index] if len(values) == len(target.elts) else None)


def _assigned(value: ast.expr | None, line: int, walker: Walker) -> list[Decl]:
    if isinstance(value, ast.Call):
        name = last_name(value)
        if name.lower().endswith("property") or name in _MAKERS:
            return [Function(line, is_property=name not in _MAKERS)]
        if name in _WRAPPERS and value.args:
            return _assigned(value.args[0], line, walker)
    if value and marks.is_mark(value):
        return [Scope("object", line, {}, marks=marks.of_decorators([value]))]
    return [Alias(line, term) for term in walker.value(value)]


def _rewraps(node: ast.stmt, name: str) -> bool:
    """`f = decorator(f)` leaves `f` what it was."""
    value = node.value if isinstance(node, ast.Assign) else None
    return isinstance(value, ast.Call) and any(getattr(a, "id", "") == name for a in value.args)
