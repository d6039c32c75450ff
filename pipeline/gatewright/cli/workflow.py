"""`gatewright workflow`: write a GitHub Actions workflow for this repository's pipeline."""

import argparse
import difflib
import json
import os
import re
import shlex
import sys
import tomllib
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from gatewright.engine.project import find_root, open_manifest
from gatewright.manifest.graph import in_order
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.task import Task
from gatewright.model.text import read_text
from gatewright.report.workflow import Plan, render
from gatewright.workspace import files, git

WORKFLOW = ".github/workflows/gatewright.yml"
MAX_SHARDS = 256  # GitHub's limit on a matrix

_PIP = "python -m pip install"
_REQUIREMENTS = (
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
)
_NODE = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "corepack enable && pnpm install --frozen-lockfile",
    "yarn.lock": "corepack enable && yarn install --frozen-lockfile",
}
# The options that shape the workflow, and that its first line therefore repeats.
_SHAPING = {
    "install": ("SOURCE", "where pip gets gatewright: a git URL, a wheel or a folder"),
    "setup": ("COMMAND", "installs what the tasks need; repeatable (default: from the lock files)"),
    "entry": ("PROGRAM", "a script that installs everything and passes its arguments to doit"),
    "python": ("VERSION", "the Python to set up (default: 3.11)"),
    "branch": ("NAME", "the default branch (default: origin's)"),
    "shards": ("N", "split the pipeline over N runners"),
    "remote": ("URL", "a shared cache, which only the default branch writes"),
    "output": ("FILE", f"where to write, or - to print (default: {WORKFLOW})"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    for name, (metavar, purpose) in _SHAPING.items():
        action = "append" if name == "setup" else "store"
        parser.add_argument(f"--{name}", metavar=metavar, help=purpose, action=action)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--force", action="store_true", help="replace a file that differs")
    mode.add_argument("--check", action="store_true", help="only fail if the file differs")


def run(options: argparse.Namespace) -> int:
    root = find_root()
    text = render(_plan(root, options))
    if options.output == "-":
        sys.stdout.write(text)
        return 0
    top = git.ask(root, "rev-parse", "--show-toplevel") or root
    path = os.path.relpath(options.output or f"{top}/{WORKFLOW}")
    old = read_text(path, path) if os.path.lexists(path) else None
    if old == text:
        print(f"{path} is up to date")
        return 0
    if options.check or (old is not None and not options.force):
        lines = (old or "").splitlines(keepends=True), text.splitlines(keepends=True)
        sys.stdout.writelines(difflib.unified_diff(*lines, path, "generated"))
        print(f"{path} is not this workflow; --force replaces it, and --output names another file")
        return 1
    files.rewrite(path, text)
    print(f"wrote {path}; check its Install step, then require the check 'All gates passed'")
    return 0


def _plan(root: str, options: argparse.Namespace) -> Plan:
    tasks = open_manifest(root).tasks
    shards = options.shards or "1"
    if not (shards.isdecimal() and 1 <= int(shards) <= MAX_SHARDS):
        raise _refusal("usage", f"--shards must be a number from 1 to {MAX_SHARDS}, not '{shards}'")
    if options.remote and not re.fullmatch(r"https?://[^\s@/]+(/\S*)?", options.remote):
        hint = "credentials go in the secret GATEWRIGHT_REMOTE_TOKEN"
        raise _refusal("usage", "--remote must be an http(s) URL without a user or password", hint)
    sharded = int(shards) > 1
    install = _install(root, options.install) if sharded or not options.entry else ""
    setup = options.setup or []
    if not options.entry:
        setup = [install, *(setup or _project_setup(root))]
    return Plan(
        command=shlex.join(["gatewright", "workflow", *_given(options)]),
        branch=options.branch or _default_branch(root),
        folder=git.ask(root, "rev-parse", "--show-prefix") or "",
        python=options.python or "3.11",
        doit=options.entry or "doit",
        install=install,
        setup=tuple(dict.fromkeys(setup)),
        shards=int(shards) if sharded else 0,
        remote=options.remote or "",
        measurement=next((task.declared for task in tasks.values() if task.kind == "measure"), ""),
        secrets=_secrets(tasks, ["ci"]),
        manual_secrets=_secrets(tasks, [name for name, task in tasks.items() if task.manual]),
    )


def _given(options: argparse.Namespace) -> Iterator[str]:
    for name in _SHAPING:
        given = getattr(options, name)
        for value in given if isinstance(given, list) else [given]:
            if value and value != "-":
                yield from (f"--{name}", value)


def _secrets(tasks: dict[str, Task], selected: Iterable[str]) -> tuple[str, ...]:
    """Those of the selected tasks and of all that they wait for. A job gets no others."""
    secrets = {secret for name in in_order(tasks, selected) for secret in tasks[name].secrets}
    return tuple(sorted(secrets - {"GATEWRIGHT_REMOTE_TOKEN"}))


def _default_branch(root: str) -> str:
    name = git.default_branch(root) or "HEAD"
    full = git.ask(root, "symbolic-ref", "--short", name.replace("origin/", "refs/remotes/origin/"))
    return (full or name.replace("HEAD", "main")).removeprefix("origin/")


def _install(root: str, source: str | None) -> str:
    """Never by its bare name, which on PyPI would be whatever somebody else has put there."""
    if source and (re.search(r"[/@]|\.whl$|\.tar\.gz$", source) or source.startswith(".")):
        return f"{_PIP} {shlex.quote(source)}"
    for name in () if source else _present(root, _REQUIREMENTS):
        if re.search(r"(?im)^\s*gatewright(\[.*\])?\s*@", read_text(f"{root}/{name}", name)):
            return f"{_PIP} -r {name}"
    origin = json.loads(metadata.distribution("gatewright").read_text("direct_url.json") or "{}")
    if not source and "vcs_info" in origin and origin["url"].startswith(("https:", "ssh:")):
        pinned = "{vcs}+{url}@{commit_id}".format(url=origin["url"], **origin["vcs_info"])
        return _install(root, f"gatewright @ {pinned}")
    hint = (
        "give --install 'gatewright @ git+URL@COMMIT' or the path of a wheel in the repository; "
        "or put that line in requirements-dev.txt"
    )
    raise _refusal(
        "no-source", "gatewright is not on PyPI, so the workflow needs a source for it", hint
    )


def _project_setup(root: str) -> Iterator[str]:
    """What installs the project's own tools. GitHub's runners come with Rust and Node."""
    yield from (f"{_PIP} -r {name}" for name in _present(root, _REQUIREMENTS))
    for name in _present(root, ["pyproject.toml"]):
        try:
            settings = tomllib.loads(read_text(f"{root}/{name}", name))
        except tomllib.TOMLDecodeError as error:
            raise Refusal(Finding("workflow/bad-toml", str(error), Location(name))) from None
        wanted = ("dev", "test", "tests")
        if "project" in settings:
            extras = [
                e for e in wanted if e in settings["project"].get("optional-dependencies", ())
            ]
            yield f"{_PIP} -e " + (f"'.[{','.join(extras)}]'" if extras else ".")
        if groups := [group for group in wanted if group in settings.get("dependency-groups", ())]:
            yield f"{_PIP} 'pip>=25.1'"  # the first to know --group
            yield " --group ".join([_PIP, *groups])
    yield from [_NODE[name] for name in _present(root, _NODE)][:1]


def _present(root: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if Path(root, name).is_file()]


def _refusal(code: str, message: str, hint: str = "") -> Refusal:
    return Refusal(Finding(f"workflow/{code}", message, hint=hint))
