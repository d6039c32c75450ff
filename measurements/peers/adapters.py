"""How each task runner is configured and called. To add one, list its class in ADAPTERS."""

from __future__ import annotations

import json
import shutil
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from repository import INPUTS, Package, output, write

if TYPE_CHECKING:
    from sandbox import Sandbox

JOBS = "2"
NPM = "11.0.0"  # the packageManager field, which turbo requires


class Adapter:
    name: str
    prefix: str  # directory under PEERS_DIR
    caches: tuple[str, ...]  # globs, relative to the repository, that CI would save and restore
    artifacts: tuple[str, ...] = ()  # globs of the files that hold cached outputs or state
    env: ClassVar = {}
    variant_of: str | None = None  # another launcher for the same tool; shares its sandbox
    infers_inputs = True  # False: never caches unless inputs are declared

    def __init__(self, peers: Path):
        self.home = peers / self.prefix

    def configure(self, repo: Path, packages: list[Package], narrow: bool) -> None:
        raise NotImplementedError

    def argv(self, tasks: tuple[str, ...]) -> list[str]:
        raise NotImplementedError

    def install(self, repo: Path) -> None:
        """Put in place what a package manager would."""

    def stop(self, box: Sandbox) -> None:
        """Stop any daemon the tool started."""


class NodeAdapter(Adapter):
    def install(self, repo):
        (repo / "node_modules").mkdir(exist_ok=True)
        for entry in (self.home / "node_modules").iterdir():
            link = repo / "node_modules" / entry.name
            if entry.is_dir() and not link.exists():
                link.symlink_to(entry)

    def workspace(self, repo, packages, each=lambda package: {}, root=None):
        """Write an npm workspace and its lockfile; `each` adds package.json fields."""
        top = {"name": "root", "workspaces": ["packages/*"]}
        lock = {"": top}
        for p in packages:
            deps = dict.fromkeys(p.deps, "*") | p.npm_deps
            manifest = {"name": p.name, "version": "1.0.0", "dependencies": deps}
            write(repo / p.dir / "package.json", manifest | each(p))
            lock[p.dir] = manifest
            lock[f"node_modules/{p.name}"] = {"resolved": p.dir, "link": True}
            lock |= {f"node_modules/{n}": {"version": v} for n, v in p.npm_deps.items()}
        extra = {"private": True, "packageManager": f"npm@{NPM}"} | (root or {})
        write(repo / "package.json", top | extra)
        write(repo / "package-lock.json", {"name": "root", "lockfileVersion": 3, "packages": lock})


class Turbo(NodeAdapter):
    name = prefix = "turbo"
    caches = (".turbo/cache",)
    artifacts = (".turbo/cache/*.tar.zst",)

    def configure(self, repo, packages, narrow):
        self.workspace(repo, packages, lambda p: {"scripts": {t: p.command(t) for t in p.tasks}})
        needs = {"build": ["^build"], "test": ["build"], "lint": []}
        inputs = {"inputs": INPUTS} if narrow else {}
        tasks = {t: {"dependsOn": needs[t], "outputs": [output(t)]} | inputs for t in needs}
        write(repo / "turbo.json", {"tasks": tasks})

    def argv(self, tasks):
        return ["node_modules/.bin/turbo", "run", *tasks, f"--concurrency={JOBS}"]


class TurboNative(Turbo):
    name, variant_of = "turbo-native", "turbo"

    def argv(self, tasks):
        binary = next(self.home.glob("node_modules/@turbo/linux-*/bin/turbo"))
        return [str(binary), "--skip-infer", *super().argv(tasks)[1:]]


class Moon(NodeAdapter):
    name = prefix = "moon"
    caches = (
        ".moon/cache/hashes",
        ".moon/cache/outputs",
    )
    artifacts = (".moon/cache/outputs/*",)

    def configure(self, repo, packages, narrow):
        self.workspace(repo, packages)
        config = {"projects": ["packages/*"], "telemetry": False, "vcs": {"defaultBranch": "main"}}
        write(repo / ".moon/workspace.yml", config)
        for p in packages:
            tasks = {
                t: {
                    "command": p.command(t),
                    "deps": [f"{pkg}:{task}" for pkg, task in p.needs(t)],
                    "outputs": [output(t)],
                }
                | ({"inputs": INPUTS} if narrow else {})
                for t in p.tasks
            }
            write(repo / p.dir / "moon.yml", {"dependsOn": p.deps, "tasks": tasks})

    def argv(self, tasks):
        return ["node_modules/.bin/moon", "run", "-c", JOBS, *(f":{t}" for t in tasks)]


class MoonNative(Moon):
    name, variant_of = "moon-native", "moon"

    def argv(self, tasks):
        binary = next(self.home.glob("node_modules/@moonrepo/core-linux-*/moon"))
        return [str(binary), *super().argv(tasks)[1:]]


class Nx(NodeAdapter):
    name = prefix = "nx"
    caches = (
        ".nx/cache",
        ".nx/workspace-data/*.db*",
    )
    artifacts = (
        ".nx/cache/**/*.txt",
        "../home/.nx/**/*.txt",
    )
    env: ClassVar = {"NX_DAEMON": "false"}  # as in CI

    def configure(self, repo, packages, narrow):
        self.workspace(repo, packages)
        write(repo / "nx.json", {"neverConnectToCloud": True, "analytics": False})
        inputs = [f"{{projectRoot}}/{glob}" for glob in INPUTS]
        inputs.append({"dependentTasksOutputFiles": "**/*.txt"})
        needs = {"build": ["^build"], "test": ["build"], "lint": []}
        for p in packages:
            targets = {
                t: {
                    "command": p.command(t),
                    "options": {"cwd": p.dir},
                    "cache": True,
                    "dependsOn": needs[t],
                    "outputs": [f"{{projectRoot}}/{output(t)}"],
                }
                | ({"inputs": inputs} if narrow else {})
                for t in p.tasks
            }
            project = {"name": p.name, "implicitDependencies": p.deps, "targets": targets}
            write(repo / p.dir / "project.json", project)

    def argv(self, tasks):
        return ["node_modules/.bin/nx", "run-many", f"--parallel={JOBS}", "-t", *tasks]


class NxDaemon(Nx):
    name = "nx-daemon"
    env: ClassVar = {"NX_DAEMON": "true"}  # as on a developer's machine

    def stop(self, box):
        box.run(["node_modules/.bin/nx", "daemon", "--stop"])


class Wireit(NodeAdapter):
    name = prefix = "wireit"
    caches = ("packages/*/.wireit",)
    artifacts = ("packages/*/.wireit/*/cache/**/*.txt",)
    env: ClassVar = {"WIREIT_PARALLEL": JOBS}
    infers_inputs = False

    def configure(self, repo, packages, narrow):
        def each(p):
            scripts = {
                t: {
                    "command": p.command(t),
                    "dependencies": [k if n == p.name else f"../{n}:{k}" for n, k in p.needs(t)],
                    "output": [output(t)],
                }
                | ({"files": INPUTS} if narrow else {})
                for t in p.tasks
            }
            return {"scripts": dict.fromkeys(p.tasks, "wireit"), "wireit": scripts}

        everything = [f"./{p.dir}:{t}" for p in packages for t in p.tasks]
        root = {"scripts": {"all": "wireit"}, "wireit": {"all": {"dependencies": everything}}}
        self.workspace(repo, packages, each, root)

    def argv(self, tasks):
        return ["npm", "run", "all"]  # wireit is only ever started by a package manager


class VitePlus(NodeAdapter):
    name, prefix = "vp", "vite-plus"
    caches = ("node_modules/.vite/task-cache",)
    artifacts = ("node_modules/.vite/task-cache/**/*.tar.zst",)

    def install(self, repo):
        """vp downloads its own npm, and offline retries for 5 s a run: lend it the system's."""
        super().install(repo)
        shims = repo.parent / f"home/.local/share/vite-plus/package_manager/npm/{NPM}/npm/bin"
        for name in ("npm", "npx"):
            for suffix in ("", ".cmd", ".ps1"):
                write(shims / (name + suffix), f'#!/bin/sh\nexec "{shutil.which(name)}" "$@"\n')
                (shims / (name + suffix)).chmod(0o755)

    def configure(self, repo, packages, narrow):
        def config(directory, tasks):
            body = json.dumps({"run": {"tasks": tasks}}, indent=1)
            write(directory / "vite.config.ts", f"export default {body};\n")

        self.workspace(repo, packages, root={"type": "module"})
        for p in packages:
            tasks = {
                t: {"command": p.command(t), "dependsOn": [f"{n}#{k}" for n, k in p.needs(t)]}
                | ({"input": INPUTS, "output": [output(t)]} if narrow else {})
                for t in p.tasks
            }
            config(repo / p.dir, tasks)
        everything = [f"{p.name}#{t}" for p in packages for t in p.tasks]
        config(repo, {"all": {"command": "true", "dependsOn": everything}})

    def argv(self, tasks):
        return ["node_modules/.bin/vp", "run", "--concurrency-limit", JOBS, "all"]


class GoTask(Adapter):
    name, prefix = "task", "py"
    caches = (".task",)
    artifacts = (".task/**/*",)
    infers_inputs = False

    def configure(self, repo, packages, narrow):
        tasks = {}
        for p in packages:
            for t in p.tasks:
                upstream = [f"../{n}/{output(k)}" for n, k in p.needs(t)]
                tasks[f"{p.name}-{t}"] = {
                    "dir": p.dir,
                    "cmds": [p.command(t)],
                    "deps": [f"{n}-{k}" for n, k in p.needs(t)],
                    "generates": [output(t)],
                } | ({"sources": INPUTS + upstream} if narrow else {})
        tasks["all"] = {"deps": list(tasks)}
        write(repo / "Taskfile.yml", {"version": "3", "run": "once", "tasks": tasks})

    def argv(self, tasks):
        return [str(self.home / "bin/task"), "-C", JOBS, "all"]


class Doit(Adapter):
    name, prefix = "doit", "py"
    caches = artifacts = (".doit.db*",)
    infers_inputs = False
    DODO = """\
import glob, os
SPECS = {specs!r}
def task_all():
    sources = {{}}
    for name, cwd, command, globs, upstream, target in SPECS:
        if cwd not in sources:
            found = (f for g in globs for f in glob.glob(f"{{cwd}}/{{g}}", recursive=True))
            sources[cwd] = [f for f in found if os.path.isfile(f)]
        yield dict(name=name, actions=[f"cd {{cwd}} && {{command}}"],
                   file_dep=sources[cwd] + upstream, targets=[f"{{cwd}}/{{target}}"])
"""

    def configure(self, repo, packages, narrow):
        specs = [
            (f"{p.name}-{t}", p.dir, p.command(t), INPUTS if narrow else [],
             [f"packages/{n}/{output(k)}" for n, k in p.needs(t)], output(t))
            for p in packages
            for t in p.tasks
        ]  # fmt: skip
        write(repo / "dodo.py", self.DODO.format(specs=specs))

    def argv(self, tasks):
        return [str(self.home / "bin/doit"), "-n", JOBS, "-P", "thread"]


class Gatewright(Adapter):
    """Default settings: no declared inputs, reads observed. Its cache is under HOME."""

    name = prefix = "gatewright"
    caches = ()
    artifacts = ("../home/.cache/gatewright/**/*",)
    settings: ClassVar = {}

    def configure(self, repo, packages, narrow):
        tasks = {
            f"{t}:{p.name}": {
                "dir": p.dir,
                "run": p.command(t),
                "needs": [f"{k}:{n}" for n, k in p.needs(t)],
                "outputs": [output(t)],
            }
            | ({"inputs": INPUTS} if narrow else {})
            for p in packages
            for t in p.tasks
        }
        write(repo / "manifests/pipeline.yaml", {"version": 1, **self.settings, "tasks": tasks})
        subprocess.run(
            [self.home / "bin/gatewright", "init"], cwd=repo, check=True, capture_output=True
        )

    def argv(self, tasks):
        return [str(self.home / "bin/doit"), "ci", "-n", JOBS]


class GatewrightUnobserved(Gatewright):
    """As on macOS. With declared inputs, a read outside them is the manifest's mistake."""

    name = "gatewright-unobserved"
    settings: ClassVar = {"observe": False}


class GatewrightDeclared(GatewrightUnobserved):
    name = "gatewright-declared"
    infers_inputs = False


ADAPTERS = [
    Turbo, TurboNative, Moon, MoonNative, Nx, NxDaemon, Wireit, VitePlus, GoTask, Doit,
    Gatewright, GatewrightUnobserved, GatewrightDeclared,
]  # fmt: skip


def select(names: str | None, peers: Path) -> list[Adapter]:
    known = {cls.name: cls for cls in ADAPTERS}
    return [known[name](peers.resolve()) for name in (names.split(",") if names else known)]
