"""Python expressions as terms, and the calls that a function's body makes."""

import ast
import re
from collections.abc import Callable, Iterable

from gatewright.readers.symbols.objects import CLASS_BODY
from gatewright.readers.symbols.terms import (
    CALL,
    CALLABLE,
    DECLARED,
    PLAIN,
    SELF,
    UNKNOWN,
    Term,
    either,
    then,
)

Names = dict[str, list[Term]]
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

LITERALS = (ast.Constant, ast.JoinedStr, ast.Dict, ast.List, ast.Set, ast.Tuple)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# These call a function that is passed to them. Most others, such as `callable`, only look at it.
_CALLERS = re.compile(
    r"raises|warns|deprecated_call|assertRaises|assertRaisesRegex|assertWarns|assertWarnsRegex|map"
    r"|starmap|filter|reduce|partial|submit|to_thread|run_in_executor|Thread|benchmark|run|run_sync"
    r"|sorted"
)
_WRAPPERS = ("Optional", "Annotated", "Final", "ClassVar", "Awaitable")


def last_name(node: ast.AST) -> str:
    """`c` in `a.b.c`, `a.b.c(...)` or `c[...]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def truth(test: ast.expr) -> bool | None:
    """The value of a condition, where it is the same whenever the module is imported."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return {True: False, False: True, None: None}[truth(test.operand)]
    if isinstance(test, ast.BoolOp):
        decisive = isinstance(test.op, ast.Or)
        return decisive if decisive in map(truth, test.values) else None
    if isinstance(test, ast.Compare) and ast.unparse(test) == "__name__ == '__main__'":
        return False
    return bool(test.value) if isinstance(test, ast.Constant) else None


def imports(node: ast.Import | ast.ImportFrom) -> Iterable[tuple[str, Term]]:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            module = f"@{'.' * node.level}{node.module or ''}"
            yield alias.asname or alias.name, (module, f".{alias.name}")
        else:
            bound = alias.asname or alias.name.partition(".")[0]
            yield bound, (f"@{alias.name if alias.asname else bound}",)


class Walker:
    """`hoist` files a nested definition under a name of the module, and gives that name."""

    def __init__(self, names: Names, hoist: Callable[[Definition, Names], str]) -> None:
        self.names, self.hoist = names, hoist
        self.uses: dict[Term, None] = {}
        self.returns: list[Term] = []
        self.fields: list[tuple[str, Term]] = []  # assigned to attributes of `self`

    def annotation(self, node: ast.expr | None) -> list[Term]:
        """The values that a type allows; none if it says nothing."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            try:
                return self.annotation(ast.parse(node.value.strip(), mode="eval").body)
            except (SyntaxError, ValueError):
                return []
        if isinstance(node, ast.BinOp):
            return self.annotation(node.left) + self.annotation(node.right)
        if node is None or isinstance(node, ast.Constant):
            return []
        name = last_name(node)
        if name in ("Self", "Callable"):
            return [SELF if name == "Self" else CALLABLE]
        if not isinstance(node, ast.Subscript):
            return [] if name in ("Any", "object") else then(self.value(node), DECLARED)
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if name in _WRAPPERS or name == "Union":
            return [
                t for part in parts[: None if name == "Union" else 1] for t in self.annotation(part)
            ]
        return [] if name in ("type", "Type") else self.annotation(node.value)

    def value(self, node: ast.AST | None) -> list[Term]:
        """What an expression may be. Every call and attribute in it is recorded."""
        if isinstance(node, ast.Name):
            return self.names.get(node.id, [(node.id,)])
        if isinstance(node, ast.Attribute):
            return self.record(then(self.value(node.value), f".{node.attr}"))
        if isinstance(node, ast.Call):
            return self.call(node)
        if isinstance(node, ast.Await):
            return self.value(node.value)
        if isinstance(node, ast.IfExp):
            self.value(node.test)
            return either(self.value(node.body) + self.value(node.orelse))
        if isinstance(node, ast.NamedExpr):
            self.bind(node.target, self.value(node.value), False)
            return self.value(node.target)
        if isinstance(node, ast.Yield):
            self.returns += self.value(node.value)
        elif isinstance(node, (*_COMPREHENSIONS, ast.Lambda)):
            return self.nested(node)
        elif node:
            for child in ast.iter_child_nodes(node):
                self.value(child)
        return [PLAIN if isinstance(node, LITERALS) else UNKNOWN]

    def nested(self, node: ast.expr) -> list[Term]:
        outer, self.names = self.names, dict(self.names)
        if isinstance(node, ast.Lambda):
            self.names |= {a.arg: [UNKNOWN] for a in ast.walk(node.args) if isinstance(a, ast.arg)}
        for loop in getattr(node, "generators", ()):
            self.bind(loop.target, self.elements(loop.iter), False)
            for condition in loop.ifs:
                self.value(condition)
        for part in ("elt", "key", "value", "body"):
            self.value(getattr(node, part, None))
        self.names = outer
        return [CALLABLE if isinstance(node, ast.Lambda) else PLAIN]

    def elements(self, node: ast.expr) -> list[Term]:
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return either(term for element in node.elts for term in self.value(element))
        self.value(node)
        return [UNKNOWN]

    def record(self, terms: list[Term]) -> list[Term]:
        self.uses |= dict.fromkeys(terms)
        return terms

    def call(self, node: ast.Call) -> list[Term]:
        name, callees = last_name(node.func), self.value(node.func)
        for argument in [*node.args, *(keyword.value for keyword in node.keywords)]:
            passed = self.value(argument)
            if isinstance(argument, ast.Name | ast.Attribute):
                self.record(
                    then((t for t in passed if _CALLERS.fullmatch(name) or "@" in t[0][1:]), CALL)
                )
        texts = [
            a.value for a in node.args if isinstance(a, ast.Constant) and isinstance(a.value, str)
        ]
        if name in ("importorskip", "import_module") and texts:
            return [(f"@{texts[0]}",)]
        if name == "cast" and node.args[1:]:
            return self.value(node.args[1])
        if name == "super":
            return [UNKNOWN]
        return self.record(then(callees, CALL))

    def bind(self, target: ast.AST | None, terms: list[Term], conditional: bool) -> None:
        if isinstance(target, ast.Name):
            before = self.names.get(target.id, []) if conditional else []
            self.names[target.id] = either(before + terms)
        elif isinstance(target, ast.Tuple | ast.List | ast.Starred):
            for child in ast.iter_child_nodes(target):
                self.bind(child, [UNKNOWN], conditional)
        elif isinstance(target, ast.Attribute) and self.value(target.value) == [SELF]:
            self.fields += [(target.attr, term) for term in terms]
        else:
            self.value(target)

    def block(self, statements: list[ast.stmt], conditional: bool = False) -> None:
        for node in statements:
            self.statement(node, conditional)
            if isinstance(node, ast.Return | ast.Raise):
                break

    def statement(self, node: ast.stmt, conditional: bool) -> None:
        if isinstance(node, ast.Assign):
            terms = self.value(node.value)
            for target in node.targets:
                self.bind(target, terms, conditional)
        elif isinstance(node, ast.AnnAssign):
            terms = self.value(node.value)
            self.bind(node.target, self.annotation(node.annotation) or terms, conditional)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self.names |= {name: [term] for name, term in imports(node)}
        elif isinstance(node, Definition):
            self.definition(node)
        elif isinstance(node, ast.Return):
            self.returns += self.value(node.value) if node.value else []
        elif isinstance(node, ast.With | ast.AsyncWith):
            for item in node.items:
                entered = then(then(self.value(item.context_expr), ".__enter__"), CALL)
                self.bind(item.optional_vars, entered, conditional)
            self.block(node.body, conditional)
        elif isinstance(node, ast.If) and (known := truth(node.test)) is not None:
            self.block(node.body if known else node.orelse, conditional)
        elif isinstance(node, ast.For | ast.AsyncFor):
            self.bind(node.target, self.elements(node.iter), False)
            self.block(node.body, True)
            self.block(node.orelse, True)
        else:
            self.compound(node)

    def definition(self, node: Definition) -> None:
        key = self.hoist(node, self.names)
        self.names[node.name] = [(key,)]
        if isinstance(node, ast.ClassDef):
            self.record([(key, f".{CLASS_BODY}", CALL)])
        for decorator in node.decorator_list:
            self.record(then(self.value(decorator), CALL))
            # Whatever a decorator registers is there to be run, and may now be anything.
            self.record([(key, CALL)])
            self.names[node.name] = [(key,), UNKNOWN]

    def decorators(self, node: Definition) -> None:
        """Their arguments are left out: a condition for skipping a test tests nothing."""
        for decorator in node.decorator_list:
            self.record(then(self.value(getattr(decorator, "func", decorator)), CALL))

    def class_body(self, node: ast.ClassDef) -> None:
        """What runs when a class is defined."""
        self.decorators(node)
        for child in node.body:
            if isinstance(child, ast.ClassDef):
                self.class_body(child)
            elif isinstance(child, Definition):
                self.decorators(child)
            else:
                self.value(getattr(child, "value", None))

    def compound(self, node: ast.AST) -> None:
        if name := getattr(node, "name", None):  # bound by `except` or by a pattern
            self.names[name] = [UNKNOWN]
        for _, part in ast.iter_fields(node):
            parts = part if isinstance(part, list) else [part]
            if parts and isinstance(parts[0], ast.stmt):
                self.block(parts, True)
                continue
            for child in parts:
                if isinstance(child, ast.expr):
                    self.value(child)
                elif isinstance(child, ast.AST):
                    self.compound(child)
