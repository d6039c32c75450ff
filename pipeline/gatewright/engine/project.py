"""Finds a repository's manifest, and joins it with its dodo.py."""

import os
import sys
from contextlib import chdir, suppress
from typing import TYPE_CHECKING

import gatewright
from gatewright import kinds
from gatewright.cache.store import LocalStore
from gatewright.manifest import load
from gatewright.manifest.load import Manifest
from gatewright.model.canonical import sha256
from gatewright.model.task import MANIFEST

if TYPE_CHECKING:
    from gatewright.engine.dodo import Dodo


def find_root() -> str:
    """The nearest folder with a manifest, from here upwards; else this one."""
    folder = here = os.getcwd()
    while not os.path.exists(f"{folder}/{MANIFEST}"):
        if folder == "/":
            return here
        folder = os.path.dirname(folder)
    return folder


def open_manifest(root: str) -> Manifest:
    """For the `gatewright` command, which doit has not prepared. Raises Refusal."""
    with suppress(OSError), open(f"{root}/dodo.py", "rb") as file:
        source = file.read()
        if b"def task_" in source or b"import" in source:
            from doit.cmd_base import DodoTaskLoader

            from gatewright.engine.dodo import Dodo

            with chdir(root):
                return manifest_with(root, Dodo(DodoTaskLoader(), {}, []))
    return manifest_with(root, None)


def manifest_with(root: str, dodo: "Dodo | None", remember: bool = True) -> Manifest:
    own, text, store = dodo.nodes() if dodo else {}, load.read(root), LocalStore()
    key = sha256(f"{_compiler()}\0{own!r}\0{text}".encode(errors="surrogateescape"))
    if manifest := load.recall(root, store.get(key) or b""):
        store.used(key) if remember else None
    else:
        from gatewright.manifest.compile import compile_manifest

        manifest = compile_manifest(root, text, kinds, own)
        # Another package's schema can change without our knowing.
        if remember and all(t.kind in kinds.BUILT_IN for t in manifest.tasks.values() if t.kind):
            with suppress(OSError):
                store.put(key, manifest.dumps(), {})
    if dodo and own:
        dodo.link(manifest.tasks)
    return manifest


def _compiler() -> str:
    """Changes with the code and schemas that compile a manifest, between versions too."""
    package = gatewright.__path__[0]
    words = [gatewright.__version__, sys.version, package]
    contracts = f"{package}/contracts", f"{package}/../../contracts"
    for folder in (f"{package}/manifest", *contracts, *(f"{c}/kinds" for c in contracts)):
        with suppress(OSError), os.scandir(folder) as entries:
            words += [str(entry.stat().st_mtime_ns) for entry in entries if entry.is_file()]
    return " ".join(words)
