"""Writing files so that a reader, or a crash, never meets half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` once the block ends without an error."""
    folder = os.path.dirname(path) or "."
    draft = f"{folder}/.{os.urandom(8).hex()}.tmp"
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    try:
        with open(draft, "xb") as file:
            yield file
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


def write(path: str | os.PathLike[str], data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def rewrite(path: str | os.PathLike[str], text: str) -> None:
    """Save a user's file, keeping its mode, its line endings and any link that leads to it."""
    real = os.path.realpath(path)
    with replacing(real) as file:
        with suppress(FileNotFoundError), open(real, "rb") as old:
            os.fchmod(file.fileno(), os.fstat(old.fileno()).st_mode)
            if old.readline().endswith(b"\r\n"):
                text = text.replace("\n", "\r\n")
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
