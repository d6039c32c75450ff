"""One node of the graph, after `matrix` and `each` have been expanded."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gatewright.model.findings import Location

MANIFEST = "manifests/pipeline.yaml"
STATE = ".gatewright"
NESTED = "GATEWRIGHT_RUNNING_IN"  # the variable that tells a task's own `doit` whose child it is

_UNSAFE = re.compile(r"[^\w.-]")


class Task(NamedTuple):
    """Every path and glob here is relative to the repository's root, except inside `settings`."""

    name: str
    declared: str = ""  # its key in the manifest: "test" for "test:3.12"
    steps: tuple[str, ...] = ()
    kind: str = ""
    settings: Mapping[str, Any] = {}  # the kind's own keys, with its schema's defaults
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()  # `from`
    dir: str = "."
    inputs: tuple[str, ...] = ()
    unimportant: tuple[str, ...] = ()  # the `!glob` entries of `inputs`
    outputs: tuple[str, ...] = ()  # includes the reports and a gate's own folder
    junit: tuple[str, ...] = ()
    coverage: tuple[str, ...] = ()
    env: Mapping[str, str] = {}  # includes `values`
    values: Mapping[str, str] = {}  # this task's cell of the matrix, or its FILE
    pass_env: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    pending: str = ""
    timeout: float | None = None
    locks: tuple[str, ...] = ()
    cpus: int = 1  # 0 takes every slot
    manual: bool = False
    cache: bool | None = None  # None reuses only what can be vouched for
    observe: bool = True
    description: str = ""
    line: int = 0
    in_dodo: bool = False  # one of the user's own `task_*` functions

    @property
    def location(self) -> Location | None:
        return Location(MANIFEST, self.line) if self.line else None

    @property
    def declares(self) -> bool:
        """Whether it has outputs besides its reports."""
        return len(self.outputs) > len(self.junit) + len(self.coverage)

    @property
    def is_group(self) -> bool:
        return not (self.steps or self.kind or self.in_dodo)

    @property
    def waits_for(self) -> tuple[str, ...]:
        return self.needs + self.after + self.sources


def file_name(task: str) -> str:
    """A task's name as one path component. Names that differ stay different."""
    name = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", task)
    if len(name.encode()) <= 180:
        return name
    from gatewright.model.canonical import digest

    return f"{name[:40]}~{digest(task)[:16]}"


def out_folder(task: str) -> str:
    """Where a gate leaves the files that it makes."""
    return f"{STATE}/out/{file_name(task)}"
