"""The interface of every store, and the one on this machine's disk.

A store holds records, which are small and found by key, and blobs, which are found by their
SHA-256. Whoever reads either checks it, so damage anywhere is only a miss.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import BinaryIO, Protocol

from gatewright.workspace import files
from gatewright.workspace.places import cache_folder

LAYOUT = "v1"
_TAG = b"Signature: 8a477f597d28d172789f06886806bc55\n"


class Store(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, body: bytes, blobs: Mapping[str, int]) -> None:
        """`blobs` has the size of each blob that the record refers to. May raise OSError."""

    def open_blob(self, digest: str, size: int) -> BinaryIO:
        """Raises OSError if there is none."""

    def add_blob(self, chunks: Iterable[bytes]) -> tuple[str, int]:
        """Gives the digest and size. May raise OSError."""


def seal(key: str, body: bytes) -> bytes:
    """Binds a body to its key, so that a torn or misplaced record is noticed."""
    return hashlib.sha256(key.encode() + body).hexdigest().encode() + body


def unseal(key: str, sealed: bytes) -> bytes | None:
    return sealed[64:] if seal(key, sealed[64:]) == sealed else None


class LocalStore:
    def __init__(self, folder: str | None = None, touch: bool = True) -> None:
        self.folder = f"{folder or cache_folder()}/{LAYOUT}"
        self.touch = touch
        self.added = 0  # bytes, for pruning

    def get(self, key: str) -> bytes | None:
        try:
            descriptor = os.open(f"{self.folder}/records/{key}", os.O_RDONLY)
        except OSError:
            return None
        try:
            chunks = [os.read(descriptor, 1 << 15)]
            while len(chunks[-1]) >= 1 << 15:
                chunks.append(os.read(descriptor, 1 << 20))
            return unseal(key, b"".join(chunks))
        except OSError:
            return None
        finally:
            os.close(descriptor)

    def used(self, key: str) -> None:
        """Pruning goes by the time of last use."""
        try:
            if self.touch:
                os.utime(f"{self.folder}/records/{key}")
        except OSError:
            pass

    def put(self, key: str, body: bytes, blobs: Mapping[str, int]) -> None:
        self.prepare()
        path, sealed = f"{self.folder}/records/{key}", seal(key, body)
        try:
            with open(path, "xb") as file:  # half of a new record is a miss, as none would be
                file.write(sealed)
        except (FileExistsError, FileNotFoundError):
            files.write(path, sealed)
        self.added += len(body) + 4096

    def drop(self, key: str) -> None:
        with suppress(OSError):
            os.unlink(f"{self.folder}/records/{key}")

    def open_blob(self, digest: str, size: int) -> BinaryIO:
        return open(f"{self.folder}/blobs/{digest}", "rb", buffering=0)

    def add_blob(self, chunks: Iterable[bytes]) -> tuple[str, int]:
        self.prepare()
        draft, digest = f"{self.folder}/blobs/.{os.urandom(8).hex()}.tmp", hashlib.sha256()
        try:
            with open(draft, "xb") as file:
                for chunk in chunks:
                    digest.update(chunk)
                    file.write(chunk)
                size = file.tell()
            # Replacing a blob that is already there is what repairs a damaged one.
            os.replace(draft, f"{self.folder}/blobs/{digest.hexdigest()}")
        except BaseException:
            with suppress(OSError):
                os.unlink(draft)
            raise
        self.added += size + 4096
        return digest.hexdigest(), size

    def prepare(self) -> None:
        if not self.added:
            # Logs and outputs are nobody else's business on a shared machine.
            os.makedirs(self.folder, 0o700, exist_ok=True)
            os.makedirs(f"{self.folder}/blobs", exist_ok=True)
            files.write(f"{self.folder}/CACHEDIR.TAG", _TAG)
            files.write(f"{self.folder}/.gitignore", b"*\n")
            self.added = 1
