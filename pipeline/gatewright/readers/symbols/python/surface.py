"""The functions and methods that the users of a Python package can import."""

import os
from collections.abc import Iterator

from gatewright.model.findings import Finding, Refusal
from gatewright.readers.symbols.model import Gap, Survey
from gatewright.readers.symbols.objects import Node, Value
from gatewright.readers.symbols.offers import Offers, Path
from gatewright.readers.symbols.python.modules import Modules, is_package, is_test_name

_NATIVE = (".so", ".pyd", ".pyx")


def survey(modules: Modules, library: str) -> Survey:
    stem = library if os.path.isdir(library) else os.path.splitext(library)[0]
    top, where = modules.at(stem), modules.sources.at(library)
    path = tuple(stem.removeprefix(f"{modules.root_folder}/").split("/"))
    if not top or not all(part.isidentifier() for part in path) or path == ("src",):
        hint = "`python` names the folder of a package, such as src/mylib, or a module's file"
        raise Refusal(Finding("surface/no-library", "this cannot be imported", where, hint))

    def names(module: Node) -> Iterator[str]:
        if "__getattr__" in module.scope.names and not modules.outlines[module].all:
            line = module.scope.names["__getattr__"][0].line
            modules.gaps.append(
                Gap("a module's `__getattr__`", modules.sources.at(module.file, line))
            )
        for name in modules.names(module):
            # A module that happens to be imported is offered under its own path, if at all.
            values = modules.exported(module, name)
            imported = any(isinstance(value, Node) and value.kind == "module" for value in values)
            if not imported or is_package(module) or modules.outlines[module].all:
                yield name

    offers = Offers(modules, names, lambda name: not name.startswith("_"))
    found = offers.survey(_public_modules(modules, path, top))
    return Survey(found.items, [*found.gaps, *_attaching(modules), *modules.gaps])


def _attaching(modules: Modules) -> Iterator[Gap]:
    """In any module that an import of the library runs, since a private one may patch a class."""
    done: set[Node] = set()
    while new := [m for m in modules.outlines if m not in done and modules.is_ours(m.file)]:
        done.update(new)
        for module in new:
            for term in modules.outlines[module].runs:
                modules.value(term, module)
            for what, line in modules.outlines[module].attaches:
                yield Gap(what, modules.sources.at(module.file, line))


def _public_modules(modules: Modules, path: Path, module: Node) -> Iterator[tuple[Path, Value]]:
    """Each can be imported by its own name, whatever its package's `__all__` says."""
    yield path, module
    if not is_package(module):
        return
    folder = os.path.dirname(module.file)
    entries = sorted(os.listdir(folder))
    native = {e.partition(".")[0]: e for e in entries if e.endswith(_NATIVE)}
    for name in dict.fromkeys(entry.partition(".")[0] for entry in entries):
        if not name.isidentifier() or name.startswith("_") or is_test_name(name):
            continue
        if os.path.islink(f"{folder}/{name}") and f"{folder}/".startswith(
            f"{os.path.realpath(f'{folder}/{name}')}/"
        ):
            continue
        if child := modules.submodule(module, name):
            yield from _public_modules(modules, (*path, name), child)
        elif name in native:
            where = modules.sources.at(f"{folder}/{native[name]}")
            modules.gaps.append(Gap("a native module without a stub", where))
