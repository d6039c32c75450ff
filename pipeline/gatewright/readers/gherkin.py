"""The scenarios of a Gherkin feature file, with outlines expanded."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gatewright.model.canonical import digest
from gatewright.model.findings import Finding, Location, Refusal

MAX_STEPS = 1_000_000  # in one file, once its outlines are expanded
_ROW_WIDTH = 40


class Step(NamedTuple):
    kind: str  # "Context", "Action", "Outcome" or "Unknown": Given, When, Then or *
    text: str  # without its keyword
    line: int
    doc_string: str | None = None


class Scenario(NamedTuple):
    # `PATH::TITLE`, then `[cell|cell]` for a row of examples, then `#2` if that repeats.
    # Moving a scenario, or adding rows and scenarios around it, leaves it as it was.
    id: str
    feature: str
    name: str  # with the example's values filled in
    line: int  # of the scenario, or of its row of examples
    tags: tuple[str, ...]  # its own and those that it inherits, each with its @
    steps: tuple[Step, ...]  # the background's come first
    title: str  # the name as written, with any <placeholders>
    rule: str
    example: Mapping[str, str]  # empty unless it comes from an outline
    examples: str  # the name of its table of examples
    position: tuple[int, int]  # of that table and of its row, from 1; (0, 0) if it has none


def scenarios(text: str, path: str) -> list[Scenario]:
    """`path` is the file as ids and findings spell it. Raises Refusal if it is not Gherkin."""
    document = _parse(text, path)
    feature = document.get("feature", {})
    nodes = list(_nodes(feature, ""))
    _refuse_if_huge([node for node, _ in nodes], path)
    written = {node["id"]: (node, rule) for node, rule in nodes}
    lines = {step["id"]: step["location"]["line"] for node, _ in nodes for step in node["steps"]}
    rows = {
        row["id"]: (table, row, (t, r))
        for node, _ in nodes
        for t, table in enumerate(node.get("examples", ()), 1)
        for r, row in enumerate(table["tableBody"], 1)
    }
    found, taken = [], Counter[str]()
    for pickle in _compile(document | {"uri": path}):
        node, rule = written[pickle["astNodeIds"][0]]
        table, row, position = rows.get(pickle["astNodeIds"][-1], ({}, node, (0, 0)))
        cells = _cells(row)
        name = base = f"{path}::{node['name']}{_label(cells)}"
        while taken[name]:
            taken[base] += 1
            name = f"{base}#{taken[base]}"
        taken[name] = 1
        scenario = Scenario(
            name,
            feature["name"],
            pickle["name"],
            row["location"]["line"],
            tuple(tag["name"] for tag in pickle["tags"]),
            tuple(_step(step, lines) for step in pickle["steps"]),
            node["name"],
            rule,
            dict(zip(_cells(table.get("tableHeader", {})), cells, strict=True)),
            table.get("name", ""),
            position,
        )
        found.append(scenario)
    return found


def _parse(text: str, path: str) -> Any:
    from gherkin.errors import ParserError
    from gherkin.parser import Parser

    try:
        # Older versions open text that names a file; with a final newline it never does.
        return Parser().parse(text + "\n")
    except ParserError as error:
        faults = getattr(error, "errors", [error])
        raise Refusal(*(_finding(fault, path) for fault in faults)) from None


def _compile(document: Any) -> Any:
    from gherkin.pickles.compiler import Compiler

    class Literal(Compiler):
        # The library reads a column's name as a regular expression, so `<price (EUR)>` is never
        # filled in and `<a(>` raises.
        def _interpolate(self, name: Any, variable_cells: Any, value_cells: Any) -> Any:
            for column, cell in zip(variable_cells, value_cells, strict=True):
                name = name and name.replace(f"<{column['value']}>", cell["value"])
            return name

    return Literal().compile(document)


def _finding(fault: Any, path: str) -> Finding:
    message = re.sub(r"^\(\d+:\d+\): ", "", str(fault))[:300]
    where = Location(path, fault.location["line"], fault.location.get("column") or 0)
    return Finding("gherkin/syntax", f"this is not Gherkin: {message}", where)


def _nodes(parent: Any, rule: str) -> Iterator[tuple[Any, str]]:
    """Each scenario and background as written, with the name of its rule."""
    for child in parent.get("children", ()):
        if "rule" in child:
            yield from _nodes(child["rule"], child["rule"]["name"])
        else:
            yield child.get("scenario") or child["background"], rule


def _refuse_if_huge(nodes: list[Any], path: str) -> None:
    background = sum(len(node["steps"]) for node in nodes if "examples" not in node)
    steps = sum(
        (background + len(node["steps"]))
        * (sum(len(t["tableBody"]) for t in node["examples"]) or 1)
        for node in nodes
        if "examples" in node
    )
    if steps > MAX_STEPS:
        message = f"this feature expands to over {MAX_STEPS:,} steps"
        raise Refusal(Finding("input/too-large", message, Location(path), "split it"))


def _cells(row: Any) -> list[str]:
    return [cell["value"] for cell in row.get("cells", ())]


def _label(cells: list[str]) -> str:
    label = "|".join(cells)
    if len(label) > _ROW_WIDTH or not label.isprintable():
        label = f"{' '.join(label.split())[: _ROW_WIDTH - 9]}~{digest(cells)[:8]}"
    return f"[{label}]" if cells else ""


def _step(step: Any, lines: Mapping[str, int]) -> Step:
    doc_string = step.get("argument", {}).get("docString", {}).get("content")
    return Step(step["type"] or "Unknown", step["text"], lines[step["astNodeIds"][0]], doc_string)
