"""The tests that cargo would build from a file."""

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from gatewright.readers import cargo
from gatewright.readers.symbols.model import Calls, Flaw, Test
from gatewright.readers.symbols.rust import spelled
from gatewright.readers.symbols.rust.calls import Function, Tracer
from gatewright.readers.symbols.rust.impls import Impls
from gatewright.readers.symbols.rust.modules import Crate, Module, Workspace
from gatewright.readers.symbols.sources import nearest

if TYPE_CHECKING:
    from gatewright.readers.junit import Case

TEST_ATTRIBUTE = r"(?:\w+::)*(?:test|rstest|test_case|test_matrix|quickcheck|proptest|\w+_test)"
_FOLDERS = {"test": "tests", "bin": "src/bin", "example": "examples", "bench": "benches"}


class Target(NamedTuple):
    kind: str  # "lib", or a key of _FOLDERS
    name: str
    root: str
    settings: dict[str, object]

    def binary_id(self, package: str) -> str:
        """As nextest names it."""
        rest = {"lib": "", "test": f"::{self.name}"}.get(self.kind, f"::{self.kind}/{self.name}")
        return package + rest


class Finder:
    def __init__(self, workspace: Workspace, impls: Impls) -> None:
        self.workspace, self.impls = workspace, impls
        self._targets: dict[str, list[Target]] = {}
        self._files: dict[Crate, dict[str, Module]] = {}

    def tests(self, path: str) -> list[Test]:
        sources = self.workspace.sources
        for manifest in nearest(path, sources.root, "Cargo.toml"):
            if not re.search(r"^\s*\[?\s*package\b", sources.text(manifest), re.MULTILINE):
                continue
            package = self.workspace.package(os.path.dirname(manifest))
            if manifest not in self._targets:
                self._targets[manifest] = list(_targets(package))
            for target in sorted(self._targets[manifest], key=lambda t: t.root != path):
                if module := self.module(self.workspace.crate(package, target.root), path):
                    return list(self.within(module, target))
        # Its functions are still listed, so that a link to one can be told what is wrong.
        flaw = Flaw("not-a-test", "no cargo target includes its file")
        return [
            Test((match[1],), sources.at(path), flaw, Calls.none, lambda case, folder: False)
            for match in re.finditer(r"\bfn\s+(?:r#)?(\w+)", sources.text(path))
        ]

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

        return Tracer(self.impls, test, is_helper).trace()


def _targets(package: cargo.Member) -> Iterator[Target]:
    manifest, folder = package.manifest, str(package.folder)
    if package.lib_root:
        settings = manifest.get("lib", expect=dict, default={})
        yield Target("lib", package.lib_name, str(package.lib_root), settings)
    for kind, place in _FOLDERS.items():
        found = {package.name: f"{folder}/src/main.rs"} if kind == "bin" else {}
        if os.path.isdir(f"{folder}/{place}"):
            for entry in sorted(os.listdir(f"{folder}/{place}")):
                name = entry.removesuffix(".rs")
                found[name] = f"{folder}/{place}/{entry}" + ("/main.rs" if name == entry else "")
        taken = set()
        for table in manifest.get(kind, expect=list, default=[]):
            if isinstance(table, dict):
                name = str(table.get("name"))
                root = os.path.join(folder, str(table.get("path", found.get(name, ""))))
                taken |= {name, root := os.path.normpath(root)}
                if os.path.isfile(root):
                    yield Target(kind, name, root, table)
        if manifest.get(
            "package", f"auto{kind}{'es' if kind == 'bench' else 's'}", expect=bool, default=True
        ):
            for name, root in found.items():
                if taken.isdisjoint((name, root)) and os.path.isfile(root):
                    yield Target(kind, name, root, {})


def _flaw(function: Function, target: Target) -> Flaw | None:
    decl, module = function.decl, function.module
    option = partial(_in_tests, module.crate.package)
    attributes = spelled.attributes(decl.attributes, option)
    if not any(re.fullmatch(TEST_ATTRIBUTE, spelled.name_of(a)) for a in attributes):
        return Flaw("not-a-test", "it has no test attribute")
    if not target.settings.get("harness", True):
        return Flaw("not-a-test", "its target has `harness = false`")
    if not target.settings.get("test", target.kind not in ("example", "bench")):
        return Flaw("not-a-test", "`cargo test` leaves its target out")
    around = (a for m in module.lineage() for a in (*m.decl.attributes, *m.body.attributes))
    if condition := spelled.excluded_by((*decl.attributes, *around), option):
        return Flaw("skipped", f"#[{condition}] compiles it out")
    if "ignore" in map(spelled.name_of, spelled.attributes(decl.attributes, option, False)):
        return Flaw("skipped", "it is marked #[ignore]")
    return None


def _in_tests(package: cargo.Member, option: str) -> bool | None:
    if feature := re.fullmatch(r'feature="(.*)"', option):
        features = package.manifest.get("features", expect=dict, default={})
        exists = feature[1] in features or any(d.key == feature[1] for d in package.dependencies)
        return None if exists else False
    return {"test": True, "doc": False, "doctest": False}.get(option)


def _reported_as(function: Function, target: Target, case: "Case", folder: str) -> bool:
    name = "::".join((*function.module.path, function.decl.name))
    binary = target.binary_id(function.module.crate.package.name)
    # rstest and test_case turn a function into a module of cases.
    generates = re.search(r"rstest|test_case|test_matrix", " ".join(function.decl.attributes))
    reported = case.name.replace("r#", "")
    matches = reported == name or bool(generates and reported.startswith(f"{name}::"))
    return matches and binary in (case.classname, case.suite)
