"""Parsing a skeleton, where tree-sitter's grammar lacks some of the language."""

import re
from typing import TYPE_CHECKING

from gatewright.readers import syntax
from gatewright.readers.symbols.nodes import errors, spelling, unparsable

if TYPE_CHECKING:
    from tree_sitter import Node

# Valid Rust that the grammar does not know yet, and that says nothing about what is public.
_UNKNOWN = rb"""(?x)
      \b(?:safe|unsafe)(?=\s+static\b) | \bsafe(?=\s+fn\b)
    | \bunsafe(?=\s+extern\s*(?:"\w*")?\s*\{)
    | \+\s*use\s*<[^<>\n]*>
    | \A\#!(?!\s*\[).*                      # a shebang
    | \#\[cfg\([^\]\n]*\](?=\s*\w+\s*[,}])  # in a struct's pattern
    | (?<=[<,])\ ?-(?=\d)                   # a negative generic argument
    | ~                                     # among a macro's tokens
"""
# `pub type A;` in an extern block, and `struct A where B: C;`.
_UNIT_STRUCT = (
    rb"\b(?:(?<=pub )type|struct)(\s+\w+(?:<(?:->|[^<>;]|<[^<>;]*>)*+>)?)(\s+where\b[^;{]*)?;"
)


def parse(bare: bytes, lines_above: int) -> "Node":
    """Raises Unparsable where an error could hide a declaration."""
    root = syntax.parse(bare, "rust").root_node
    if root.has_error:
        mended = re.sub(_UNIT_STRUCT, _unit, re.sub(_UNKNOWN, b" ", bare))
        root = syntax.parse(mended, "rust").root_node
        for error in errors(root):
            if not _harmless(error):
                raise unparsable(error, "Rust", lines_above)
    return root


def _unit(match: re.Match[bytes]) -> bytes:
    return b"struct%s;%s" % (match[1], b"\n" * (match[2] or b"").count(b"\n"))


def _harmless(error: "Node") -> bool:
    """A slip inside a value, a signature or a macro's rules cannot hide a declaration."""
    if re.search(r"[{}]|\b(?:pub|fn|impl|mod)\b", spelling(error)) or error.type == "}":
        return False
    node = error.parent
    if node and node.type == "expression_statement":
        return True  # some crates have a file of one bare string, as a message that stops a build
    while node and node.type not in ("declaration_list", "source_file"):
        if node.type in ("block", "parameters", "where_clause", "macro_rule", "attribute"):
            return True
        node = node.parent
    return False
