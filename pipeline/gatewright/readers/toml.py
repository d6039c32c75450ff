"""TOML as plain data, and the line on which each key was written."""

import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.text import read_text

MAX_BYTES = 4 << 20

_TYPES: dict[type, str] = {dict: "a table", list: "a list", str: "text", bool: "true or false"}
_PART = r"""[\w-]+|"[^"\n]*"|'[^'\n]*'"""
_KEY = rf"(?:{_PART})(?:[ \t]*\.[ \t]*(?:{_PART}))*"
# Long strings are matched too, so that a line inside one is not taken for a key.
_STATEMENT = re.compile(
    rf"^[ \t]*(?:\[\[?[ \t]*({_KEY})[ \t]*\]|({_KEY})[ \t]*=(?:[ \t]*(\"{{3}}|'{{3}})(?s:.*?)\3)?)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Toml:
    shown: str
    text: str
    data: dict[str, Any]

    def line(self, *keys: str) -> int:
        """The first line that writes `keys`, or else the nearest table above them."""
        while keys and keys not in self._lines:
            keys = keys[:-1]
        return self._lines.get(keys, 0)

    def get(self, *keys: str, expect: type, default: Any = None) -> Any:
        """The value under `keys`. Raises Refusal if it is not of the expected type."""
        parent = self.get(*keys[:-1], expect=dict, default={}) if len(keys) > 1 else self.data
        if keys[-1] in parent and not isinstance(parent[keys[-1]], expect):
            raise self.refusal(keys, f"`{'.'.join(keys)}` must be {_TYPES[expect]}")
        return parent.get(keys[-1], default)

    def refusal(self, keys: tuple[str, ...], message: str) -> Refusal:
        return Refusal(Finding("input/malformed", message, Location(self.shown, self.line(*keys))))

    @cached_property
    def _lines(self) -> dict[tuple[str, ...], int]:
        lines: dict[tuple[str, ...], int] = {}
        for keys, line in self._statements():
            for length in range(1, len(keys) + 1):
                lines.setdefault(keys[:length], line)
        return lines

    def _statements(self) -> Iterator[tuple[tuple[str, ...], int]]:
        table: tuple[str, ...] = ()
        line, position = 1, 0
        for match in _STATEMENT.finditer(self.text):
            line, position = line + self.text.count("\n", position, match.start()), match.start()
            keys = tuple(part.strip("\"'") for part in re.findall(_PART, match[1] or match[2]))
            table = keys if match[1] else table
            yield (keys if match[1] else table + keys), line


def read(path: str | os.PathLike[str], shown: str) -> Toml:
    text = read_text(path, shown, MAX_BYTES)
    try:
        return Toml(shown, text, tomllib.loads(text))
    except RecursionError:
        message = "values are nested too deeply"
        raise Refusal(Finding("input/too-deep", message, Location(shown))) from None
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        line = int(found[1]) if (found := re.match(r"line (\d+)", place)) else text.count("\n")
        message = f"this is not valid TOML: {cause}"
        raise Refusal(Finding("input/malformed", message, Location(shown, line))) from None
