"""The members of an enum or a constant table, in any language that has a grammar here."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gatewright.readers import syntax
from gatewright.readers.symbols.nodes import errors, field, line_of, spelling, unparsable
from gatewright.readers.symbols.rust import spelled
from gatewright.readers.symbols.sources import Unparsable

if TYPE_CHECKING:
    from tree_sitter import Node

_DECLARATIONS = {
    "enum": re.compile(r"enum_item|(enum|type_alias)_declaration|class_definition|assignment"),
    "table": re.compile(r"(const|static)_item|(augmented_)?assignment|variable_declarator"),
}
_TEXTS = ("string", "string_literal", "raw_string_literal", "template_string")
_LISTS = ("array_expression", "array", "list", "tuple", "set", "dictionary", "object", "token_tree")
# `{...} as const` has the table in its first part; `frozenset([...])` and `&[...]` in their last.
_IN_FIRST = re.compile(r"(as|satisfies)_expression|arguments|argument_list")
_IN_LAST = re.compile(
    r"(call|new|reference|parenthesized|closure)_expression|call|macro_invocation|block"
)
_FUNCTIONS = ("function_item", "function_definition", "function_declaration", "arrow_function")


def uncommented(source: bytes, grammar: str) -> str:
    """The source with its comments blanked, on the same lines."""
    text = bytearray(source)
    for node in _walk(syntax.parse(source, grammar).root_node):
        if node.type.endswith("comment"):
            span = slice(node.start_byte, node.end_byte)
            text[span] = bytes(byte if byte == 10 else 32 for byte in text[span])
    return text.decode()


def members(source: bytes, grammar: str, name: str, kind: str) -> list[tuple[str, int]] | None:
    """Each value of the "enum" or "table" and its line; None if there is none of that name."""
    root = syntax.parse(source, grammar).root_node
    found = [
        node
        for node in _walk(root, _FUNCTIONS)
        if _DECLARATIONS[kind].fullmatch(node.type)
        and name in (field(node, "name"), field(node, "left"))
    ]
    for error in (error for node in found or [root] for error in errors(node)):
        raise unparsable(error, grammar)
    parts = (n.child_by_field_name(part) for n in found for part in ("body", "value", "right"))
    read = _variants if kind == "enum" else _keys
    return [value for part in parts if part for value in read(part)] if found else None


def _walk(root: "Node", closed: tuple[str, ...] = ()) -> Iterator["Node"]:
    stack = [root]
    while stack:
        yield (node := stack.pop())
        if node.type not in closed:
            stack += reversed(node.named_children)


def _text(node: "Node") -> tuple[str, int]:
    inner = (c for c in node.named_children if c.type not in ("string_start", "string_end"))
    return "".join(map(spelling, inner)) if node.type in _TEXTS else spelling(node), line_of(node)


def _variants(body: "Node") -> Iterator[tuple[str, int]]:
    if body.type not in ("enum_variant_list", "enum_body", "block"):  # a union of literals
        yield from (_text(node) for node in _walk(body) if node.type in _TEXTS)
        return
    attributes: tuple[str, ...] = ()
    for child in body.named_children:
        if child.type == "attribute_item":
            attributes += (spelling(child.named_child(0)),)
        elif child.type == "expression_statement":
            member = child.children[0]
            if member.child_by_field_name("right") and not field(member, "left").startswith("_"):
                yield field(member, "left"), line_of(child)
        elif body.type != "block" and not child.type.endswith("comment"):
            name, line = _text(child.child_by_field_name("name") or child)
            yield from [(name.removeprefix("r#"), line)] * spelled.shipped(attributes)
            attributes = ()


def _keys(value: "Node") -> Iterator[tuple[str, int]]:
    node = value
    while (_IN_FIRST.fullmatch(node.type) or _IN_LAST.fullmatch(node.type)) and _rows(node):
        node = _rows(node)[0 if _IN_FIRST.fullmatch(node.type) else -1]
    if node.type == "binary_operator":
        yield from (key for side in node.named_children for key in _keys(side))
    elif node.type == "keyword_argument":
        assert node.parent
        yield from map(_key, _rows(node.parent))
    elif node.type == "token_tree":  # `phf_map! {"a" => 1}`, `vec!["a"]`
        pairs = zip(node.children, node.children[1:-1], strict=False)
        yield from (
            _key(row)
            for before, row in pairs
            if before.type in (",", "[", "{", "(")
            and row.is_named
            and not row.type.endswith("comment")
        )
    elif node.type in _LISTS:
        yield from map(_key, _rows(node))
    else:
        raise Unparsable(line_of(value), "this table is computed, so its values cannot be read")


def _rows(table: "Node") -> list["Node"]:
    return [
        row for row in table.named_children if not row.type.endswith(("comment", "attribute_item"))
    ]


def _key(row: "Node") -> tuple[str, int]:
    if "splat" in row.type or row.type == "spread_element":
        raise Unparsable(line_of(row), "this table takes in another, whose values cannot be read")
    named = row.type in ("pair", "keyword_argument", "method_definition")
    label = named and (row.child_by_field_name("key") or row.child_by_field_name("name"))
    return _text(label or next((node for node in _walk(row) if node.type in _TEXTS), row))
