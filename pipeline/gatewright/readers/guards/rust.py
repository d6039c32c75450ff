"""Guards in Rust. Tests that share a file with the code are left alone."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gatewright.readers import syntax
from gatewright.readers.guards import conditions
from gatewright.readers.guards.conditions import Dialect, Edit, Scope, field, parts, text

if TYPE_CHECKING:
    from tree_sitter import Node

_REJECTS = (
    rb"(return\s+)?((\w+::)*(Err\(|(panic|unreachable|bail)!|process::(exit|abort)\()|Some\(Err\()"
    rb"|return\s+(true|false);?\Z"
)
_ASSERTION = re.compile(rb"(?:\w+::)*(?:(?:debug_)?assert(_eq|_ne)?|ensure)")
_LEAD = b"const _: _ = "  # makes a file of an expression


def _children(node: "Node") -> Iterator["Node"]:
    skip = False
    for child in node.named_children:
        if child.type == "inner_attribute_item" and syntax.marks_test(child):
            return
        if child.type == "attribute_item":
            skip = skip or syntax.marks_test(child)
        elif not child.is_extra:
            if not skip:
                yield child
            skip = False


def _if(node: "Node", scope: Scope) -> Iterator[Edit]:
    condition, then = field(node, "condition"), field(node, "consequence")
    otherwise = field(node, "alternative")
    if condition and condition.type not in ("let_condition", "let_chain"):
        statement = node.parent if node.parent and len(parts(node.parent)) == 1 else node
        otherwise = otherwise or conditions.fallen_into(statement, then)
        yield from conditions.branching(condition, then, otherwise, scope)
    elif condition and then and scope.rejecting(then):
        # A pattern cannot be given another answer, so the branch is switched off instead.
        if not otherwise:
            edited = b"{ if false %s }" % text(then)
            yield Edit(then.start_byte, then.end_byte, edited, text(condition), False)
        for operand in parts(condition) if condition.type == "let_chain" else ():
            if operand.type != "let_condition":
                yield from conditions.fix(operand, True, scope, enclosed=True)


def _arm(node: "Node", scope: Scope) -> Iterator[Edit]:
    pattern = field(node, "pattern")
    condition = field(pattern, "condition") if pattern else None
    if condition and not condition.type.startswith("let_"):
        yield from conditions.branching(condition, field(node, "value"), None, scope)


def _macro(node: "Node", scope: Scope) -> Iterator[Edit]:
    if not (assertion := _ASSERTION.fullmatch(text(field(node, "macro")))):
        return
    arguments = _arguments(parts(node)[-1])
    first, start = next(arguments, (None, 0))
    if first and not assertion[1]:
        shift = start - len(_LEAD)
        alone = Scope(first, scope.name, scope.dialect, scope.rejects)
        for edit in conditions.removed(first, True, alone):
            yield edit._replace(start=edit.start + shift, end=edit.end + shift)
    elif first and (second := next(arguments, None)):
        edited = b"{ let _ = (%s) == (%s); }" % (text(first), text(second[0]))
        yield Edit(node.start_byte, node.end_byte, edited, text(node), True)


def _arguments(tokens: "Node") -> Iterator[tuple["Node", int]]:
    """A macro's arguments are only tokens. Each is parsed here, and comes with where it starts."""
    source, start = text(tokens), 1
    ends = [token for token in tokens.children if token.type == ","] + tokens.children[-1:]
    for end in (token.start_byte - tokens.start_byte for token in ends[:16]):
        file = syntax.parse(_LEAD + source[start:end] + b"\n;", "rust").root_node
        # The comma of `f::<A, B>()` ends no argument, and what is before it does not parse.
        if not file.has_error and (value := field(file.children[0], "value")):
            yield value, tokens.start_byte + start
            start = end + 1


def _function(node: "Node", scope: Scope) -> Iterator[Edit]:
    if text(field(node, "return_type")) == b"bool":
        for tail in parts(field(node, "body"))[-1:]:
            if not tail.type.endswith(("_statement", "_item", "_declaration")):
                yield from conditions.predicate(tail, scope)


def _return(node: "Node", scope: Scope) -> Iterator[Edit]:
    if text(field(scope.node, "return_type")) == b"bool":
        for value in parts(node):
            yield from conditions.predicate(value, scope)


def _inside(node: "Node") -> Iterator["Node"]:
    callee = field(node, "function") if node.type == "call_expression" else None
    if callee and text(field(callee, "field")) in (b"all", b"any", b"is_some_and", b"is_none_or"):
        for closure in parts(field(node, "arguments")):
            yield from filter(None, [field(closure, "body")])
    elif node.type == "block":
        yield from parts(node)[-1:]


DIALECT = Dialect(
    _REJECTS,
    (b" && false", b" || true"),
    ("function_item", "impl_item", "trait_item", "mod_item"),
    {
        "if_expression": _if,
        "match_arm": _arm,
        "macro_invocation": _macro,
        "function_item": _function,
        "return_expression": _return,
    },
    _inside,
    _children,
)
