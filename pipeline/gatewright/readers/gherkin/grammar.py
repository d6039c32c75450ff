"""A feature file as written: nested blocks with their tags, steps and tables.

The keywords of each language are gherkin-official's, and a test holds this reader to its parser,
which takes five times as long. Descriptions and the tables of steps are checked and dropped.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from gatewright.model.findings import Finding, Location, Refusal

_LANGUAGE = re.compile(r"#\s*language\s*:\s*([a-zA-Z_-]+)\s*")
_CELL = re.compile(r"((?:[^\\|]++|\\.?)*+)(\|?)")
_ESCAPE = re.compile(r"\\([n|\\])")
_MARKS = {"row": ["|"], "doc": ['"""', "```"], "tags": ["@"]}
_KINDS = {"given": "Context", "when": "Action", "then": "Outcome", "and": "", "but": ""}
_DEPTHS = {"file": 0, "feature": 1, "rule": 2, "background": 3, "scenario": 3, "examples": 4}
# The lines that may come after each, in the order in which they are tried.
_FOLLOWERS = {
    "file": ("tags", "feature"),
    "feature": ("background", "tags", "scenario", "rule"),
    "rule": ("background", "tags", "scenario", "rule"),
    "background": ("step", "tags", "scenario", "rule"),
    "scenario": ("step", "tags", "examples", "scenario", "rule"),
    "examples": ("row", "tags", "examples", "scenario", "rule"),
}
_WORDS = {"row": "a table row", "doc": "a doc string", "step": "a step", "tags": "tags"}


class Step(NamedTuple):
    kind: str  # "Context", "Action", "Outcome" or "Unknown": Given, When, Then or *
    text: str  # without its keyword
    line: int
    doc_string: str | None = None


@dataclass
class Block:
    kind: str  # a key of _DEPTHS
    name: str = ""
    line: int = 0
    tags: tuple[str, ...] = ()
    steps: list[Step] = field(default_factory=list)  # the kind of And and But is empty
    rows: list[tuple[int, list[str]]] = field(default_factory=list)  # each with its line
    children: list["Block"] = field(default_factory=list)


def parse(text: str, path: str) -> Block:
    """The file, whose one child is its feature if it has any. Raises Refusal."""

    def refusal(message: str) -> Refusal:
        where = Location(path, number)
        return Refusal(Finding("input/malformed", f"this is not Gherkin: {message}"[:300], where))

    stack, language, tags = [Block("file")], "", list[str]()
    allowed: tuple[str, ...] = _FOLLOWERS["file"]
    describing, width = False, None
    lines = enumerate(text.split("\n"), 1)
    for number, written in lines:
        if not (line := written.lstrip()):
            continue
        if line[0] == "#":
            named = len(stack) == 1 and not (language or tags) and _LANGUAGE.fullmatch(line)
            if named and not _keywords(language := named[1]):
                raise refusal(f"no language is named '{language}'")
            continue
        if not (start := _starts(language or "en", allowed).match(line)):
            if describing:
                continue
            expected = " or ".join(_WORDS.get(kind, f"`{kind.title()}:`") for kind in allowed)
            raise refusal(f"expected {expected}, not '{line.rstrip()}'")
        kind, rest, block = str(start.lastgroup), line[start.end() :].strip(), stack[-1]
        describing = kind in _DEPTHS
        if kind == "row":
            cells = _cells(rest)
            if width not in (None, width := len(cells)):
                raise refusal("this row and the one above differ in their number of cells")
            if block.kind == "examples":
                block.rows.append((number, cells))
        elif kind == "doc":
            if (body := _doc_string(lines, start[0], len(written) - len(line))) is None:
                raise refusal("this doc string never ends")
            block.steps[-1] = block.steps[-1]._replace(doc_string=body)
            allowed = ("row",) * (width is None) + _FOLLOWERS[block.kind]
        elif kind == "step":
            block.steps.append(Step(_keywords(language or "en")["step"][start[0]], rest, number))
            allowed, width = ("row", "doc", *_FOLLOWERS[block.kind]), None
        elif kind == "tags":
            tags += [f"@{tag.strip()}" for tag in re.split(r"\s#", line)[0].split("@")[1:]]
            if any(len(tag.split()) > 1 for tag in tags[-line.count("@") :]):
                raise refusal("a tag cannot hold a space")
            allowed = allowed[allowed.index("tags") :]
        else:
            while _DEPTHS[stack[-1].kind] >= _DEPTHS[kind]:
                stack.pop()
            stack.append(Block(kind, rest, number, tuple(tags)))
            stack[-2].children.append(stack[-1])
            allowed, tags, width = _FOLLOWERS[kind], [], None
    if tags or (language and len(stack) == 1):
        raise refusal("it ends too soon")
    return stack[0]


@cache
def _keywords(language: str) -> dict[str, Any]:
    """How each kind of line starts. For a step, each start comes with the step's kind."""
    from gherkin.dialect import Dialect

    if not (dialect := Dialect.for_name(language)):
        return {}
    steps: dict[str, str] = {}
    for name, kind in _KINDS.items():
        for word in getattr(dialect, f"{name}_keywords"):
            steps[word] = "Unknown" if word in steps else kind
    titles = {kind: getattr(dialect, f"{kind}_keywords") for kind in _DEPTHS if kind != "file"}
    titles["scenario"] = titles["scenario"] + dialect.scenario_outline_keywords
    starts = {kind: [f"{word}:" for word in words] for kind, words in titles.items()}
    return {**_MARKS, **starts, "step": steps}


@cache
def _starts(language: str, kinds: tuple[str, ...]) -> re.Pattern[str]:
    words = {kind: sorted(_keywords(language)[kind], key=len, reverse=True) for kind in kinds}
    return re.compile("|".join(f"(?P<{k}>{'|'.join(map(re.escape, w))})" for k, w in words.items()))


def _cells(row: str) -> list[str]:
    """`row` comes without its first bar. What follows the last one is no cell."""
    if "\\" not in row:
        return [cell.strip() for cell in row.split("|")[:-1]]
    cells = (cell.strip() for cell, bar in _CELL.findall(row) if bar)
    return [_ESCAPE.sub(lambda escape: escape[1].replace("n", "\n"), cell) for cell in cells]


def _doc_string(lines: Iterator[tuple[int, str]], fence: str, indent: int) -> str | None:
    body: list[str] = []
    for _, written in lines:
        if (line := written.lstrip()).startswith(fence):
            return "\n".join(body).replace(f"\\{fence[0]}" * 3, fence)
        body.append(written[min(indent, len(written) - len(line)) :])
    return None
