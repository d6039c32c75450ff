"""Guards in TypeScript and JavaScript."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gatewright.readers.guards import conditions
from gatewright.readers.guards.conditions import Dialect, Edit, Scope, field, parts, text

if TYPE_CHECKING:
    from tree_sitter import Node

_REJECTS = (
    rb"throw\b|return (true|false);?\Z|(return )?(process\.exit|(Promise\.)?reject)\("
    rb"|return err\(|(return )?(\w+\()?new [\w.]*Error\b"
)
_ASSERTS_TRUTH = re.compile(rb"assert(\.ok|\.strict)?|console\.assert|invariant")


def _if(node: "Node", scope: Scope) -> Iterator[Edit]:
    then = field(node, "consequence")
    otherwise = field(node, "alternative") or conditions.fallen_into(node, then)
    return conditions.branching(field(node, "condition"), then, otherwise, scope)


def _call(node: "Node", scope: Scope) -> Iterator[Edit]:
    callee, arguments = field(node, "function"), parts(field(node, "arguments"))
    if not callee or not arguments or callee.end_byte - callee.start_byte > 40:
        return
    if _ASSERTS_TRUTH.fullmatch(text(callee)):
        yield from conditions.removed(arguments[0], True, scope)
    elif re.fullmatch(rb"assert\.\w+", text(callee)):
        edited = b"void [%s]" % b", ".join(map(text, arguments))
        yield Edit(node.start_byte, node.end_byte, edited, text(node), True)


def _return(node: "Node", scope: Scope) -> Iterator[Edit]:
    for value in parts(node):
        yield from conditions.predicate(value, scope)


def _arrow(node: "Node", scope: Scope) -> Iterator[Edit]:
    """`const isEven = (n) => ...` is a predicate, but a callback is part of its caller."""
    body = field(node, "body")
    if body and body.type != "statement_block" and node.parent and field(node.parent, "name"):
        yield from conditions.predicate(body, scope)


def _inside(node: "Node") -> Iterator["Node"]:
    callee = field(node, "function") if node.type == "call_expression" else None
    if callee and text(field(callee, "property")) in (b"every", b"some"):
        for callback in parts(field(node, "arguments")):
            yield from filter(None, [field(callback, "body")])


DIALECT = Dialect(
    _REJECTS,
    (b" && false", b" || true"),
    (
        *("function_declaration", "generator_function_declaration", "function_expression"),
        *("arrow_function", "method_definition", "class_declaration", "abstract_class_declaration"),
    ),
    {
        "if_statement": _if,
        "call_expression": _call,
        "return_statement": _return,
        "arrow_function": _arrow,
    },
    _inside,
)
