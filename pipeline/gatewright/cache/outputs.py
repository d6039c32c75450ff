"""Copies outputs into a store and back, in bounded memory, trusting nothing that comes back."""

import hashlib
import os
import posixpath
import re
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import BinaryIO

from gatewright.cache.results import Output, Unusable
from gatewright.cache.store import Store

_CHUNK = 1 << 20


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK):
        yield chunk


def capture(
    store: Store, root: str, path: str, state: str, secrets: list[str]
) -> tuple[Output, bool]:
    """Store one output, and say whether it embeds the checkout's path."""
    full, needle = f"{root}/{path}", os.fsencode(root)
    mode = os.lstat(full).st_mode
    if stat.S_ISLNK(mode):
        return Output(state, mode, os.readlink(full), 0), root in os.readlink(full)
    if stat.S_ISDIR(mode):
        return Output(state, mode, "", 0), False
    if not stat.S_ISREG(mode):
        raise Unusable(f"the output {path} is not a file")
    forbidden = [os.fsencode(secret) for secret in secrets]
    overlap, embeds = max(map(len, [needle, *forbidden])), False

    def searched(file: BinaryIO) -> Iterator[bytes]:
        nonlocal embeds
        tail = b""
        for chunk in _chunks(file):
            window = tail + chunk
            if any(secret in window for secret in forbidden):
                raise Unusable(f"the output {path} holds a secret")
            embeds, tail = embeds or needle in window, window[-overlap:]
            yield chunk

    with open(full, "rb", buffering=0) as file:
        return Output(state, mode, *store.add_blob(searched(file))), embeds


def check(
    root: str,
    outputs: Mapping[str, Output],
    changed: Iterable[str],
    allowed: Callable[[str], bool],
    leaving: Collection[str],
) -> None:
    """Refuse to write outside the declared outputs, by path or through a link.

    `leaving` are the paths that the restore removes first.
    """
    for path in changed:
        parts = path.split("/")
        plain = posixpath.normpath(path) == path and parts[0] not in ("", "..") and "\0" not in path
        if not plain or ".git" in path.lower().split("/") or not allowed(path):
            raise Unusable(f"the stored result would write {path!r}, which is not an output")
        for end in range(1, len(parts)):
            above = "/".join(parts[:end])
            if above in outputs or (above not in leaving and os.path.islink(f"{root}/{above}")):
                raise Unusable(f"the stored result would write through the link {above}")


def stage(store: Store, output: Output, draft: str) -> None:
    """Make the output at `draft`, a path that does not exist, and verify it."""
    if stat.S_ISLNK(output.mode):
        os.symlink(output.blob, draft)
    elif stat.S_ISDIR(output.mode):
        os.mkdir(draft)
    else:
        if not re.fullmatch("[0-9a-f]{64}", output.blob):
            raise Unusable("the stored result is damaged")
        digest = hashlib.sha256()
        with store.open_blob(output.blob, output.size) as blob, open(draft, "xb") as file:
            for chunk in _chunks(blob):
                digest.update(chunk)
                file.write(chunk)
            os.fchmod(file.fileno(), output.mode & 0o777)
        if digest.hexdigest() != output.blob:
            raise Unusable("the stored result is damaged")


def place(draft: str, target: str) -> None:
    if not os.path.isdir(folder := os.path.dirname(target)):
        os.makedirs(folder, exist_ok=True)
    try:
        os.replace(draft, target)
    except OSError:
        if os.path.isdir(target) and not os.path.islink(target):
            os.rmdir(target)
        shutil.move(draft, target)  # the target may be on another file system
