"""The names that pytest collects, which a project may change."""

import configparser
import os
from fnmatch import fnmatch
from typing import Any, NamedTuple

from gatewright.model.findings import Finding, Refusal
from gatewright.readers import toml
from gatewright.readers.symbols.sources import Sources, nearest

# In the order in which pytest tries them.
_SECTIONS = {
    "pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


class Naming(NamedTuple):
    python_files: tuple[str, ...] = ("test_*.py", "*_test.py")
    python_classes: tuple[str, ...] = ("Test",)
    python_functions: tuple[str, ...] = ("test",)

    def collects(self, path: str) -> bool:
        return any(
            fnmatch(path, f"*/{p}") if "/" in p else fnmatch(os.path.basename(path), p)
            for p in self.python_files
        )


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(name.startswith(pattern) or fnmatch(name, pattern) for pattern in patterns)


def naming(sources: Sources, path: str) -> Naming:
    for file in nearest(path, sources.root, *_SECTIONS):
        if (options := _options(sources, file)) is not None:
            given = {key: options[key] for key in Naming._fields if key in options}
            return Naming(**{key: _words(value) for key, value in given.items()})
    return Naming()


def _words(value: object) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list) else str(value).split()))


def _options(sources: Sources, file: str) -> dict[str, Any] | None:
    section = _SECTIONS[os.path.basename(file)]
    if file.endswith(".toml"):
        keys = ("pytest",) if section else ("tool", "pytest")
        table = toml.read(file, sources.show(file)).get(*keys, expect=dict)
        nested = table and table.get("ini_options")
        return nested if isinstance(nested, dict) else table
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(sources.text(file))
    except configparser.Error as error:
        where = sources.at(file, getattr(error, "lineno", 0))
        raise Refusal(Finding("surface/unparsable", "this is not an INI file", where)) from None
    if section in parser:
        return dict(parser[section])
    return {} if file.endswith("pytest.ini") else None  # that one counts even when it is empty
