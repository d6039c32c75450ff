"""First tasks for a Node package or workspace, from its scripts."""

import json
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from gatewright.manifest.starter.draft import Draft, absent
from gatewright.model.document import parse
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.text import read_text
from gatewright.workspace import globs

Scripts = dict[str, str]

_LOCKS = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock", "npm": "package-lock.json"}
_SCRIPTS = {
    "fmt": ("format:check", "fmt:check", "check-format", "prettier:check"),
    "build": ("build",),
    "lint": ("lint",),
    "types": ("typecheck", "type-check", "check-types", "types"),
    "test": ("test",),
}
_RUNS_SCRIPTS = re.compile(r"\b(npm|pnpm|yarn|run-[sp]|turbo|nx|lerna|concurrently)\b")
_RUNS_MEMBERS = re.compile(r"\b(turbo|nx|lerna|workspaces?)\b| (-r|-ws|--recursive|--filter)\b")
_NO_CHECK = {
    "rewrites files": re.compile(r"--(write|fix)(?![\w=-])|prettier\b.* -w\b"),
    "never ends": re.compile(r"--watch(All)?(?![\w=-])"),
}
# Their own caches go by declared inputs, so a replayed pass proves nothing. A daemon or telemetry
# would keep every result from being stored.
_RUNNERS: dict[str, dict[str, int]] = {
    "turbo.json": {
        "TURBO_FORCE": True,
        "TURBO_DAEMON": False,
        "TURBO_TELEMETRY_DISABLED": 1,
        "TURBO_NO_UPDATE_NOTIFIER": 1,
    },
    "nx.json": {"NX_SKIP_NX_CACHE": True, "NX_DAEMON": False},
}


def drafts(folder: Path, root: Path) -> Iterator[Draft]:
    package = _package(folder / "package.json", root)
    locked = next((name for name, lock in _LOCKS.items() if (folder / lock).exists()), "")
    pnpm_only = (folder / "pnpm-workspace.yaml").exists()
    manager = "pnpm" if pnpm_only else locked if locked and not absent(locked) else "npm"
    own = _scripts(package)
    members = [_scripts(_package(folder / path, root)) for path in _members(package, folder)]
    everywhere = "pnpm -r run {}" if pnpm_only else "npm run {} --workspaces --if-present"
    env = {k: v for file, on in _RUNNERS.items() if (folder / file).exists() for k, v in on.items()}

    needs = []
    wants = members or package.get("dependencies") or package.get("devDependencies")
    if wants and (install := _install(manager, locked, folder)):
        why = "It talks to a registry; `cache: true` reuses it while node_modules is intact."
        # husky would rewrite git's configuration, and so outdate the result that it is part of.
        listed = read_text(folder / _LOCKS[locked], _LOCKS[locked]) if locked else str(package)
        hooks = {"env": {"HUSKY": 0}} if re.search(r"\bhusky\b", listed) else {}
        yield Draft("install", {"run": install, "cache": True} | hooks, why, absent(manager))
        needs = ["install"]
    for task, names in _SCRIPTS.items():
        choices = [
            (command.format(name), _flaw(name, holders, members) if task != "build" else "")
            for command, holders in ((f"{manager} run {{}}", [own]), (everywhere, members))
            for name in names
            if any(name in scripts for scripts in holders)
        ]
        if choices:
            run, flaw = min(choices, key=lambda choice: bool(choice[1]))
            keys = {"run": run, "needs": needs} | ({"env": env} if env else {})
            yield Draft(task, keys, obstacle=absent(run.split()[0]) or flaw)
            needs = ["build"] if task == "build" else needs


def _install(manager: str, locked: str, folder: Path) -> str:
    """The command that installs what is locked, and spoils nothing that is there."""
    if manager != "npm":
        return f"{manager} install" + " --frozen-lockfile" * (locked == manager)
    if not (folder / "node_modules").exists():
        return "npm ci" if locked == "npm" else "npm install --no-save"
    # `npm ci` would delete the folder first, and any npm command would undo another's layout.
    return "npm install --no-save --no-audit" if locked in ("", "npm") else ""


def _flaw(name: str, holders: list[Scripts], members: list[Scripts]) -> str:
    """Why a script, or one that it runs, is no check."""
    waiting = [(scripts, name) for scripts in holders if name in scripts]
    seen = set()
    while waiting:
        scripts, current = waiting.pop()
        if (id(scripts), current) in seen:
            continue
        seen.add((id(scripts), current))
        text = scripts[current]
        for flaw, pattern in _NO_CHECK.items():
            if pattern.search(text):
                return f"the script {json.dumps(current)} {flaw}"
        words = re.findall(r"\w[\w:*-]*", text) if _RUNS_SCRIPTS.search(text) else []
        for others in [scripts, *(members if _RUNS_MEMBERS.search(text) else [])]:
            waiting += [(others, n) for n in others if any(fnmatchcase(n, w) for w in words)]
    return ""


def _members(package: dict[str, Any], folder: Path) -> list[str]:
    patterns = package.get("workspaces")
    if (pnpm := folder / "pnpm-workspace.yaml").exists():
        patterns = parse(read_text(pnpm, pnpm.name), pnpm.name).data
    if isinstance(patterns, dict):
        patterns = patterns.get("packages")
    listed = patterns if isinstance(patterns, list) else []
    return list(globs.expand(str(folder), [f"{pattern}/package.json" for pattern in listed]))


def _scripts(package: dict[str, Any]) -> Scripts:
    scripts = package.get("scripts")
    pairs = scripts.items() if isinstance(scripts, dict) else ()
    return {name: str(text) for name, text in pairs if text and "no test spec" not in str(text)}


def _package(path: Path, root: Path) -> dict[str, Any]:
    shown = os.path.relpath(path, root)
    try:
        package = json.loads(read_text(path, shown))
    except json.JSONDecodeError as error:
        raise Refusal(Finding("init/json", error.msg, Location(shown, error.lineno))) from None
    return package if isinstance(package, dict) else {}
