"""The manifest as tasks, remembered by content so that most runs parse no YAML."""

import marshal
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.task import MANIFEST, Task
from gatewright.workspace import globs

if TYPE_CHECKING:
    from gatewright.manifest.schemas import Kinds

MAX_BYTES = 16 << 20


class Manifest(NamedTuple):
    tasks: dict[str, Task]
    digest: str
    readme: str
    definitions: dict[str, str]  # for each task, a digest of the keys that can change its result
    # What compiling read from the work tree: the files of each `each`, and one match for each
    # input glob. A remembered manifest holds for as long as these do.
    each: dict[tuple[str, ...], list[str]]
    witnesses: list[str]

    def dumps(self) -> bytes:
        return marshal.dumps(([tuple(task) for task in self.tasks.values()], *self[1:]))


def read(root: str) -> str:
    from gatewright.model.text import read_text

    if not os.path.exists(f"{root}/{MANIFEST}"):
        hint = "run `gatewright init` in the repository's root"
        raise Refusal(Finding("manifest/missing", "there is no manifest", Location(MANIFEST), hint))
    return read_text(f"{root}/{MANIFEST}", MANIFEST, MAX_BYTES)


def load(root: str, kinds: "Kinds", own: Mapping[str, Task] | None = None) -> Manifest:
    """Raises Refusal with everything that is wrong."""
    from gatewright.manifest.compile import compile_manifest

    return compile_manifest(root, read(root), kinds, own or {})


def recall(root: str, remembered: bytes) -> Manifest | None:
    """What `Manifest.dumps` gave, unless the work tree has outdated it."""
    with suppress(EOFError, ValueError, TypeError):
        rows, *rest = marshal.loads(remembered)
        manifest = Manifest({row[0]: Task._make(row) for row in rows}, *rest)
        same_files = all(globs.expand(root, each) == was for each, was in manifest.each.items())
        if same_files and all(os.path.lexists(f"{root}/{path}") for path in manifest.witnesses):
            return manifest
    return None
