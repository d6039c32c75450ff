"""The fields of a file: values by path in JSON and YAML, and tokens by place in other text."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from gatewright.model.findings import Refusal

# Stands for the junk while the rest is written out, since junk need not be a value at all.
_HOLE = "gatewright-0f3a9c1e-hole"
_TOKEN = re.compile(
    r'"(?:[^"\\\n]|\\.)*"|-?\b\d[\w.]*|(?<=[=:,;\t>]) *[^\s=:,;"<>][^\n=:,;"<>\r\t]*'
)
_BEFORE_UNIT = re.compile(r'"?(-?\d+(?:\.\d+)?)[^\W\d]')

Keys = tuple[str | int, ...]


class Field(NamedTuple):
    name: str
    # The file with this JSON text in the field's place, or without the field.
    change: Callable[[str | None], bytes]


def find(data: bytes, suffix: str) -> list[Field]:
    """A file that is not text has no fields."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return []
    with suppress(ValueError, RecursionError, Refusal):
        if suffix in (".jsonl", ".ndjson"):
            records = [json.loads(line) for line in text.split("\n") if line.strip()]
            return list(_values(records, _json_lines))[1:]
        if suffix in (".yaml", ".yml"):
            from gatewright.model.document import parse

            return list(_values(parse(text, "").data, _yaml))
        return list(_values(json.loads(text), json.dumps))
    return list(_tokens(text))


def _json_lines(records: list[Any]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def _yaml(value: Any) -> str:
    import yaml

    return yaml.dump(value, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)


def _values(root: Any, write: Callable[[Any], str]) -> Iterator[Field]:
    def change(keys: Keys, junk: str | None) -> bytes:
        if not keys:
            return (junk or "").encode()
        text = write(_replaced(root, keys, junk is None))
        return re.sub(f'"?{_HOLE}"?', lambda _: junk or "", text).encode()

    stack: list[tuple[str, Keys, Any]] = [("$", (), root)]
    while stack:
        name, keys, value = stack.pop()
        if len(keys) > 100:
            raise RecursionError
        yield Field(name, partial(change, keys))
        members = value.items() if isinstance(value, dict) else ()
        for key, member in reversed(list(enumerate(value) if isinstance(value, list) else members)):
            step = f".{key}" if str(key).isidentifier() else f"[{json.dumps(key)}]"
            stack.append((name + step, (*keys, key), member))


def _replaced(value: Any, keys: Keys, remove: bool) -> Any:
    copy = value.copy()
    if len(keys) > 1:
        copy[keys[0]] = _replaced(value[keys[0]], keys[1:], remove)
    elif remove:
        del copy[keys[0]]
    else:
        copy[keys[0]] = _HOLE
    return copy


def _tokens(text: str) -> Iterator[Field]:
    """Quoted text, numbers, and what follows a separator: the values of XML, TOML or CSV."""

    def change(start: int, end: int, junk: str | None) -> bytes:
        if junk and text[start] == '"':
            junk = junk if junk[0] == '"' else '"{}"'.format(junk.replace('"', "'"))
        elif junk and junk[0] == '"':
            junk = json.loads(junk)
        return (text[:start] + (junk or "") + text[end:]).encode(errors="surrogatepass")

    offset = 0
    for number, line in enumerate(text.split("\n"), 1):
        for token in _TOKEN.finditer(line):
            start = token.end() - len(token[0].lstrip())
            name = f"line {number} column {start + 1}"
            yield Field(name, partial(change, offset + start, offset + token.end()))
            # Junk in place of all of `30s` is refused for its unit, and never reaches the sum.
            if number_only := _BEFORE_UNIT.match(line, start):
                first, last = (offset + place for place in number_only.span(1))
                yield Field(f"{name} before its unit", partial(change, first, last))
        offset += len(line) + 1
