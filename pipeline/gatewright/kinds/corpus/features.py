"""The doc strings of a feature's scenarios, remembered so that a replay need not parse them all."""

import json
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from gatewright.model.canonical import canonical, digest
from gatewright.readers import gherkin
from gatewright.workspace import files

# A scenario's id and line, and the kind, text and doc string of each step that has one.
Queries = list[tuple[str, int, list[tuple[str, str, str]]]]


@cache
def _parser_stamp() -> list[tuple[int, int]]:
    """Changes with the code that parses, which also stays an input of the gate this way."""
    spec = find_spec("gherkin")
    assert spec and spec.origin
    sources = [Path(__file__), Path(gherkin.__file__), *Path(spec.origin).parent.rglob("*.py")]
    return sorted((stat.st_ctime_ns, stat.st_size) for stat in map(Path.stat, sources))


def queries(text: str, path: str, folder: Path) -> Queries:
    file, key = folder / f"feature-{digest(path)}.json", digest([_parser_stamp(), text])
    with suppress(OSError, ValueError, KeyError):
        remembered: Queries = json.loads(file.read_bytes())[key]
        return remembered
    found = [
        (
            scenario.id,
            scenario.line,
            [(s.kind, s.text, s.doc_string) for s in scenario.steps if s.doc_string is not None],
        )
        for scenario in gherkin.scenarios(text, path)
    ]
    with suppress(OSError):
        files.write(file, canonical({key: found}))
    return found
