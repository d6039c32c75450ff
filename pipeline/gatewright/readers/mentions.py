"""The rows of a document, and the text in each that could be a path."""

import re
from collections.abc import Iterator
from html import unescape
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import unquote

if TYPE_CHECKING:
    from markdown_it.token import Token

_MARKDOWN = (".md", ".markdown", ".mdx")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_TAG = re.compile(r"<[^<>]*>")
_ADDRESS = re.compile(r"""\b(?:href|src)=(["'])(.*?)\1""")
_ELSEWHERE = re.compile(r"[a-zA-Z][\w+.-]*:|//")


class Mention(NamedTuple):
    text: str
    form: Literal["link", "code", "prose"]
    line: int


class Row(NamedTuple):
    """A row of a table, or as one cell, any other paragraph, heading or line."""

    cells: list[list[Mention]]
    columns: list[str]  # the table's headings
    line: int


def rows(text: str, name: str) -> Iterator[Row]:
    """In Markdown, comments and code blocks say nothing."""
    if not name.lower().endswith(_MARKDOWN):
        for number, line in enumerate(text.split("\n"), 1):
            yield Row([[Mention(line, "prose", number)]], [], number)
        return
    from markdown_it import MarkdownIt

    # Emphasis would take the underscores out of `__init__.py`.
    tokens = MarkdownIt("commonmark").enable("table").disable("emphasis").parse(text)
    columns: list[str] = []
    row, within = None, ""
    for token in tokens:
        start = token.map[0] + 1 if token.map else 0
        if token.type == "table_open":
            columns = []
        elif token.type == "tr_open":
            row = Row([], columns, start)
        elif token.type == "tr_close" and row:
            yield row
            row = None
        elif token.type == "html_block":
            yield Row([list(_html(token.content, start))], [], start)
        elif token.type == "inline" and row:
            row.cells.append(list(_inline(token, row.line)))
            columns += [token.content.strip("*_ ")] if within == "th_open" else []
        elif token.type == "inline":
            yield Row([list(_inline(token, start))], [], start)
        within = token.type


def _inline(token: "Token", line: int) -> Iterator[Mention]:
    linked = False  # a link's words name the file that it leads to, not another
    for child in token.children or ():
        if child.type in ("link_open", "image"):
            target = list(_link(str(child.attrs.get("href", child.attrs.get("src"))), line))
            linked = bool(target) if child.type == "link_open" else linked
            yield from target
        elif child.type == "link_close":
            linked = False
        elif child.type in ("softbreak", "hardbreak"):
            line += 1
        elif child.type == "html_inline":
            yield from _html(child.content, line)
        elif child.content.strip() and not linked:
            yield Mention(child.content, "code" if child.type == "code_inline" else "prose", line)


def _html(html: str, start: int) -> Iterator[Mention]:
    visible = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), html)
    for line, text in enumerate(visible.split("\n"), start):
        for _, address in _ADDRESS.findall(text):
            yield from _link(unescape(address), line)
        if prose := unescape(_TAG.sub(" ", text)).strip():
            yield Mention(prose, "prose", line)


def _link(address: str, line: int) -> Iterator[Mention]:
    if not _ELSEWHERE.match(address) and (path := re.split("[#?]", address)[0]):
        yield Mention(unquote(path), "link", line)
