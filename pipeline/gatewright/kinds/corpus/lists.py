"""The entries of a JSON, JSON Lines or YAML list, each with its line."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from gatewright.kinds.corpus import outcomes
from gatewright.model import slips
from gatewright.model.findings import Finding, Location, Refusal

SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")

_PART = 1 << 16
_SPACE = re.compile(r"[ \t\n]*")
_decode = json.JSONDecoder().raw_decode


def entries(text: str, path: str) -> Iterator[tuple[int, Any]]:
    """Raises Refusal at the first fault."""
    name = path.lower()
    if name.endswith((".yaml", ".yml")):
        return _yaml(text, path)
    return _json(text, path) if name.endswith(".json") else _json_lines(text, path)


def _refusal(message: str, path: str, line: int) -> Refusal:
    return Refusal(Finding("corpus/bad-list", message, Location(path, line)))


def _not_json(error: Exception, text: str, where: Location) -> Refusal:
    why = outcomes.TOO_DEEP if isinstance(error, RecursionError) else getattr(error, "msg", error)
    hint = slips.hint(text, where)
    if not where.path.lower().endswith(".json") and text.lstrip().startswith("[\n"):
        hint = "JSON Lines has one value a line; name a file that holds one list `.json`"
    return Refusal(Finding("corpus/bad-list", f"this is not JSON: {why}", where, hint))


def _yaml(text: str, path: str) -> Iterator[tuple[int, Any]]:
    """In parts, because a document's positions take several times the memory of its values."""
    start = lines = done = 0
    try:
        while end := text.find("\n- ", start + _PART) + 1:
            for line, entry in _yaml_list(text[start:end], path):
                yield lines + line, entry
                done += 1
            start, lines = end, lines + text.count("\n", start, end)
        yield from [(lines + line, entry) for line, entry in _yaml_list(text[start:], path)]
    except Refusal:
        # An alias or a quotation may cross a cut, and a real fault needs its true line.
        yield from islice(_yaml_list(text, path), done, None)


def _yaml_list(text: str, path: str) -> Iterator[tuple[int, Any]]:
    from gatewright.model.document import parse

    document = parse(text, path)
    if document.duplicates:
        raise Refusal(*document.duplicates)
    if not isinstance(document.data, list):
        raise _refusal("this file must hold a list of cases", path, 1)
    for index, entry in enumerate(document.data):
        yield document.locate((index,)).line, entry


def _json_lines(text: str, path: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                entry = outcomes.parse(line)
            except ValueError as error:
                raise _not_json(error, text, Location(path, number)) from None
            yield number, entry


def _json(text: str, path: str) -> Iterator[tuple[int, Any]]:
    def skip(position: int) -> int:
        return _SPACE.match(text, position).end()  # type: ignore[union-attr]

    try:
        values = outcomes.parse(text)
    except ValueError as error:
        raise _not_json(error, text, Location(path, getattr(error, "lineno", 1))) from None
    if not isinstance(values, list):
        raise _refusal("this file must hold a list of cases", path, 1)
    # The decoder tells no positions, so step over the entries once more for their lines.
    line, start, end = 1, 0, 0
    values.reverse()
    while values:
        previous, start = start, skip(skip(end) + 1)
        line += text.count("\n", previous, start)
        end = _decode(text, start)[1]
        yield line, values.pop()
