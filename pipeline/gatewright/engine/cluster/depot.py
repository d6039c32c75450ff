"""The blobs that one end can send or has received. Files are read where they lie, and nothing
enters a cache, because an uncached task's outputs may hold secrets."""

import hashlib
import marshal
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import BinaryIO

from gatewright.cache.results import Output, Result
from gatewright.engine import outputs
from gatewright.engine.checkout import Checkout
from gatewright.engine.cluster.messages import Blobs
from gatewright.model.task import Task
from gatewright.workspace import files
from gatewright.workspace.stamps import look, stamp

BATCH = 8 << 20
_SETTLED_NS = 2_000_000_000  # a file this old cannot change again without its stamp changing
Span = tuple[str, int, int]  # digest, offset, length
Piece = tuple[str, int, bytes]


def blobs_of(described: Iterable[Output]) -> Blobs:
    return {output.blob: output.size for output in described if stat.S_ISREG(output.mode)}


def batches(blobs: Blobs) -> Iterator[list[Span]]:
    """Many small blobs share a message, and a large one takes several."""
    batch: list[Span] = []
    room = BATCH
    for digest, size in blobs.items():
        for offset in range(0, size or 1, BATCH):
            length = min(BATCH, size - offset)
            if length > room:
                yield batch
                batch, room = [], BATCH
            batch.append((digest, offset, length))
            room -= length
    if batch:
        yield batch


class Depot:
    def __init__(self, folder: str) -> None:
        """`folder` is its own, and keeps the digests of files from one run to the next."""
        self.folder, self.received = folder, f"{folder}/received"
        self.places: dict[str, tuple[str, int]] = {}  # for a blob: a path, and its stamp then
        self.known: dict[str, tuple[int, str]] = {}
        self.met: dict[str, tuple[int, str]] = {}
        with suppress(OSError, ValueError, EOFError), open(f"{folder}/digests", "rb") as file:
            self.known = marshal.loads(file.read())
        shutil.rmtree(self.received, ignore_errors=True)
        os.makedirs(self.received, 0o700, exist_ok=True)

    def describe(self, path: str) -> Output | None:
        """A file, link or folder, which can be sent from now on. May raise OSError."""
        status = look(path)
        if stat.S_ISLNK(status.st_mode):
            return Output("", status.st_mode, os.readlink(path), 0)
        if not stat.S_ISREG(status.st_mode):
            return Output("", status.st_mode, "", 0) if stat.S_ISDIR(status.st_mode) else None
        settled = status.st_ctime_ns < time.time_ns() - _SETTLED_NS
        was, digest = self.known.get(path, (0, ""))
        if was != stamp(status):
            with open(path, "rb", buffering=0) as file:
                small = status.st_size < BATCH
                hashed = (
                    hashlib.sha256(file.read()) if small else hashlib.file_digest(file, "sha256")
                )
            digest = hashed.hexdigest()
        if settled:
            self.met[path] = stamp(status), digest
        self.places[digest] = path, stamp(status)
        return Output("", status.st_mode, digest, status.st_size)

    def describe_outputs(self, checkout: Checkout, paths: Iterable[str]) -> dict[str, Output]:
        found = {path: self.describe(f"{checkout.root}/{path}") for path in paths}
        state = checkout.files.state_of
        return {path: o._replace(state=state(path)) for path, o in found.items() if o}

    def lacks(self, root: str, wanted: Mapping[str, Output]) -> Blobs:
        """The blobs that must come before these files can be put under `root`."""
        for path, output in wanted.items():
            if stat.S_ISREG(output.mode) and look(f"{root}/{path}").st_size == output.size:
                with suppress(OSError):
                    self.describe(f"{root}/{path}")
        blobs = blobs_of(wanted.values()).items()
        return {digest: size for digest, size in blobs if not self._holds(digest, size)}

    def _holds(self, digest: str, size: int) -> bool:
        path, was = self.places.get(digest, ("", -1))
        return stamp(look(path)) == was or self._has_received(digest, size)

    def _has_received(self, digest: str, size: int) -> bool:
        status = look(f"{self.received}/{digest}")
        return bool(status.st_mode) and status.st_size == size

    def keep(self, digest: str) -> None:
        """Copy a blob whose file may be written over before everyone has had it."""
        shutil.copyfile(self.places[digest][0], f"{self.received}/{digest}")

    def read(self, spans: list[Span]) -> list[Piece]:
        pieces = []
        for digest, offset, length in spans:
            with self.open_blob(digest, -1) as file:
                file.seek(offset)
                pieces.append((digest, offset, file.read(length)))
        return pieces

    def write(self, pieces: Iterable[Piece]) -> None:
        """Each blob's pieces come in order. Two senders of one blob write the same bytes."""
        for digest, offset, data in pieces:
            path = f"{self.received}/{os.path.basename(digest)}"
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.seek(offset)
                file.write(data)

    def open_blob(self, digest: str, size: int) -> BinaryIO:
        """Whoever uses a blob verifies it."""
        path, was = self.places.get(digest, ("", -1))
        received = f"{self.received}/{digest}"
        moved_on = stamp(look(path)) != was and (not path or os.path.exists(received))
        return open(received if moved_on else path, "rb")

    def install(
        self, checkout: Checkout, task: Task, made: Mapping[str, Output]
    ) -> tuple[list[str], list[str]]:
        """As `outputs.restore` does for a cache hit, with the same refusals."""
        result = Result({}, {}, dict(made), {}, {}, {})
        done = outputs.restore(checkout, self, task, result, False, fresh=True)  # type: ignore[arg-type]
        checkout.made[task.name] = {path: output.state for path, output in made.items()}
        return done

    def close(self) -> None:
        shutil.rmtree(self.received, ignore_errors=True)
        if self.met != self.known:
            with suppress(OSError):
                files.write(f"{self.folder}/digests", marshal.dumps(dict(self.met)))
