"""Small questions about tree-sitter nodes, for the Rust and TypeScript readers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gatewright.readers.symbols.sources import Unparsable

if TYPE_CHECKING:
    from tree_sitter import Node


def spelling(node: "Node | None") -> str:
    return node.text.decode() if node and node.text else ""


def field(node: "Node", name: str) -> str:
    return spelling(node.child_by_field_name(name))


def line_of(node: "Node") -> int:
    return node.start_point[0] + 1


def errors(root: "Node") -> Iterator["Node"]:
    """What the grammar skipped or had to assume, in source order."""
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            yield node
        elif node.has_error:
            stack += reversed(node.children)


def unparsable(error: "Node", language: str, lines_above: int = 0) -> Unparsable:
    while inner := next((e for child in error.children for e in errors(child)), None):
        error = inner  # recovery may give up on a whole file, and the cause lies within
    start = spelling(error).strip().partition("\n")[0][:60]
    cause = f"'{error.type}' is missing" if error.is_missing else f"it is lost at '{start}'"
    return Unparsable(line_of(error) + lines_above, f"the {language} parser stops here: {cause}")
