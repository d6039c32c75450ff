"""A synthetic repository, described without regard to any task runner."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

INPUTS = ["src/**/*", "task.sh"]  # the "typical narrowed inputs"
IGNORED = "node_modules dist .env .venv .turbo .moon/cache .nx .wireit .task .doit.db* __pycache__"


@dataclass
class Package:
    """`build` needs the builds of `deps`; `test` needs `build`; `lint` needs nothing."""

    name: str
    deps: list[str] = field(default_factory=list)
    tasks: tuple[str, ...] = ("build", "test", "lint")
    extra_args: str = ""
    npm_deps: dict[str, str] = field(default_factory=dict)

    @property
    def dir(self) -> str:
        return f"packages/{self.name}"

    def command(self, task: str) -> str:
        return f"sh task.sh {task} {self.extra_args}".strip()

    def needs(self, task: str) -> list[tuple[str, str]]:
        if task == "build":
            return [(dep, "build") for dep in self.deps]
        return [(self.name, "build")] if task == "test" else []


def output(task: str) -> str:
    return f"dist/{task}.txt"


def write(path: Path, content: str | dict) -> None:
    """Write text, or a dict as JSON (which is also YAML)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))


def git(repo: Path, *args: str, stdin: bytes | None = None) -> None:
    settings = ["user.name=bench", "user.email=bench@example.invalid", "gc.auto=0"]
    flags = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *flags, *args], cwd=repo, input=stdin, check=True, capture_output=True)


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
