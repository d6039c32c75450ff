"""The members of a Cargo workspace and what they depend on, from their manifests alone."""

import glob
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from gatewright.readers import toml
from gatewright.readers.toml import Toml

# Spells a path for findings, as `Context.show` does.
Show = Callable[[Path], str]

_KINDS = {
    "dependencies": "normal",
    "dev-dependencies": "dev",
    "dev_dependencies": "dev",
    "build-dependencies": "build",
    "build_dependencies": "build",
}


class Dependency(NamedTuple):
    name: str  # the package's own name
    kind: str  # "normal", "dev" or "build"
    rename: str  # the key that it is written under, if that is another name
    path: Path | None  # its folder, if it is on this disk
    line: int  # in the dependent's Cargo.toml
    features: tuple[str, ...] = ()  # those that this line asks for

    @property
    def key(self) -> str:
        return self.rename or self.name


class Member(NamedTuple):
    name: str
    folder: Path
    lib_name: str  # as `use` spells it; "" without a library
    lib_root: Path | None
    dependencies: tuple[Dependency, ...]
    manifest: Toml


def members(folder: Path, show: Show = str) -> list[Member]:
    """Every member of the workspace that `folder` is, or is in; or the one crate there.

    As in cargo, a path dependency below the workspace's root is a member too. Raises Refusal.
    """
    root, workspace = _workspace(_normal(folder), show)
    if "workspace" not in workspace.data:
        return [_member(root, workspace, root, workspace)]
    queue = [root] if "package" in workspace.data else []
    for pattern in map(str, workspace.get("workspace", "members", expect=list, default=[])):
        if not glob.has_magic(pattern):
            queue.append(_normal(root / pattern))
            continue
        matches = (_normal(root / match) for match in sorted(glob.glob(pattern, root_dir=root)))
        queue += [path for path in matches if path.is_dir() and _admits(root, workspace, path)]
    found: dict[Path, Member] = {}
    for path in queue:
        if path not in found:
            found[path] = member = _member(path, _read(path, show), root, workspace)
            paths = (dependency.path for dependency in member.dependencies if dependency.path)
            queue += [p for p in paths if p.is_relative_to(root) and _admits(root, workspace, p)]
    return list(found.values())


def crate(folder: Path, show: Show = str) -> Member:
    """The one package in `folder`, without reading its siblings. Raises Refusal."""
    folder = _normal(folder)
    return _member(folder, _read(folder, show), *_workspace(folder, show))


def _normal(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _read(folder: Path, show: Show) -> Toml:
    return toml.read(folder / "Cargo.toml", show(folder / "Cargo.toml"))


def _workspace(folder: Path, show: Show) -> tuple[Path, Toml]:
    own = _read(folder, show)
    if "workspace" in own.data:
        return folder, own
    if named := own.get("package", "workspace", expect=str):
        return _normal(folder / named), _read(_normal(folder / named), show)
    for parent in folder.parents:
        if (parent / "Cargo.toml").is_file():
            above = _read(parent, show)
            if "workspace" in above.data and _admits(parent, above, folder):
                return parent, above
    return folder, own


def _admits(root: Path, workspace: Toml, folder: Path) -> bool:
    def under(key: str) -> bool:
        paths = workspace.get("workspace", key, expect=list, default=[])
        return any(folder.is_relative_to(_normal(root / str(path))) for path in paths)

    return not under("exclude") or under("members")


def _member(folder: Path, manifest: Toml, root: Path, workspace: Toml) -> Member:
    name = manifest.get("package", "name", expect=str)
    if not name:
        raise manifest.refusal(("package",), "this manifest has no `package.name`")
    source = _normal(folder / manifest.get("lib", "path", expect=str, default="src/lib.rs"))
    automatic = manifest.get("package", "autolib", expect=bool, default=True)
    dependencies = tuple(_dependencies(folder, manifest, root, workspace))
    if "lib" not in manifest.data and not (automatic and source.is_file()):
        return Member(name, folder, "", None, dependencies, manifest)
    library = manifest.get("lib", "name", expect=str, default=name.replace("-", "_"))
    return Member(name, folder, library, source, dependencies, manifest)


def _dependencies(
    folder: Path, manifest: Toml, root: Path, workspace: Toml
) -> Iterator[Dependency]:
    targets = [("target", name) for name in manifest.get("target", expect=dict, default={})]
    for table in ((*target, name) for target in [(), *targets] for name in _KINDS):
        for key, entry in manifest.get(*table, expect=dict, default={}).items():
            home, source, keys = folder, manifest, (*table, key)
            features = () if isinstance(entry, str) else source.get(*keys, "features", expect=list)
            if isinstance(entry, dict) and entry.get("workspace"):
                shared = workspace.get("workspace", "dependencies", expect=dict, default={})
                if key not in shared:
                    raise manifest.refusal(keys, f"`workspace.dependencies` has no '{key}'")
                home, source, entry = root, workspace, shared[key]
                keys = ("workspace", "dependencies", key)
            name, path = key, None
            if not isinstance(entry, str):
                name = source.get(*keys, "package", expect=str, default=key)
                path = source.get(*keys, "path", expect=str)
            local = _normal(home / path) if path else _patched(name, root, workspace)
            line = manifest.line(*table, key)
            rename = key if key != name else ""
            yield Dependency(name, _KINDS[table[-1]], rename, local, line, tuple(features or ()))


def _patched(name: str, root: Path, workspace: Toml) -> Path | None:
    """`[patch]` can turn a dependency on a registry's package into one on a member."""
    for registry in workspace.get("patch", expect=dict, default={}):
        entry = workspace.get("patch", registry, expect=dict).get(name)
        if isinstance(entry, dict) and "path" in entry:
            return _normal(root / workspace.get("patch", registry, name, "path", expect=str))
    return None
