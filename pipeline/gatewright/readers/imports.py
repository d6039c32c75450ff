"""The import statements of Python, JavaScript and TypeScript source, wherever they stand."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers import syntax

if TYPE_CHECKING:
    from tree_sitter import Node, Query

_PYTHON = "[(import_statement) (import_from_statement)] @import"
_SCRIPT = """
(_ source: (string (string_fragment) @import))
(call_expression function: (import) arguments: (arguments . (_ . (string_fragment) @import .)))
(call_expression
  function: (_) @called (#any-of? @called "require" "require.resolve" "import.meta.resolve")
  arguments: (arguments . (_ . (string_fragment) @import .)))
"""
_EMBEDDED = re.compile(
    rb"""\A(?:\xef\xbb\xbf)?\s*---(.*?)^---|<script\b(?:"[^"]*"?|[^>"])*+>?(.*?)(?:</script>|\Z)""",
    re.DOTALL | re.MULTILINE,
)
_STARTS_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+[\w.]+[ \t]+)?import\b", re.MULTILINE)


class Import(NamedTuple):
    module: str  # as written, with any leading dots
    line: int
    name: str = ""  # in Python, what `from module import name` takes


def python(source: bytes, shown: str) -> Iterator[Import]:
    """Raises Refusal where a syntax error hides an import."""
    # Imports are mostly at the top, and the rest of the file need not be parsed.
    end = source.find(b"\n\n", max(source.rfind(b"import"), 0))
    top = syntax.parse(source[:end] if end >= 0 else source, "python").root_node
    if top.has_error:
        top = syntax.parse(source, "python").root_node
    statements = _matches(top, "python", _PYTHON)
    if top.has_error:
        _refuse_hidden(top, source, statements, shown)
    for statement in statements:
        line, origin = statement.start_point.row + 1, statement.child_by_field_name("module_name")
        names = statement.children_by_field_name("name")
        written = [_text(name.child_by_field_name("name") or name) for name in names]
        if origin:
            yield from (Import(_text(origin), line, name) for name in written or [""])
        else:
            yield from (Import(name, line) for name in written)


def script(source: bytes, language: str) -> Iterator[Import]:
    """`import`, `export ... from`, and `import()` or `require()` of a literal."""
    for node in _matches(syntax.parse(source, language).root_node, language, _SCRIPT):
        yield Import((node.text or b"").decode(errors="replace"), node.start_point.row + 1)


def component(source: bytes) -> Iterator[Import]:
    """Those in the scripts of a Vue, Svelte or Astro file, and in Astro's front matter."""
    row = position = 0
    for match in _EMBEDDED.finditer(source):
        group = match.lastindex or 0
        row, position = row + source.count(b"\n", position, match.start(group)), match.start(group)
        language = "tsx" if re.search(rb"lang=.[jt]sx", match[0]) else "typescript"
        yield from (
            found._replace(line=found.line + row) for found in script(match[group], language)
        )


def _refuse_hidden(top: "Node", source: bytes, statements: list["Node"], shown: str) -> None:
    rows = {
        row
        for node in statements
        if not node.has_error
        for row in range(node.start_point.row, node.end_point.row + 1)
    }
    row = position = 0
    for match in _STARTS_IMPORT.finditer(source):
        row, position = row + source.count(b"\n", position, match.end()), match.end()
        node = top.descendant_for_byte_range(match.end() - 1, match.end())
        if (
            row not in rows
            and node
            and node.type != "string_content"
            and b"__future__" not in match[0]
        ):
            message, where = "a syntax error hides this import", Location(shown, row + 1)
            raise Refusal(Finding("input/malformed", message, where, "mend the file's syntax"))


def _text(node: "Node") -> str:
    return re.sub(r"[\s\\]", "", (node.text or b"").decode(errors="replace"))


def _matches(top: "Node", language: str, pattern: str) -> list["Node"]:
    from tree_sitter import QueryCursor

    nodes = QueryCursor(_query(language, pattern)).captures(top).get("import", [])
    return sorted(nodes, key=lambda node: node.start_byte)


@cache
def _query(language: str, pattern: str) -> "Query":
    from tree_sitter import Query

    return Query(syntax.grammar(language), pattern)
