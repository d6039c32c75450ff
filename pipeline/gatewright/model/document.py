"""YAML (and so JSON) as plain data that remembers where each value was written.

Scalars follow YAML 1.2: only `true`, `false`, `null` and decimal numbers are not text, so `on`,
`no`, `1:30` and dates mean what they look like. Keys are always text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import yaml

from gatewright.model import slips
from gatewright.model.findings import Finding, Location, Refusal

MAX_DEPTH = 64
MAX_ALIASED_VALUES = 200_000

Keys = tuple[str | int, ...]

_WORDS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None}.items()
    for spelling in (word, word.title(), word.upper())
} | {"": None, "~": None}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,399})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_QUOTE = "put quotes around a value that holds ': ', '#', '{' or starts with '*', '!' or '@'"


@dataclass(frozen=True)
class Document:
    path: str
    text: str
    data: Any = None
    # Repeated keys. The data is still usable, so these are reported along with other faults.
    duplicates: list[Finding] = field(default_factory=list)
    # For each value: the line and column of its key, then those of the value itself.
    marks: dict[Keys, tuple[int, int, int, int]] = field(default_factory=dict)
    # How each number and boolean was spelled, because 3.10 is not 3.1 as a version.
    spellings: dict[Keys, str] = field(default_factory=dict)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def locate(self, keys: Keys, at_value: bool = False) -> Location:
        """The place of `keys`, or of the nearest value above it that was written."""
        while keys and keys not in self.marks:
            keys, at_value = keys[:-1], False
        mark = self.marks.get(keys, (1, 1, 1, 1))
        return Location(self.path, *(mark[2:] if at_value else mark[:2]))

    def finding(
        self, keys: Keys, code: str, message: str, hint: str = "", at_value: bool = False
    ) -> Finding:
        return self.finding_at(self.locate(keys, at_value), code, message, hint)

    def finding_at(self, where: Location, code: str, message: str, hint: str = "") -> Finding:
        line = self.lines[where.line - 1] if where.line <= len(self.lines) else ""
        start = max(0, where.column - 81)
        gutter = " " * len(str(where.line))
        caret = " " * (where.column - 1 - start) + "^"
        excerpt = f"{where.line} | {line[start : start + 160]}\n{gutter} | {caret}"
        return Finding(code, message, where, hint, excerpt)


def parse(text: str, path: str) -> Document:
    """Raises Refusal if the text is not one well-formed document within the limits."""
    document = Document(path, text)
    try:
        data = _Builder(document).build()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        where = Location(path, mark.line + 1, mark.column + 1) if mark else Location(path, 1, 1)
        message = " ".join(filter(None, [error.problem, error.context]))
        if "nesting" in message:  # libyaml reads ahead of us, and has a limit of its own
            message = f"values are nested over {MAX_DEPTH} deep"
            raise Refusal(document.finding_at(where, "input/too-deep", message)) from None
        tabbed = "\t" in "".join(document.lines[where.line - 1 : where.line])
        hint = "indent with spaces, not tabs" if tabbed else slips.hint(text, where) or _QUOTE
        raise Refusal(document.finding_at(where, "yaml/syntax", message, hint)) from None
    except yaml.reader.ReaderError as error:
        where = Location(path, text.encode().count(b"\n", 0, error.position) + 1)
        message = f"the character U+{error.character:04X} is not allowed in YAML"
        raise Refusal(Finding("yaml/syntax", message, where, "remove it")) from None
    return Document(path, text, data, document.duplicates, document.marks, document.spellings)


class _Builder:
    """Builds values from the parser's events, so that limits apply before memory is spent."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.events: Iterator[Any] = yaml.parse(document.text, yaml.CSafeLoader)
        self.anchors: dict[str, tuple[Any, list[Keys], int]] = {}
        self.order: list[Keys] = []
        self.aliased = 0

    def build(self) -> Any:
        values: list[Any] = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                if values:
                    self.refuse(event, "yaml/syntax", "a second document starts here", "remove it")
                first = next(self.events)
                values.append(self.value(first, (), first))
        return values[0] if values else None

    def refuse(self, event: Any, code: str, message: str, hint: str = "") -> NoReturn:
        where = Location(self.document.path, *_position(event))
        raise Refusal(self.document.finding_at(where, code, message, hint))

    def value(self, event: Any, keys: Keys, key_event: Any) -> Any:
        if len(keys) > MAX_DEPTH:
            self.refuse(event, "input/too-deep", f"values are nested over {MAX_DEPTH} deep")
        self.document.marks[keys] = _position(key_event) + _position(event)
        first = len(self.order)
        self.order.append(keys)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, keys)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            self.refuse(event, "yaml/tag", f"YAML reads '{event.tag}' as a tag", _QUOTE)
        if isinstance(event, yaml.ScalarEvent):
            result = self.scalar(event, keys)
        elif isinstance(event, yaml.SequenceStartEvent):
            result = []
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                result.append(self.value(item, (*keys, len(result)), item))
        else:
            result = self.mapping(keys)
        if event.anchor:
            self.anchors[event.anchor] = result, self.order[first:], len(keys)
        return result

    def scalar(self, event: Any, keys: Keys) -> Any:
        text = event.value
        if event.style or event.tag:
            return text
        if text in _WORDS:
            result: Any = _WORDS[text]
        elif number := _NUMBER.fullmatch(text):
            result = float(text) if number[1] or number[2] else int(text)
        else:
            return text
        self.document.spellings[keys] = text
        return result

    def mapping(self, keys: Keys) -> dict[str, Any]:
        result: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(key := next(self.events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                self.refuse(key, "yaml/syntax", "a key must be plain text", _QUOTE)
            here = (*keys, key.value)
            if key.value in result:
                hint = f"merge it with the one on line {self.document.marks[here][0]}"
                where = Location(self.document.path, *_position(key))
                message = f"'{key.value}' appears twice"
                repeat = self.document.finding_at(where, "yaml/duplicate-key", message, hint)
                self.document.duplicates.append(repeat)
            value = self.value(next(self.events), here, key)
            if key.value != "<<" or key.style:
                result[key.value] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    self.refuse(key, "yaml/syntax", "'<<' merges only mappings")
                merged = source | merged
        return merged | result if merged else result

    def alias(self, event: Any, keys: Keys) -> Any:
        if event.anchor not in self.anchors:
            self.refuse(event, "yaml/syntax", f"no anchor is named '{event.anchor}'", _QUOTE)
        result, members, depth = self.anchors[event.anchor]
        self.aliased += len(members)
        if self.aliased > MAX_ALIASED_VALUES:
            message = f"aliases expand to over {MAX_ALIASED_VALUES:,} values"
            self.refuse(event, "input/too-large", message)
        if len(keys) + max(map(len, members)) - depth > MAX_DEPTH:
            self.refuse(event, "input/too-deep", f"values are nested over {MAX_DEPTH} deep")
        spellings = self.document.spellings
        home = keys[: keys.index("<<")] if "<<" in keys else keys
        for member in members:
            self.order.append(keys + member[depth:])
            if member in spellings:
                spellings.setdefault(home + member[depth:], spellings[member])
        return result


def _position(event: Any) -> tuple[int, int]:
    return event.start_mark.line + 1, event.start_mark.column + 1
