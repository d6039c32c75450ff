"""Rust, through tree-sitter. Nothing is compiled, and cargo is not run."""

import os
import re

from gatewright.model.findings import Finding, Refusal
from gatewright.readers.symbols.model import Survey, Test
from gatewright.readers.symbols.rust.calls import ANY_MACRO
from gatewright.readers.symbols.rust.crates import Workspace
from gatewright.readers.symbols.rust.impls import Impls
from gatewright.readers.symbols.rust.surface import Surveyor
from gatewright.readers.symbols.rust.tests import TEST_ATTRIBUTE, Finder
from gatewright.readers.symbols.sources import Sources


class Reader:
    separator = "::"

    def __init__(self, sources: Sources, library: str | None) -> None:
        self.sources, self.folder = sources, library or sources.root
        self.workspace, self.impls = Workspace(sources, library), Impls()
        self.finder = Finder(self.workspace, self.impls)

    def survey(self) -> Survey:
        manifest = f"{self.folder}/Cargo.toml"
        crate = self.workspace.library(self.folder) if os.path.isfile(manifest) else None
        if not crate:
            hint = "`rust` names a folder with a Cargo.toml and a library target"
            where = self.sources.at(self.folder)
            raise Refusal(Finding("surface/no-library", "there is no library crate", where, hint))
        survey = Surveyor(crate, self.impls).survey()
        self.finder.wanted.update(item.method for item in survey.items)
        self.finder.wanted.update(ANY_MACRO for item in survey.items if item.id.endswith("!"))
        return survey

    def tests(self, path: str) -> list[Test]:
        return self.finder.tests(path)

    def may_hold_tests(self, path: str) -> bool:
        pattern = rf"#\[(?:cfg_attr\(.*?)?{TEST_ATTRIBUTE}\b".encode()
        return bool(re.search(pattern, self.sources.data(path)))
