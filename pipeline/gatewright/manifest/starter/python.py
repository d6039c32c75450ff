"""First tasks for a Python project."""

import os
import re
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gatewright.manifest.starter.draft import NOT_PROJECTS, Draft, absent, configuration
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.text import read_text
from gatewright.workspace import globs

_REPORT = "build/junit.xml"
_NATIVE = ("**/*.{c,cc,cpp,pyx}", "**/Cargo.toml")  # then only an installed copy is whole


def drafts(folder: Path, root: Path) -> Iterator[Draft]:
    said = configuration(folder, root)

    def has(*names: str) -> bool:
        return any((folder / name).exists() for name in names)

    def draft(name: str, command: str) -> Draft:
        prefix, obstacle = _reach(command.split()[0], folder, root)
        return Draft(name, {"run": prefix + command}, obstacle=obstacle)

    if re.search(r"ruff[ .-]format", said):
        yield draft("fmt", "ruff format --check .")
    elif re.search(r"tool\.black|psf/black|\bblack --check", said):
        yield draft("fmt", "black --check .")
    if re.search(r"\bruff\b", said) or has("ruff.toml", ".ruff.toml"):
        yield draft("lint", "ruff check --no-fix .")
    elif "[flake8]" in said or has(".flake8"):
        yield draft("lint", "flake8")
    if re.search(r"(?m)^\[(tool\.)?mypy\]", said) or has("mypy.ini", ".mypy.ini"):
        said += "\n" + "".join(p.read_text(errors="replace") for p in folder.glob("*mypy.ini"))
        chosen = re.search(r"(?m)^\[(tool\.)?mypy\](\n(?!\[).*)*\n(files|packages) *=", said)
        packages = {p.parent.name for p in folder.glob("*/__init__.py")} - NOT_PROJECTS
        in_src = any(folder.glob("src/**/*.py"))
        targets = "src" if in_src else " ".join(sorted(filter(str.isidentifier, packages)))
        yield draft("types", "mypy" if chosen else f"mypy {targets or '.'}")
    if globs.expand(str(folder), ["**/{test_*,*_test,test,tests}.py"]):
        yield from _tests(folder, root)


def _reach(tool: str, folder: Path, root: Path) -> tuple[str, str]:
    """What goes before a tool's name to run the project's own copy, and any obstacle."""
    found = shutil.which(tool)
    for own in (top / name / "bin" for top in (folder, root) for name in (".venv", "venv")):
        if (own / tool).exists():
            # Where it is active, its path would only tie the manifest to this machine's layout.
            active = found and Path(found).parent.samefile(own)
            return "" if active else f"{os.path.relpath(own, folder)}/", ""
    for manager in ("uv", "poetry", "pdm"):
        lock = folder / f"{manager}.lock"
        listed = lock.is_file() and f'name = "{tool}"' in lock.read_text(errors="replace")
        if listed and shutil.which(manager):
            return f"{manager} run ", ""
    return "", absent(tool)


def _tests(folder: Path, root: Path) -> Iterator[Draft]:
    """The tests, set up to import this checkout and not a copy that was installed earlier."""
    keys: dict[str, Any] = {}
    project = _pyproject(folder, root)
    if _get(project, "build-system", "build-backend") == "maturin":
        build, path = _extension(project, folder, root)
        yield build
        keys = {"needs": ["build"], "env": {"PYTHONPATH": path}}
    elif any(folder.glob("src/*/__init__.py")) and not globs.expand(str(folder), _NATIVE):
        keys = {"env": {"PYTHONPATH": "src"}}
    prefix, obstacle = _reach("pytest", folder, root)
    cases = list(folder.glob("test*/test*.py"))
    if obstacle and cases and all(map(_is_unittest, cases)):
        start = (folder / "tests").is_dir() and not (folder / "tests/__init__.py").exists()
        yield Draft("test", {"run": "python3 -m unittest discover" + " -s tests" * start} | keys)
        return
    # `-m` also puts the folder on the import path, but this python3 may not be the one with pytest.
    homes = {os.path.dirname(shutil.which(program) or "") for program in ("python3", "pytest")}
    runner = f"{prefix}python3 -m pytest" if prefix or obstacle or len(homes) == 1 else "pytest"
    run = {"run": f"{runner} --junitxml={_REPORT}", "reports": {"junit": _REPORT}}
    yield Draft("test", run | keys, obstacle=obstacle)


def _is_unittest(path: Path) -> bool:
    """Whether unittest finds all of a file's tests; it passes over plain functions in silence."""
    source = path.read_text(errors="replace")
    return not re.search(r"(?m)^((async )?def test|class Test\w*:|(import|from) pytest)", source)


def _extension(project: dict[str, Any], folder: Path, root: Path) -> tuple[Draft, str]:
    """The task that builds a maturin project inside the repository, and its import path."""
    prefix, obstacle = _reach("maturin", folder, root)
    name = _get(project, "tool", "maturin", "module-name") or _get(project, "project", "name")
    package = name.partition(".")[0].replace("-", "_")
    source = _get(project, "tool", "maturin", "python-source")
    beside = (top for top in (".", "src") if (folder / top / package / "__init__.py").exists())
    keys: dict[str, Any]
    if path := source or next(beside, ""):
        keys = {"run": f"{prefix}maturin develop --skip-install"}
    else:
        path = "build/site"
        unpack = f"python3 -m zipfile -e build/wheel/*.whl {path}"
        steps = [f"{prefix}maturin build --out build/wheel", unpack]
        keys = {"run": steps, "outputs": ["build/wheel", path]}
    why = "The tests import this build, so that they never run against an older one."
    return Draft("build", keys | {"needs": ["fetch"], "lock": "cargo"}, why, obstacle), path


def _pyproject(folder: Path, root: Path) -> dict[str, Any]:
    path = folder / "pyproject.toml"
    shown = str(path.relative_to(root))
    try:
        return tomllib.loads(read_text(path, shown)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise Refusal(Finding("init/toml", str(error), Location(shown))) from None


def _get(table: Any, *keys: str) -> str:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, str) else ""
