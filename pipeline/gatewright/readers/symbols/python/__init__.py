"""Python, through `ast`. Nothing is imported."""

from gatewright.readers.symbols.model import Survey, Test
from gatewright.readers.symbols.python import settings, surface
from gatewright.readers.symbols.python.tests import Suite
from gatewright.readers.symbols.sources import Sources


class Reader:
    separator = "::"

    def __init__(self, sources: Sources, library: str | None) -> None:
        self.sources, self.library = sources, library or sources.root
        self.suite = Suite(sources, library)

    def survey(self) -> Survey:
        return surface.survey(self.suite, self.library)

    def tests(self, path: str) -> list[Test]:
        return self.suite.tests(path)

    def may_hold_tests(self, path: str) -> bool:
        return settings.naming(self.sources, path).collects(path)
