"""Pointing Python, uv and cargo at a copy of the work tree, and away from the original."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path


def redirected(
    root: Path, copy: Path, folder: str, env: Mapping[str, str], sources: Iterable[str]
) -> dict[str, str]:
    """What to add to `env` for commands in the copy's `folder`. `sources` are paths from the root,
    of the files that must come from the copy."""
    inherited = map(Path, filter(None, env.get("PYTHONPATH", "").split(os.pathsep)))
    imports = [*_import_roots(root, sources), *inherited]
    moved = (copy / p.relative_to(root) if p.is_relative_to(root) else p for p in imports)
    above = [Path(folder), *Path(folder).parents]
    workspace = next((p for p in above if (root / p / "Cargo.lock").exists()), above[0])
    return {
        # Ahead of an editable install, which would import the original.
        "PYTHONPATH": os.pathsep.join(dict.fromkeys(map(str, moved))),
        "PYTHONPYCACHEPREFIX": "",
        # A shared target folder would hand one copy's build to another, or to the user.
        "CARGO_TARGET_DIR": str(copy / workspace / "target"),
        "CARGO_BUILD_BUILD_DIR": str(copy / workspace / "target"),
        # `uv run` would install the copy into the user's environment.
        "UV_NO_SYNC": "1",
    }


def _import_roots(root: Path, sources: Iterable[str]) -> list[Path]:
    found = set()
    for folder in {Path(path).parent for path in sources if path.endswith(".py")}:
        inside = [folder, *folder.parents]
        packages = [p for p in inside[:-1] if (root / p / "__init__.py").exists()]
        layouts = [p for p in inside if p.name == "src" and p not in packages]
        found.add(root / (layouts[0] if layouts else packages[-1].parent if packages else folder))
    return [folder for folder in sorted(found) if folder.is_dir() and not _shadows(folder)]


def _shadows(folder: Path) -> bool:
    """A folder inside a namespace package may hold a `logging` or `types` of its own."""
    named = (entry for entry in folder.iterdir() if entry.stem in sys.stdlib_module_names)
    return any(entry.suffix == ".py" or (entry / "__init__.py").exists() for entry in named)
