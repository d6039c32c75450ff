"""What did the measuring: the harness, the runner, the tools and the declared environment."""

import os
import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gatewright.kinds.context import Context, Settings, listed
from gatewright.kinds.measure import cohort, log
from gatewright.model.canonical import digest, sha256
from gatewright.model.findings import Finding, Refusal
from gatewright.model.task import MANIFEST
from gatewright.workspace import environment, git, globs, processes

_PLAIN = ("bazel", "bun", "cargo", "cmake", "make", "ninja", "node", "npm", "pnpm", "python")
# A word in a step, and the tools that it implies.
_WELL_KNOWN = {name: {name: f"{name} --version"} for name in (*_PLAIN, "python3", "uv", "yarn")} | {
    "cargo": {"cargo": "cargo --version", "rustc": "rustc --version"},
    "nextest": {"nextest": "cargo nextest --version"},
    "pytest": {"pytest": "pytest --version", "python": "python --version"},
    "go": {"go": "go version"},
}


def harness_files(settings: Settings, context: Context) -> list[str]:
    patterns = [
        globs.rooted(p, globs.escape(context.task.dir)) for p in listed(settings.get("harness"))
    ]
    for pattern in patterns:
        if pattern[0] != "!" and (
            pattern.startswith("../") or not globs.expand(str(context.root), [pattern])
        ):
            message = f"'{pattern}' matches no file in the repository"
            raise Refusal(Finding("measure/no-harness", message, context.where("harness")))
    return globs.expand(str(context.root), patterns)


def definition(settings: Settings, context: Context) -> dict[str, Any]:
    """All that decides what a sample times. How often, and at which commits, is no part of it."""
    files = harness_files(settings, context)
    return {
        "variants": {name: listed(steps) for name, steps in settings["variants"].items()},
        "prepare": listed(settings.get("prepare")),
        "caches": {kind: listed(paths) for kind, paths in settings["caches"].items()},
        "dir": context.task.dir,
        "env": declared_env(context),
        "files": {path: cohort.content_digest(context.root / path) for path in files},
    }


def harness(settings: Settings, context: Context) -> dict[str, Any]:
    defined = definition(settings, context)
    return {
        "sha256": digest(defined),
        "commit": git.commit(context.root),
        "dirty": not {MANIFEST, *defined["files"]}.isdisjoint(cohort.changed(context.root)),
        "file": MANIFEST,
        "file_sha256": sha256(context.read_bytes(context.root / MANIFEST)),
    }


def declared_env(context: Context) -> dict[str, str]:
    """The log gets committed, so a value that is not already in the manifest is only digested."""
    passed = _matching(context.env, context.task.pass_env)
    values = {name: f"sha256:{digest(value)[:16]}" for name, value in passed.items()}
    values |= context.task.env
    secret = _matching(values, context.task.secrets)
    return {name: value for name, value in values.items() if name not in secret}


def _matching(env: Mapping[str, str], patterns: Iterable[str]) -> dict[str, str]:
    return {name: env[name] for name in environment.select(env, patterns)}


def runner() -> dict[str, Any]:
    import psutil

    cpu, cores = _processor(), psutil.cpu_count()
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    memory, machine = psutil.virtual_memory().total, platform.machine()
    # Machines of one class report slightly different totals, and a kernel update changes them too.
    size = f"{cores} cores, {memory / (1 << 30):.0f} GiB"
    kernel = re.sub(r"[^\d.].*", "", platform.release())  # the rest may name the machine's owner
    return log.present(
        {
            "class": f"{cpu}, {size}, {platform.system()} {machine}",
            "cpu": cpu,
            "cores": cores,
            "memory": memory,
            "system": f"{platform.system()} {kernel} {machine}",
        }
    )


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return found[1]
    return platform.processor() or platform.machine()


def tools(
    context: Context, commands: Iterable[str], cwd: Path, env: Mapping[str, str]
) -> tuple[dict[str, str], str]:
    """Versions, asked in the checkout since a commit may pin its own; and what went wrong."""
    declared = context.task.settings["tools"]
    words = {word for command in commands for word in re.split(r"[\s;&|()]+", command)}
    implied = {n: c for word in words for n, c in _WELL_KNOWN.get(word, {}).items()}
    private = dict.fromkeys(_matching(env, context.task.secrets).values(), "***")
    private |= {str(cwd): ".", str(context.root): ".", env.get("HOME", ""): "~"}
    versions, trouble = {}, ""
    for name, command in (implied | declared).items():
        done = processes.run(command, cwd, env, timeout=60)
        said = (done.stdout.strip() or done.stderr.strip()).decode(errors="replace")
        for value, mask in private.items():
            said = said.replace(value, mask) if len(value) > 1 else said
        if done.ok and said:
            versions[name] = said.splitlines()[0][:200]
        elif name in declared:
            trouble = f"`{command}` gave no version of {name}"
    return versions, trouble
