"""TypeScript and JavaScript, through tree-sitter. Nothing is compiled or run."""

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from gatewright.model.findings import Finding, Refusal
from gatewright.readers.symbols.model import Calls, Flaw, Gap, Survey, Test
from gatewright.readers.symbols.objects import Foreign, Node
from gatewright.readers.symbols.offers import Offers
from gatewright.readers.symbols.reach import reach
from gatewright.readers.symbols.sources import Sources, missing
from gatewright.readers.symbols.terms import Term
from gatewright.readers.symbols.typescript.modules import Modules
from gatewright.readers.symbols.typescript.packages import is_test_file

if TYPE_CHECKING:
    from gatewright.readers.junit import Case

# What `each` and template strings fill in.
_PLACEHOLDER = re.compile(r"%[sdifjoOp#$]|\$\{.*?\}|\$[\w.]+")


class Reader:
    separator = " > "

    def __init__(self, sources: Sources, library: str | None) -> None:
        self.sources, self.library = sources, library or sources.root
        self.modules = Modules(sources)
        self.gaps: list[Gap] = []

    def survey(self) -> Survey:
        modules, single = self.modules, os.path.isfile(self.library)
        package = modules.package_of(self.library) if single else modules.package(self.library)
        modules.library = package
        if single:
            package.entries["."] = self.library
        entries = {".": self.library} if single else package.entries
        if lost := [path for path, file in entries.items() if not file] or ["."] * (not entries):
            hint = "`typescript` names a folder with a package.json, or the entry point's file"
            where = self.sources.at(f"{package.folder}/package.json")
            messages = (f"no source was found for the entry point '{path}'" for path in lost)
            raise Refusal(*(Finding("surface/no-library", text, where, hint) for text in messages))
        found = Offers(modules, self.names).survey(
            ((package.name, *path.split("/")[1:]), modules.file(file))
            for path, file in entries.items()
            if file
        )
        if absent := modules.missing.items():
            raise Refusal(*(missing(f"'{name}'", self.sources.at(file)) for name, file in absent))
        for module, outline in modules.outlines.items():
            places = (self.sources.at(module.file, line) for line in outline.attaches)
            self.gaps += (Gap("a member that is attached at run time", at) for at in places)
        return Survey(found.items, found.gaps + self.gaps)

    def names(self, module: Node) -> Iterator[str]:
        for source in self.modules.providers(module):
            if not isinstance(source, Node):
                origin = source.name if isinstance(source, Foreign) else "a computed value"
                what = f"every export of {origin}, whose source is not here"
                self.gaps.append(Gap(what, self.sources.at(module.file)))
        yield from dict.fromkeys(self.modules.names(module))

    def tests(self, path: str) -> list[Test]:
        if not self.may_hold_tests(path):
            message = "test runners do not collect this file"
            hint = "name it *.test.* or *.spec.*, or move it to a test or __tests__ folder"
            raise Refusal(Finding("surface/not-a-test", message, self.sources.at(path), hint))
        module = self.modules.file(path)
        written = self.modules.outlines[module].tests
        focused = any(test.only for test in written)
        found = []
        for test in written:
            why = test.skipped or (
                "another test is marked `only`" if focused and not test.only else ""
            )
            found.append(
                Test(
                    test.titles,
                    self.sources.at(path, test.line),
                    Flaw("skipped", why) if why else None,
                    partial(self.calls, module, test.runs),
                    partial(_reported_as, path, test.titles),
                )
            )
        return found

    def calls(self, module: Node, runs: tuple[Term, ...]) -> Calls:
        starts = (self.modules.value(term, module) for term in runs)
        return reach(self.modules, [node for node in starts if isinstance(node, Node)], module.file)

    def may_hold_tests(self, path: str) -> bool:
        return is_test_file(f"/{self.sources.show(path)}")


def _reported_as(path: str, titles: tuple[str, ...], case: "Case", folder: str) -> bool:
    """vitest puts the file in `classname`. jest-junit and node may name none."""
    file = next((name for name in (case.file, case.classname) if is_test_file(f"/{name}")), "")
    exact = os.path.normpath(os.path.join(folder, file)) if file else path
    if exact != path and (os.path.isfile(exact) or not path.endswith(f"/{file}")):
        return False
    patterns = (".*".join(map(re.escape, _PLACEHOLDER.split(title))) for title in titles)
    spellings = (case.name.strip(), f"{case.suite} > {case.name}")
    pattern = "(?: > | )".join(patterns)
    return any(re.fullmatch(pattern, name, re.DOTALL) for name in spellings)
