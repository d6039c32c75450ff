"""Code that may give a class or a module functions which no definition there shows."""

import ast
from collections.abc import Iterator

from gatewright.readers.symbols.python.bodies import LITERALS, last_name

_NAMESPACES = ("globals", "locals", "vars")
_CTYPES = ("restype", "argtypes", "errcheck")
_METHODS = ("property", "classmethod", "staticmethod", "partialmethod")


def places(nodes: list[ast.AST], on_import: set[ast.stmt]) -> Iterator[tuple[str, int]]:
    """What each one among a module's `nodes` uses, and its line."""
    defined = {n.name for n in nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)}
    for node in nodes:
        if isinstance(node, ast.Call) and (what := _call(node)):
            yield what, node.lineno
        if not isinstance(node, ast.Assign):
            continue
        # In a function, most assignments store data. On import, few do.
        doubtful = _is_function(node.value, defined) or (
            node in on_import and not isinstance(node.value, LITERALS)
        )
        for target in node.targets:
            if isinstance(target, ast.Subscript) and _is_namespace(target.value):
                yield f"`{last_name(target)}()`", node.lineno
            elif (
                doubtful
                and isinstance(target, ast.Attribute)
                and _is_open(target.value, target.attr)
            ):
                yield "an assignment to an attribute", node.lineno


def _call(node: ast.Call) -> str:
    name = getattr(node.func, "id", "")
    if name == "setattr" and node.args[1:]:
        attribute = node.args[1].value if isinstance(node.args[1], ast.Constant) else ""
        return "`setattr`" if _is_open(node.args[0], str(attribute)) else ""
    owner = getattr(node.func, "value", None)
    if owner and _is_namespace(owner) and last_name(node) in ("update", "setdefault"):
        return f"`{last_name(owner)}()`"
    return "`exec`" if name == "exec" else ""


def _is_namespace(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and last_name(node) in _NAMESPACES and not node.args


def _is_open(owner: ast.expr, attribute: str) -> bool:
    """Whether it is a public name on something that may be a class or a module."""
    while isinstance(owner, ast.Attribute) and owner.attr != "__class__":
        owner = owner.value
    return getattr(owner, "id", "") != "self" and not attribute.startswith(("_", *_CTYPES))


def _is_function(value: ast.expr, defined: set[str]) -> bool:
    made = isinstance(value, ast.Call) and last_name(value) in _METHODS
    return made or isinstance(value, ast.Lambda) or getattr(value, "id", "") in defined
