"""What a library offers its users and what its tests call, read from source alone."""

from importlib import import_module
from typing import TYPE_CHECKING

from gatewright.readers.syntax import language_of

if TYPE_CHECKING:
    from gatewright.readers.symbols.model import Reader
    from gatewright.readers.symbols.sources import Sources

LANGUAGES = ("rust", "python", "typescript")


def language(path: str) -> str | None:
    """Which of LANGUAGES a file is in. JavaScript counts as TypeScript."""
    grammar = language_of(path)
    return "typescript" if grammar == "tsx" else grammar


def reader(name: str, sources: "Sources", library: str | None) -> "Reader":
    """`library` is the absolute path of the code to list; without one, only tests can be read."""
    found: Reader = import_module(f"{__name__}.{name}").Reader(sources, library)
    return found
