"""Rust's test code. It sits among the product's and always runs, so it would lift every figure."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gatewright.readers import syntax

if TYPE_CHECKING:
    from tree_sitter import Node

_MAY_HOLD_TESTS = re.compile(rb"#!?\[[^\]\n]{0,200}\b(test|bench|rstest)\b")
_PATH = re.compile(rb'#\[path="(.+)"\]')
_ROOTS = ("lib.rs", "main.rs", "mod.rs")


class TestCode(NamedTuple):
    lines: dict[str, set[int]]  # by file
    modules: set[str]  # whole files, and folders, that only tests compile

    def whole(self, path: str) -> bool:
        return path in self.modules or any(folder in self.modules for folder in _folders(path))


def test_code(root: Path, paths: Iterable[str]) -> TestCode:
    """Looks at the files, and at the modules above them, which a report need not list."""
    files = {path for path in paths if path.endswith(".rs")}
    folders = {folder for path in files for folder in _folders(path)}
    found = TestCode({}, set())
    for folder in folders | {""} if files else ():
        files |= {f"{folder}.rs", *(posixpath.join(folder, name) for name in _ROOTS)}
        if os.path.isfile(root / folder / "Cargo.toml"):
            names = ("tests", "benches", "examples", "build.rs")
            found.modules.update(posixpath.join(folder, name) for name in names)
    for path in files:
        text = (root / path).read_bytes() if os.path.isfile(root / path) else b""
        if _MAY_HOLD_TESTS.search(text):
            _scan(path, text, found)
    return found


def _folders(path: str) -> Iterator[str]:
    return (path[: slash.start()] for slash in re.finditer("/", path))


def _scan(path: str, source: bytes, found: TestCode) -> None:
    tree = syntax.parse(source, "rust")
    lines = found.lines.setdefault(path, set())
    for match in _MAY_HOLD_TESTS.finditer(source):
        node = tree.root_node.named_descendant_for_byte_range(match.start(), match.start() + 2)
        if not node or not node.parent or not syntax.marks_test(node):
            continue
        item = node.parent if node.type == "inner_attribute_item" else _subject(node)
        lines.update(range(node.start_point.row + 1, item.end_point.row + 2))
        if item.type == "source_file":
            found.modules.add(path)
            if _children(path) + ".rs" == path:
                found.modules.add(_children(path))
        elif item.type == "mod_item":
            found.modules.update(_module_paths(path, item))


def _compact(node: "Node") -> bytes:
    return b"".join((node.text or b"").split())


def _subject(node: "Node") -> "Node":
    """What an attribute stands before."""
    while (node.type == "attribute_item" or node.is_extra) and node.next_named_sibling:
        node = node.next_named_sibling
    # On a match arm, the grammar puts the attribute inside.
    return node.parent if node.parent and node.parent.type == "match_arm" else node


def _children(path: str) -> str:
    """The folder that holds the modules which this file declares."""
    folder, name = posixpath.split(path)
    return folder if name in _ROOTS else path.removesuffix(".rs")


def _module_paths(path: str, item: "Node") -> list[str]:
    before = item.prev_named_sibling
    while before and (before.type == "attribute_item" or before.is_extra):
        if written := _PATH.fullmatch(_compact(before)):
            moved = posixpath.join(posixpath.dirname(path), os.fsdecode(written[1]))
            return [posixpath.normpath(moved)]
        before = before.prev_named_sibling
    names: list[str] = []
    node: Node | None = item
    while node:
        if node.type == "mod_item" and (name := node.child_by_field_name("name")):
            names.insert(0, os.fsdecode(_compact(name)).removeprefix("r#"))
        node = node.parent
    folder = posixpath.join(_children(path), *names)
    return [folder, f"{folder}.rs"]
