"""A first manifest, from the projects in a folder and the tools that they already use."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from gatewright.manifest.starter import cargo, node, python
from gatewright.manifest.starter.draft import NOT_PROJECTS, Draft
from gatewright.workspace import git, globs

Drafter = Callable[[Path, Path], Iterator[Draft]]

_HEAD = """\
# The checks of this repository. `doit ci` runs them all, and reuses each result that still holds.
# No task needs to list its inputs: gatewright sees what it reads. A variable that only a
# program reads is withheld unless the task names it: `pass_env: RUN_SLOW`.
version: 1
tasks:
"""
# Rust comes first: a Python project may build on it.
_LANGUAGES: dict[str, tuple[str, Drafter]] = {
    "rust": ("Cargo.toml", cargo.drafts),
    "python": ("{pyproject.toml,setup.py,setup.cfg,requirements.txt,pytest.ini}", python.drafts),
    "node": ("package.json", node.drafts),
}
_FALLBACK = Draft(
    "conflicts",
    {"run": "! grep -rInE '^(<{7}|>{7}) ' . --exclude-dir=.git --exclude-dir=.gatewright"},
    "Add your own: `test: make test`.",
)


def manifest(root: Path) -> tuple[str, list[str]]:
    """The text, and a line for each check that is in it only as a comment."""
    drafts = _drafts(root)
    if all(draft.obstacle for draft in drafts):
        drafts.append(_FALLBACK)
    text = _HEAD + "".join(f"  {line}\n" for draft in drafts for line in draft.lines())
    return text, [f"{draft.name}: {draft.obstacle}" for draft in drafts if draft.obstacle]


def _drafts(root: Path) -> list[Draft]:
    found = [(label, at, list(drafter(root / at, root))) for label, at, drafter in _projects(root)]
    found = [project for project in found if project[2]]
    labels = [label for label, _, _ in found]
    placed: dict[str, Draft] = {}
    for label, place, drafts in found:
        unique = label if labels.count(label) == 1 else re.sub(r"[^\w/-]", "-", f"{label}/{place}")
        suffix = f":{unique}" if len(found) > 1 else ""
        for draft in drafts:
            keys = ({"dir": str(place)} if place.parts else {}) | draft.keys
            needs = [n for name in keys.pop("needs", ()) for n in _meant(name, suffix, placed)]
            keys |= {"needs": needs} if needs else {}
            blocked = next((f"it needs {name}" for name in needs if placed[name].obstacle), "")
            name = draft.name + suffix
            placed[name] = Draft(name, keys, draft.comment, draft.obstacle or blocked)
    return list(placed.values())


def _meant(name: str, suffix: str, placed: dict[str, Draft]) -> list[str]:
    """The project's own task of that name, or else those of the projects before it."""
    if name + suffix in placed:
        return [name + suffix]
    return [other for other in placed if other.startswith(f"{name}:")]


def _projects(root: Path) -> Iterator[tuple[str, Path, Drafter]]:
    """The outermost project of each language; those inside it are its workspace's members."""
    for label, (marker, drafter) in _LANGUAGES.items():
        paths = globs.expand(str(root), [f"{'*/' * depth}{marker}" for depth in range(4)])
        paths = sorted(set(paths) - git.ignored(root, paths), key=lambda p: (p.count("/"), p))
        taken: list[Path] = []
        for folder in (Path(path).parent for path in paths):
            odd = any(part in NOT_PROJECTS or part[0] == "." for part in folder.parts)
            if not odd and not any(folder.is_relative_to(other) for other in taken):
                taken.append(folder)
                yield label, folder, drafter
