"""Everything that a kind may know about its task, and its way to files and processes."""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gatewright.model import text
from gatewright.model.findings import Location
from gatewright.model.task import MANIFEST, Task, out_folder
from gatewright.workspace import git, globs, processes

if TYPE_CHECKING:
    from gatewright.model.document import Document

Settings = Mapping[str, Any]


class Source(NamedTuple):
    """A task named in `from`. The engine fails the gate if one failed or is out of date.

    Reports are deleted before their task runs and restored when it is reused, so a file that is
    listed here came from the current inputs.
    """

    task: Task
    passed: bool
    junit: list[Path]  # the declared reports that exist
    coverage: list[Path]


def listed(value: str | Iterable[str] | None) -> list[str]:
    """A setting that may be one text or a list of them."""
    return [value] if isinstance(value, str) else list(value or ())


@dataclass(frozen=True)
class Context:
    task: Task
    root: Path
    cache: Path  # this kind's own disposable folder, shared by clones; never an input
    env: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    sources: tuple[Source, ...] = ()
    given_args: tuple[str, ...] = ()
    given_base: str | None = None
    jobs: int = 1  # how many processes it may keep busy
    # Called with the work done, the work in all, and a few words on it. Cheap to call often.
    progress: Callable[[int, int, str], None] = lambda done, total, label: None

    @cached_property
    def args(self) -> tuple[str, ...]:
        """What followed `--`, or the task's name in `gatewright accept`. A gate that is given
        some and never asks for them fails."""
        return self.given_args

    @cached_property
    def base(self) -> str | None:
        """`--base`, or the pull request's base. Only a gate that asks for it is keyed on it."""
        return self.given_base

    @property
    def dir(self) -> Path:
        return self.root / self.task.dir

    @property
    def out(self) -> Path:
        """An empty folder for the files that the gate makes. A cache hit restores it."""
        folder = self.root / out_folder(self.task.name)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def path(self, written: str) -> Path:
        """A path from the settings: relative to `dir`, or to the root if it starts with a slash."""
        return self.root / globs.rooted(written, self.task.dir)

    def show(self, path: str | os.PathLike[str]) -> str:
        """A path as findings and ids spell it."""
        return os.path.normpath(path).removeprefix(f"{self.root}/")

    def files(self, patterns: str | Iterable[str], folders: bool = False) -> list[Path]:
        """Sorted matches. Wildcards stay out of installed packages and tools' caches."""
        found = globs.expand(str(self.root), self._rooted(patterns), folders=folders)
        return [self.root / path for path in found]

    def matcher(self, patterns: str | Iterable[str]) -> Callable[[str], bool]:
        """Says whether globs from the settings match a path that `show` spelled."""
        return globs.matcher(self._rooted(patterns))

    def _rooted(self, patterns: str | Iterable[str]) -> list[str]:
        folder = globs.escape(self.task.dir)
        return [globs.rooted(pattern, folder) for pattern in listed(patterns)]

    def read_bytes(self, path: Path, limit: int = text.MAX_BYTES) -> bytes:
        return text.read_bytes(path, self.show(path), limit)

    def read_text(self, path: Path, limit: int = text.MAX_BYTES) -> str:
        return text.read_text(path, self.show(path), limit)

    def document(self, path: Path, contract: str) -> "Document":
        """A YAML or JSON file that is valid against `contracts/CONTRACT.json`."""
        from gatewright.model.contracts import load

        return load(self.read_text(path), self.show(path), contract)

    def where(self, *keys: str | int) -> Location:
        """The place of one of the task's settings. Ask only when there is a finding: it makes
        the whole manifest an input."""
        return self._manifest.locate(("tasks", self.task.declared, *keys))

    @cached_property
    def _manifest(self) -> "Document":
        from gatewright.model.document import parse

        return parse(self.read_text(self.root / MANIFEST), MANIFEST)

    def merge_base(self) -> str:
        """Where HEAD left the base, or else the default branch."""
        return git.merge_base(self.root, self.base)

    def run(
        self,
        command: processes.Command,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        **limits: Any,
    ) -> processes.Completed:
        """See `processes.run`. `env` adds to the task's own variables."""
        return processes.run(command, cwd or self.dir, {**self.env, **(env or {})}, **limits)

    def spawn(
        self,
        command: processes.Command,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> "subprocess.Popen[bytes]":
        """See `processes.spawn`. Whatever is still running when the gate ends is killed."""
        return processes.spawn(command, cwd or self.dir, {**self.env, **(env or {})}, **options)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder outside the work tree, removed afterwards."""
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="gatewright-", ignore_cleanup_errors=True) as folder:
            yield Path(folder).resolve()
