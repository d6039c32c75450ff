"""Builds throwaway projects, and drives the product in them as a user would."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from gatewright import kinds
from gatewright.kinds import host
from gatewright.kinds.context import Context
from gatewright.manifest.load import load
from gatewright.model.checks import Verdict
from gatewright.workspace.observe import seccomp

REPOSITORY = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent

# In CI these run regardless, and so fail where nothing can be observed.
needs_observation = pytest.mark.skipif(
    not (os.environ.get("CI") or seccomp.available()), reason="this system cannot observe tasks"
)


def require(*programs):
    """Skip the test where a program is missing; in CI, fail it."""
    for program in programs:
        if not shutil.which(program, path=f"{BIN}{os.pathsep}{os.environ['PATH']}"):
            unavailable(f"{program} is not installed")


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def codes(verdict):
    """The sorted codes of a gate's findings: [] is a pass."""
    return sorted(finding.code for finding in verdict.findings)


@dataclass
class Result:
    code: int
    out: str  # both streams
    record: dict | None  # .gatewright/run.json afterwards

    def task(self, name):
        return self.record["tasks"][name]

    def having(self, *statuses):
        assert self.code != 3, self.out  # or "nothing ran" would hold for the wrong reason
        tasks = self.record["tasks"].items()
        return sorted(n for n, t in tasks if t["status"] in statuses and not t.get("group"))

    @property
    def ran(self):
        return self.having("passed", "failed", "pending")


class Project:
    def __init__(self, box, name="repo", git=True):
        self.box = Path(box).resolve()
        self.root = self.box / name
        self.root.mkdir(parents=True, exist_ok=True)
        home = self.box / "home"
        home.mkdir(exist_ok=True)
        kept = ("LANG", "SSL_", "COVERAGE_", "PYENV_", "RUSTUP_", "CARGO_HOME", "PYTHONPATH")
        kept += ("PYTEST_CURRENT_TEST",)
        self.env = {k: v for k, v in os.environ.items() if k.startswith(kept)}
        self.env.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
        self.env.setdefault("CARGO_HOME", str(Path.home() / ".cargo"))
        self.env |= {
            "HOME": str(home),
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "GATEWRIGHT_CACHE_DIR": str(self.box / "cache"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        if git and not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main", "--template=")

    def write(self, path, content=""):
        """Write one file, or several from a dict. Text is dedented; bytes stay as they are."""
        if isinstance(path, dict):
            return [self.write(*item) for item in path.items()]
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        file.write_bytes(content)
        return file

    def read(self, path):
        return (self.root / path).read_text()

    def manifest(self, tasks, **top):
        """Write the manifest from its tasks, as YAML text or a dict, and wire doit to it."""
        if isinstance(tasks, dict):
            text = json.dumps({"version": 1, **top, "tasks": tasks}, indent=1)
        else:
            keys = "".join(f"{key}: {json.dumps(value)}\n" for key, value in top.items())
            body = textwrap.indent(textwrap.dedent(tasks).strip("\n"), "  ")
            text = f"version: 1\n{keys}tasks:\n{body}\n"
        self.write("manifests/pipeline.yaml", text.encode())
        if not (self.root / "doit.cfg").exists():
            self.write("doit.cfg", (REPOSITORY / "doit.cfg").read_bytes())
        if not (self.root / "dodo.py").exists():
            self.write("dodo.py")

    def git(self, *args):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        done = subprocess.run(
            ["git", *who, *args], cwd=self.root, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, message="change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def clone(self, name="elsewhere/clone"):
        """A clone at another path, with the same home folder and cache."""
        self.git("clone", "-q", ".", str(self.box / name))
        return Project(self.box, name)

    def start(self, program, *args, **env):
        return subprocess.Popen(
            [BIN / program, *args],
            cwd=self.root,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )

    def finish(self, process):
        out, _ = process.communicate(timeout=300)
        assert not re.search(r'File ".*/gatewright/[\w/]+\.py", line', out), out
        file = self.root / ".gatewright/run.json"
        record = json.loads(file.read_text()) if file.exists() else None
        return Result(process.returncode, out, record)

    def doit(self, *args, **env):
        return self.finish(self.start("doit", *args, **env))

    def gatewright(self, *args, **env):
        return self.finish(self.start("gatewright", *args, **env))

    def context(self, name, *args, base=None, failed=(), **env):
        """A gate's context, with whatever reports its `from` tasks have on disk."""
        tasks = load(str(self.root), kinds).tasks
        task = tasks[name]
        sources = tuple(host.source(self.root, tasks[n], n not in failed) for n in task.sources)
        env = self.env | dict(task.env) | env
        return Context(task, self.root, self.box / "kind-cache", env, sources, args, base, jobs=2)

    def gate(self, name, *args, **options):
        """Run one gate in this process, which is ten times as quick as through doit."""
        return host.judge(self.context(name, *args, **options))

    def accept(self, name, *args, **options):
        context = self.context(name, *args, **options)
        return Verdict.of(host.guarded(kinds.module(context.task.kind).accept, context))

    def inventory(self, name, *args, **options):
        context = self.context(name, *args, **options)
        return list(kinds.module(context.task.kind).inventory(context.task.settings, context))
