"""The tests that cargo would build from a file."""

import os
import re
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from gatewright.readers.symbols.model import Calls, Flaw, Test
from gatewright.readers.symbols.rust import spelled
from gatewright.readers.symbols.rust.calls import Function, Tracer
from gatewright.readers.symbols.rust.crates import Crate, Workspace
from gatewright.readers.symbols.rust.impls import Impls
from gatewright.readers.symbols.rust.modules import Module
from gatewright.readers.symbols.rust.packages import Target, targets
from gatewright.readers.symbols.sources import folders_above

if TYPE_CHECKING:
    from gatewright.readers.junit import Case

TEST_ATTRIBUTE = r"(?:\w+::)*(?:test|rstest|test_case|test_matrix|quickcheck|proptest|\w+_test)"


class Finder:
    def __init__(self, workspace: Workspace, impls: Impls) -> None:
        self.workspace, self.impls = workspace, impls
        self.wanted: set[str] = set()  # see Tracer
        self._targets: dict[str, list[Target]] = {}
        self._files: dict[Crate, dict[str, Module]] = {}

    def tests(self, path: str) -> list[Test]:
        sources = self.workspace.sources
        for folder in folders_above(path, sources.root):
            for target in sorted(self.targets(folder), key=lambda t: t.root != path):
                package = self.workspace.package(folder)
                if module := self.module(self.workspace.crate(package, target.root), path):
                    return list(self.within(module, target))
        # Its functions are still listed, so that a link to one can be told what is wrong.
        flaw = Flaw("not-a-test", "no cargo target includes its file")
        return [
            Test((match[1],), sources.at(path), flaw, Calls.none, lambda case, folder: False)
            for match in re.finditer(r"\bfn\s+(?:r#)?(\w+)", sources.text(path))
        ]

    def targets(self, folder: str) -> list[Target]:
        """None unless the folder is a package's."""
        if folder not in self._targets:
            manifest = f"{folder}/Cargo.toml"
            text = self.workspace.sources.data(manifest) if os.path.isfile(manifest) else b""
            found = re.search(rb"\[\s*package\s*\]", text)
            self._targets[folder] = list(targets(self.workspace.package(folder))) if found else []
        return self._targets[folder]

    def module(self, crate: Crate, path: str) -> Module | None:
        """The module that a file is, found by reading as few other files as may be."""
        if crate not in self._files:
            self._files[crate] = {crate.root.file: crate.root}
        known = self._files[crate]
        for whole in (False, True):
            queue = [crate.root]
            while queue and path not in known:
                for child in (c for group in queue.pop().children.values() for c in group):
                    if not child.inline:
                        known.setdefault(child.file, child)
                    if whole or path.startswith(f"{child.folder}/"):
                        queue.append(child)
        return known.get(path)

    def within(self, module: Module, target: Target) -> Iterator[Test]:
        top = len(module.path)
        stack = [module]
        for current in stack:
            stack += [c for g in current.children.values() for c in g if c.inline and c.decl.name]
            testing = target.kind == "test" or not current.shipped
            for block in (d.decl for d in current.definitions if d.decl.kind in ("impl", "trait")):
                if testing or not spelled.shipped(block.attributes):
                    self.wanted.update(member.name for member in block.members or ())
            for decl in (d.decl for d in current.definitions if d.decl.kind == "fn"):
                function = Function(decl, current)
                yield Test(
                    (*current.path[top:], decl.name),
                    self.workspace.sources.at(current.file, decl.line),
                    _flaw(function, target),
                    partial(self.calls, function, target),
                    partial(_reported_as, function, target),
                )

    def calls(self, test: Function, target: Target) -> Calls:
        def is_helper(function: Function) -> bool:
            return target.kind == "test" or not (
                function.module.shipped and spelled.shipped(function.decl.attributes)
            )

        return Tracer(self.impls, test, is_helper, self.wanted).trace()


def _flaw(function: Function, target: Target) -> Flaw | None:
    decl, module = function.decl, function.module
    if not _is_marked(decl.attributes):
        return Flaw("not-a-test", "it has no test attribute")
    if not target.settings.get("harness", True):
        return Flaw("not-a-test", "its target has `harness = false`")
    if not target.settings.get("test", target.kind not in ("example", "bench")):
        return Flaw("not-a-test", "`cargo test` leaves its target out")
    written = (*decl.attributes, *module.attributes)
    return _skipped(written, len(decl.attributes), module.crate.package.features)


@cache
def _is_marked(written: tuple[str, ...]) -> bool:
    attributes = spelled.attributes(written, {"test": True}.get)
    return any(re.fullmatch(TEST_ATTRIBUTE, spelled.name_of(a)) for a in attributes)


@cache
def _skipped(written: tuple[str, ...], own: int, features: frozenset[str]) -> Flaw | None:
    """`written` has a function's `own` attributes, and then those of the modules around it."""
    option = partial(_in_tests, features)
    if condition := spelled.excluded_by(written, option):
        return Flaw("skipped", f"#[{condition}] compiles it out")
    if "ignore" in map(spelled.name_of, spelled.attributes(written[:own], option, False)):
        return Flaw("skipped", "it is marked #[ignore]")
    return None


def _in_tests(features: frozenset[str], option: str) -> bool | None:
    if feature := re.fullmatch(r'feature="(.*)"', option):
        return None if feature[1] in features else False
    return {"test": True, "doc": False, "doctest": False}.get(option)


def _reported_as(function: Function, target: Target, case: "Case", folder: str) -> bool:
    name = "::".join((*function.module.path, function.decl.name))
    binary = target.binary_id(function.module.crate.package.name)
    # rstest and test_case turn a function into a module of cases.
    generates = re.search(r"rstest|test_case|test_matrix", " ".join(function.decl.attributes))
    reported = case.name.replace("r#", "")
    matches = reported == name or bool(generates and reported.startswith(f"{name}::"))
    return matches and binary in (case.classname, case.suite)
