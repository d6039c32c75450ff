"""The guards in Python, Rust and TypeScript source, each with the edit that removes it.

A guard is a condition that raises, throws or returns an error; an assertion; or an operand of one
of those or of a predicate. A removed condition is still evaluated, and only its answer is fixed:
a test that notices a lost side effect has not tested the check.
"""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers import syntax
from gatewright.readers.guards import python, rust, typescript
from gatewright.readers.guards.conditions import MAX_DEPTH, Edit, Scope, TooDeep

if TYPE_CHECKING:
    from tree_sitter import Node

_DIALECTS = {
    "python": python.DIALECT,
    "rust": rust.DIALECT,
    "typescript": typescript.DIALECT,
    "tsx": typescript.DIALECT,
}


class Guard(NamedTuple):
    name: str  # unique in its file, and free of line numbers: "Parser.read::n < 0 -> false"
    lines: range  # of the whole check, so that a change to its `raise` selects it too
    line: int
    edit: Edit


def find(source: bytes, path: str, errors: Sequence[str] = ()) -> list[Guard]:
    """In the order written. `errors` are more ways for a statement that rejects to begin."""
    if not (language := syntax.language_of(path)):
        return []
    dialect = _DIALECTS[language]
    rejects = re.compile(b"|".join([dialect.rejects, *(re.escape(e.encode()) for e in errors)]))
    found: dict[tuple[int, int, bytes], tuple[str, range, Edit]] = {}
    top = syntax.parse(source, language).root_node
    try:
        for node, scope in _walk(Scope(top, "", dialect, rejects)):
            for edit in dialect.edits[node.type](node, scope):
                lines = range(node.start_point.row + 1, node.end_point.row + 2)
                found.setdefault((edit.start, -edit.end, edit.text), (scope.name, lines, edit))
    except TooDeep as error:
        message = f"this condition is nested over {MAX_DEPTH} deep"
        raise Refusal(Finding("input/too-deep", message, Location(path, *error.args))) from None
    guards, seen, line, counted = [], dict[str, int](), 1, 0
    for _, (scope_name, lines, edit) in sorted(found.items(), key=lambda item: item[0][:2]):
        words = " ".join(edit.subject.decode(errors="replace").split())
        words = words if len(words) <= 80 else f"{words[:50]}...{words[-27:]}"
        name = f"{scope_name or '<top>'}::{words} -> {'true' if edit.answer else 'false'}"
        seen[name] = seen.get(name, 0) + 1
        line, counted = line + source.count(b"\n", counted, edit.start), edit.start
        guards.append(
            Guard(name + (f" #{seen[name]}" if seen[name] > 1 else ""), lines, line, edit)
        )
    return guards


def _walk(top: Scope) -> Iterator[tuple["Node", Scope]]:
    """The nodes that may hold a guard, each with the function or class around it."""
    dialect, stack = top.dialect, [(top.node, top)]
    while stack:
        node, scope = stack.pop()
        if node.type in dialect.scopes:
            scope = scope.enter(node)
        if node.type in dialect.edits and not node.has_error:
            yield node, scope
        stack += [(child, scope) for child in dialect.children(node)]
