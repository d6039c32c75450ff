"""A first manifest, from the projects in a folder and the tools that they already use."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.text import read_text
from gatewright.workspace import git, globs

_HEAD = """\
# The checks of this repository. `doit ci` runs them all, and reuses each result that still holds.
# No task needs to list its inputs: gatewright sees what it reads.
version: 1
tasks:
"""
_NOT_PROJECTS = {"tests", "test", "examples", "fixtures", "vendor", "third_party", "docs", "fuzz"}
_CONFIGURATION = (
    "{pyproject.toml,setup.cfg,tox.ini,noxfile.py,Makefile,justfile,.pre-commit-config.yaml}",
    "requirements*.txt",
    ".github/workflows/*",
)


class Draft(NamedTuple):
    name: str
    keys: dict[str, Any]
    comment: str = ""
    missing: str = ""  # a program that is not installed, so the task is written as a comment


def manifest(root: Path) -> str:
    found = [
        (label, folder, list(drafts(folder, root))) for label, folder, drafts in _projects(root)
    ]
    found = [project for project in found if project[2]]
    labels = [label for label, _, _ in found]
    lines, usable = [], False
    for label, folder, drafts in found:
        place = str(folder.relative_to(root))
        unique = label if labels.count(label) == 1 else re.sub(r"[^\w/-]", "-", f"{label}/{place}")
        suffix = f":{unique}" if len(found) > 1 else ""
        for draft in drafts:
            keys = ({"dir": place} if place != "." else {}) | draft.keys
            if "needs" in keys:
                keys["needs"] = [name + suffix for name in keys["needs"]]
            if "reports" in keys and suffix:
                keys = json.loads(json.dumps(keys).replace("junit.xml", f"junit-{label}.xml"))
            lines += _written(draft._replace(name=draft.name + suffix, keys=keys))
            usable |= not draft.missing
    if not usable:
        run = "! grep -rInE '^(<{7}|>{7}) ' . --exclude-dir=.git --exclude-dir=.gatewright"
        lines += _written(Draft("conflicts", {"run": run}, "Add your own: `test: make test`."))
    return _HEAD + "".join(f"  {line}\n" for line in lines)


def _written(draft: Draft) -> list[str]:
    def text(value: Any) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(text, value))}]"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key}: {text(item)}" for key, item in value.items()) + "}"
        bare = isinstance(value, str) and re.fullmatch(r"[A-Za-z.][\w ./=-]*(:[\w/-]+)*", value)
        return value if bare else json.dumps(value)

    if list(draft.keys) == ["run"]:
        lines = [f"{draft.name}: {text(draft.keys['run'])}"]
    else:
        lines = [f"{draft.name}:", *(f"  {key}: {text(v)}" for key, v in draft.keys.items())]
    if draft.missing:
        return [f"# Once {draft.missing} is installed:", *(f"# {line}" for line in lines)]
    return [f"# {draft.comment}"] * bool(draft.comment) + lines


Drafter = Callable[[Path, Path], Iterator[Draft]]


def _projects(root: Path) -> Iterator[tuple[str, Path, Drafter]]:
    """The outermost project of each language; those inside it are its workspace's members."""
    markers: dict[str, tuple[str, Drafter]] = {
        "python": ("{pyproject.toml,setup.py,setup.cfg,requirements.txt,pytest.ini}", _python),
        "rust": ("Cargo.toml", _cargo),
        "node": ("package.json", _node),
    }
    for label, (marker, drafter) in markers.items():
        paths = globs.expand(str(root), [f"{'*/' * depth}{marker}" for depth in range(4)])
        paths = sorted(set(paths) - git.ignored(root, paths), key=lambda p: (p.count("/"), p))
        taken: list[Path] = []
        for folder in (Path(path).parent for path in paths):
            odd = any(part in _NOT_PROJECTS or part[0] == "." for part in folder.parts)
            if not odd and not any(folder.is_relative_to(other) for other in taken):
                taken.append(folder)
                yield label, root / folder, drafter


def _configuration(folder: Path, root: Path) -> str:
    """Everything that tells which tools a project uses."""
    paths = (top / p for top in {folder, root} for p in globs.expand(str(top), _CONFIGURATION))
    return "\n".join(path.read_text(errors="replace") for path in paths if path.is_file())


def _python(folder: Path, root: Path) -> Iterator[Draft]:
    said = _configuration(folder, root)

    def has(*names: str) -> bool:
        return any((folder / name).exists() for name in names)

    def draft(name: str, command: str, **keys: Any) -> Draft:
        tool = command.removeprefix("python3 -m ").split()[0]
        own = next((top for top in (folder, root) if (top / ".venv/bin" / tool).exists()), None)
        if own:
            command = f"{os.path.relpath(own / '.venv/bin', folder)}/{command}"
        elif not shutil.which(tool):
            managers = (m for m in ("uv", "poetry", "pdm") if has(f"{m}.lock") and shutil.which(m))
            if not (manager := next(managers, "")):
                return Draft(name, {"run": command, **keys}, missing=tool)
            command = f"{manager} run {command}"
        return Draft(name, {"run": command, **keys})

    if re.search(r"ruff[ .-]format", said):
        yield draft("fmt", "ruff format --check .")
    elif re.search(r"tool\.black|psf/black", said):
        yield draft("fmt", "black --check .")
    if "ruff" in said or has("ruff.toml", ".ruff.toml"):
        yield draft("lint", "ruff check --no-fix .")
    elif "[flake8]" in said or has(".flake8"):
        yield draft("lint", "flake8")
    if re.search(r"(?m)^\[(tool\.)?mypy\]", said) or has("mypy.ini", ".mypy.ini"):
        said += "".join(path.read_text(errors="replace") for path in folder.glob("*mypy.ini"))
        chosen = re.search(r"(?m)^\[(tool\.)?mypy\](\n(?!\[).*)*\n(files|packages) *=", said)
        packages = [p.parent.name for p in folder.glob("*/__init__.py")]
        packages = ["src"] if has("src") else sorted(set(packages) - _NOT_PROJECTS)
        yield draft("types", "mypy" if chosen else f"mypy {' '.join(packages) or '.'}")
    if globs.expand(str(folder), ["**/{test_*,*_test,test,tests}.py"]):
        report = "build/junit.xml"
        test = draft("test", f"python3 -m pytest --junitxml={report}", reports={"junit": report})
        start = " -s tests" if has("tests") and not has("tests/__init__.py") else ""
        standard = Draft("test", {"run": f"python3 -m unittest discover{start}"})
        cases = (p.read_text(errors="replace") for p in folder.glob("test*/test*.py"))
        yield standard if test.missing and any("unittest" in case for case in cases) else test


def _cargo(folder: Path, root: Path) -> Iterator[Draft]:
    def draft(name: str, command: str, program: str, comment: str = "", **keys: Any) -> Draft:
        return Draft(
            name, {"run": command, **keys}, comment, "" if shutil.which(program) else program
        )

    strict = re.search(r"clippy.*-D ?warnings", _configuration(folder, root))
    building: dict[str, Any] = {"needs": ["fetch"], "lock": "cargo"}
    why = "Downloads happen here, so that the other tasks need no network and can be reused."
    yield draft("fetch", "cargo fetch", "cargo", why, cache=True)
    yield draft("fmt", "cargo fmt --all --check", "cargo-fmt", needs=["fetch"])
    yield draft(
        "lint",
        "cargo clippy --workspace --all-targets" + " -- -D warnings" * bool(strict),
        "cargo-clippy",
        "" if strict else "Add `-- -D warnings` to fail on warnings too.",
        **building,
    )
    yield draft("test", "cargo test --workspace", "cargo", **building)


def _node(folder: Path, root: Path) -> Iterator[Draft]:
    package = _package(folder / "package.json", root)
    locks = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock", "npm": "package-lock.json"}
    locked = next((name for name, lock in locks.items() if (folder / lock).exists()), "")
    manager = locked if locked and shutil.which(locked) else "npm"
    missing = "" if shutil.which(manager) else manager
    patterns = package.get("workspaces") if manager == "npm" else None
    patterns = [f"{p}/package.json" for p in patterns] if isinstance(patterns, list) else []
    members = [_package(folder / path, root) for path in globs.expand(str(folder), patterns)]

    def command(*names: str) -> str:
        for packages, flags in (([package], ""), (members, " --workspaces --if-present")):
            for name in names:
                scripts = (str(p.get("scripts", {}).get(name, "")) for p in packages)
                if any(s and not re.search("no test specified|--(write|fix)", s) for s in scripts):
                    return f"{manager} run {name}{flags}"
        return ""

    needs: list[str] = []
    wants = members or package.get("dependencies") or package.get("devDependencies")
    if wants and not (folder / "node_modules").exists():
        frozen = "npm ci" if locked == "npm" else f"{manager} install --frozen-lockfile"
        keys = {"run": frozen if locked == manager else "npm install", "cache": True}
        why = "It talks to a registry; `cache: true` reuses it while node_modules is intact."
        yield Draft("install", keys, why, missing)
        needs = ["install"]
    scripts = {
        "fmt": command("format:check", "fmt:check", "check-format", "prettier:check"),
        "build": command("build"),
        "lint": command("lint"),
        "types": command("typecheck", "type-check", "check-types", "types"),
        "test": command("test"),
    }
    for name, run in scripts.items():
        if run:
            yield Draft(name, {"run": run} | ({"needs": needs} if needs else {}), "", missing)
            needs = ["build"] if name == "build" else needs


def _package(path: Path, root: Path) -> dict[str, Any]:
    shown = str(path.relative_to(root))
    try:
        package = json.loads(read_text(path, shown))
    except json.JSONDecodeError as error:
        raise Refusal(Finding("init/json", error.msg, Location(shown, error.lineno))) from None
    return package if isinstance(package, dict) else {}
