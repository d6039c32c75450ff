"""What a Cargo.toml says about a package, as plain values that are quick to remember."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gatewright.readers.symbols.sources import Sources, nearest

# The folder in which cargo finds each kind of target, and the key that stops it from looking.
_AUTOMATIC = {
    "test": ("tests", "autotests"),
    "bin": ("src/bin", "autobins"),
    "example": ("examples", "autoexamples"),
    "bench": ("benches", "autobenches"),
}


class Package(NamedTuple):
    name: str
    folder: str
    lib_name: str
    lib_root: str  # "" without a library
    dependencies: dict[str, str]  # the folder of each by the name that code uses; "" if it has none
    features: frozenset[str]
    tables: dict[str, Any]  # `package`, `lib`, and the lists of other targets


class Target(NamedTuple):
    kind: str  # "lib", or a key of _AUTOMATIC
    name: str
    root: str
    settings: dict[str, object]

    def binary_id(self, package: str) -> str:
        """As nextest names it."""
        rest = {"lib": "", "test": f"::{self.name}"}.get(self.kind, f"::{self.kind}/{self.name}")
        return package + rest


def package(sources: Sources, folder: str) -> Package:
    manifests = nearest(f"{folder}/Cargo.toml", "/", "Cargo.toml")
    if not manifests or any(b'workspace = "' in sources.data(path) for path in manifests[:1]):
        return _read(sources, folder)  # its workspace need not be above it
    key = folder, tuple(map(sources.digest, manifests)), os.path.isfile(f"{folder}/src/lib.rs")
    return sources.memo(key, lambda: _read(sources, folder))


def _read(sources: Sources, folder: str) -> Package:
    from gatewright.readers import cargo

    member = cargo.crate(Path(folder), sources.show)
    get = member.manifest.get
    tables = {name: get(name, expect=dict, default={}) for name in ("package", "lib")}
    return Package(
        member.name,
        folder,
        member.lib_name,
        str(member.lib_root or ""),
        {d.key.replace("-", "_"): str(d.path or "") for d in member.dependencies},
        frozenset(
            [*get("features", expect=dict, default={}), *(d.key for d in member.dependencies)]
        ),
        tables | {kind: get(kind, expect=list, default=[]) for kind in _AUTOMATIC},
    )


def targets(package: Package) -> Iterator[Target]:
    folder = package.folder
    if package.lib_root:
        yield Target("lib", package.lib_name, package.lib_root, package.tables["lib"])
    for kind, (place, switch) in _AUTOMATIC.items():
        found = {package.name: f"{folder}/src/main.rs"} if kind == "bin" else {}
        if os.path.isdir(f"{folder}/{place}"):
            for entry in sorted(os.listdir(f"{folder}/{place}")):
                name = entry.removesuffix(".rs")
                found[name] = f"{folder}/{place}/{entry}" + ("/main.rs" if name == entry else "")
        taken = set()
        for table in (table for table in package.tables[kind] if isinstance(table, dict)):
            name = str(table.get("name"))
            root = os.path.normpath(
                f"{folder}/{table.get('path') or found.get(name, '').removeprefix(folder)}"
            )
            taken |= {name, root}
            if os.path.isfile(root):
                yield Target(kind, name, root, table)
        for name, root in found.items() if package.tables["package"].get(switch, True) else ():
            if taken.isdisjoint((name, root)) and os.path.isfile(root):
                yield Target(kind, name, root, {})
