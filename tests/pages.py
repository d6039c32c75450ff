"""Reads the Markdown pages of this repository as GitHub does."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from harness import REPOSITORY

PAGES = sorted(
    str(path.relative_to(REPOSITORY))
    for pattern in ("*.md", "docs/**/*.md", "examples/*/README.md")
    for path in REPOSITORY.glob(pattern)
)


class Block(NamedTuple):
    language: str
    text: str
    line: int  # of its opening fence


def tokens(text):
    return MarkdownIt("commonmark").enable("table").parse(text)


def blocks(page):
    fences = (t for t in tokens((REPOSITORY / page).read_text()) if t.type == "fence")
    return [Block(fence.info.strip(), fence.content, fence.map[0] + 1) for fence in fences]


def assert_shown(excerpt, output):
    """The excerpt's lines come in order. `...` stands for any text, and any time for another."""
    lines = iter(output.splitlines())
    for wanted in excerpt.splitlines():
        pieces = re.split(r"\.\.\.|\b[\d.]+m?s\b", wanted.strip())
        pattern = re.compile(".*".join(map(re.escape, pieces)))
        found = not any(pieces) or any(pattern.fullmatch(line.strip()) for line in lines)
        assert found, f"no line {wanted!r} in its place in:\n{output}"
