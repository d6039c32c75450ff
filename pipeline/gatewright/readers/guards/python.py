"""Guards in Python."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gatewright.readers.guards import conditions
from gatewright.readers.guards.conditions import Dialect, Edit, Scope, field, parts, text

if TYPE_CHECKING:
    from tree_sitter import Node

_REJECTS = (
    rb"raise\b|assert False\b|return (True|False)\Z|return [\w.]*(Error|Exception)\("
    rb"|(return )?((sys\.|os\._)?exit|(flask\.)?abort|(parser|self|ctx)\.(error|fail))\("
)
_NOT_A_CHECK = re.compile(rb"__name__ == |(\w+\.)?TYPE_CHECKING\Z")


def _if(node: "Node", scope: Scope) -> Iterator[Edit]:
    clauses = [node, *node.children_by_field_name("alternative")]
    for clause, following in zip(clauses, [*clauses[1:], None], strict=True):
        condition, then = field(clause, "condition"), field(clause, "consequence")
        if not _NOT_A_CHECK.match(text(condition)):
            otherwise = following or conditions.fallen_into(node, then)
            yield from conditions.branching(condition, then, otherwise, scope)


def _case(node: "Node", scope: Scope) -> Iterator[Edit]:
    for condition in parts(field(node, "guard")):
        yield from conditions.branching(condition, field(node, "consequence"), None, scope)


def _assert(node: "Node", scope: Scope) -> Iterator[Edit]:
    return conditions.removed(parts(node)[0], True, scope)


def _return(node: "Node", scope: Scope) -> Iterator[Edit]:
    for value in parts(node):
        yield from conditions.predicate(value, scope)


def _inside(node: "Node") -> Iterator["Node | Edit"]:
    if node.type == "comparison_operator" and len(terms := parts(node)) == 3:
        # `low <= x < high` is two checks.
        whole, start = text(node), node.start_byte
        left, right = whole[: terms[1].end_byte - start], whole[terms[1].start_byte - start :]
        yield Edit(start, node.end_byte, right, left, True)
        yield Edit(start, node.end_byte, left, right, True)
    name = text(field(node, "function")) if node.type == "call" else b""
    if name in (b"all", b"any", b"bool") and (arguments := field(node, "arguments")):
        for argument in parts(arguments) if arguments.type == "argument_list" else [arguments]:
            if argument.type in ("list", "tuple"):
                yield from _members(argument, answer=name == b"all")
            else:
                yield field(argument, "body") or argument


def _members(collection: "Node", answer: bool) -> Iterator["Node | Edit"]:
    for member in parts(collection):
        if member.type != "list_splat":
            edited = b"(%s)%s" % (text(member), DIALECT.fixes[answer])
            yield Edit(member.start_byte, member.end_byte, edited, text(member), answer)
            yield member


DIALECT = Dialect(
    _REJECTS,
    (b" and False", b" or True"),
    ("function_definition", "class_definition"),
    {
        "if_statement": _if,
        "case_clause": _case,
        "assert_statement": _assert,
        "return_statement": _return,
    },
    _inside,
)
