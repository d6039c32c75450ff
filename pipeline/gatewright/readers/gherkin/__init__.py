"""The scenarios of a Gherkin feature file, with outlines expanded."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from gatewright.model.canonical import digest
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers.gherkin import grammar
from gatewright.readers.gherkin.grammar import Block, Step

MAX_STEPS = 1_000_000  # in one file, once its outlines are expanded
_ROW_WIDTH = 40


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


class _Written(NamedTuple):
    """A scenario or an outline, with what it inherits."""

    block: Block
    rule: str
    tags: tuple[str, ...]
    background: list[Step]


def scenarios(text: str, path: str) -> list[Scenario]:
    """`path` is the file as ids and findings spell it. Raises Refusal if it is not Gherkin."""
    found, taken = [], Counter[str]()
    for feature in grammar.parse(text, path).children:
        sizes = accumulate(map(_size, _written(feature, "", feature.tags, [])))
        if any(size > MAX_STEPS for size in sizes):
            message = f"this feature expands to over {MAX_STEPS:,} steps"
            raise Refusal(Finding("input/too-large", message, Location(path), "split it"))
        written = _written(feature, "", feature.tags, [])
        for scenario in (each for one in written for each in _expanded(one, feature.name, path)):
            name = scenario.id
            while taken[name]:
                taken[scenario.id] += 1
                name = f"{scenario.id}#{taken[scenario.id]}"
            taken[name] = 1
            found.append(scenario if name == scenario.id else scenario._replace(id=name))
    return found


def _written(
    parent: Block, rule: str, tags: tuple[str, ...], background: list[Step]
) -> Iterator[_Written]:
    for block in parent.children:
        if block.kind == "background":
            background = background + block.steps
        elif block.kind == "rule":
            yield from _written(block, block.name, tags + block.tags, background)
        else:
            yield _Written(block, rule, tags + block.tags, background if block.steps else [])


def _size(written: _Written) -> int:
    rows = sum(len(table.rows[1:]) for table in written.block.children)
    return (len(written.background) + len(written.block.steps)) * max(rows, 1)


def _expanded(written: _Written, feature: str, path: str) -> Iterator[Scenario]:
    block, rule, tags, background = written
    steps, kind = [], "Unknown"
    for step in background + block.steps:
        kind = step.kind or kind
        steps.append(step if step.kind else step._replace(kind=kind))
    name, title = f"{path}::{block.name}", block.name
    plain = Scenario(
        name, feature, title, block.line, tags, tuple(steps), title, rule, {}, "", (0, 0)
    )
    if not block.children:
        yield plain
    shared, own = plain.steps[: len(background)], plain.steps[len(background) :]
    for t, table in enumerate(block.children, 1):
        for r, (line, cells) in enumerate(table.rows[1:], 1):
            values = list(zip(table.rows[0][1], cells, strict=True))
            filled = (
                Step(kind, _filled(text, values), at, doc and _filled(doc, values))
                for kind, text, at, doc in own
            )
            yield plain._replace(
                id=name + _label(cells),
                name=_filled(title, values),
                line=line,
                tags=tags + table.tags,
                steps=(*shared, *filled),
                example=dict(values),
                examples=table.name,
                position=(t, r),
            )


def _filled(text: str, values: Sequence[tuple[str, str]]) -> str:
    for column, cell in values if "<" in text else ():
        text = text.replace(f"<{column}>", cell)
    return text


def _label(cells: list[str]) -> str:
    label = "|".join(cells)
    if len(label) > _ROW_WIDTH or not label.isprintable():
        label = f"{' '.join(label.split())[: _ROW_WIDTH - 9]}~{digest(cells)[:8]}"
    return f"[{label}]" if cells else ""
