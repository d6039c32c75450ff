"""Source files that a report ought to know and does not. Each would otherwise score 100%."""

import os
import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from gatewright.kinds.context import Context
from gatewright.kinds.coverage import rust
from gatewright.kinds.coverage.surface import Surface
from gatewright.readers import symbols, syntax

if TYPE_CHECKING:
    from tree_sitter import Node

# What coverage tools leave out by convention: tests, declarations and tools' own settings.
_NOT_PRODUCT = re.compile(
    r"(^|/)(test_[^/]*\.py|conftest\.py|\.[^/]*)$|_test\.(py|go)$|\.pyi$"
    r"|\.(test|spec|bench|config|stories|d|test-d)\.[cm]?[jt]sx?$"
)
_BUILD_SCRIPTS = ("setup.py", "dodo.py", "noxfile.py")
_SIDE_FOLDER = re.compile(
    r"(?:^|/)(?:tests?|__tests__|__mocks__|e2e|bench(?:es|marks?)?|examples?|docs?)(?=/)"
)
_INERT = frozenset(
    {"comment", "hash_bang_line", "empty_statement", "import_statement", "ambient_declaration"}
    | {"interface_declaration", "type_alias_declaration", "function_signature"}
)


def files(context: Context, surface: Surface, candidates: Iterable[str]) -> list[str]:
    """Those that the surface includes, in a language that it measures, with code to run."""
    languages = set(map(language, surface.files))
    measured_sides = {side for path in surface.files for side in _side_folders(path)}
    suspects = [
        path
        for path in candidates
        if path not in surface.files
        and language(path) in languages
        and surface.includes(path)
        and not _NOT_PRODUCT.search(path)
        and not _is_build_script(context, path)
        and _side_folders(path) <= measured_sides
        and not os.path.islink(context.root / path)
    ]
    tests = rust.test_code(context.root, suspects)
    return [
        path
        for path in suspects
        if not (path.endswith(".rs") and tests.whole(path))
        and _has_code(path, context.read_bytes(context.root / path), tests.lines.get(path, ()))
    ]


def language(path: str) -> str:
    return symbols.language(path) or os.path.splitext(path)[1] or path


def _side_folders(path: str) -> set[str]:
    return {path[: match.end()] for match in _SIDE_FOLDER.finditer(path)}


def _is_build_script(context: Context, path: str) -> bool:
    folder, name = os.path.split(path)
    return name in _BUILD_SCRIPTS and not (context.root / folder / "__init__.py").exists()


def _has_code(path: str, source: bytes, test_lines: Collection[int]) -> bool:
    grammar = syntax.language_of(path)
    if not grammar:
        return bool(source.strip())
    top = syntax.parse(source, grammar).root_node
    if grammar == "rust":
        return _has_function(top, test_lines)
    inert = _is_prose if grammar == "python" else _is_declaration
    return not all(map(inert, top.named_children))


def _has_function(top: "Node", test_lines: Collection[int]) -> bool:
    stack = [top]
    while stack:
        node = stack.pop()
        if node.type in ("function_item", "closure_expression"):
            if node.start_point.row + 1 not in test_lines:
                return True
        else:
            stack += node.named_children
    return False


def _is_prose(node: "Node") -> bool:
    kinds = [child.type for child in node.named_children]
    return node.type == "comment" or (node.type, kinds) == ("expression_statement", ["string"])


def _is_declaration(node: "Node") -> bool:
    if node.type == "export_statement":
        inner = node.child_by_field_name("declaration") or node.child_by_field_name("value")
        return not inner or inner.type in _INERT
    return node.type in _INERT
