"""The shared cache: a store in front of the local one, which keeps whatever is fetched.

The network is the business of another process, the courier. A run forks, which threads would make
unsafe; and a process can be ended at once, even in the middle of a DNS look-up.
"""

import errno
import os
import select
import subprocess
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO

from gatewright.cache.results import MAX_SHAPES
from gatewright.cache.store import LocalStore
from gatewright.model.canonical import sha256
from gatewright.workspace import channel

REFUTED = b"[]"


def connect(local: LocalStore, environ: Mapping[str, str]) -> "Shared":
    """Costs nothing until the first miss."""
    address, token = environ["GATEWRIGHT_REMOTE"], environ.get("GATEWRIGHT_REMOTE_TOKEN", "")
    writing = environ.get("GATEWRIGHT_REMOTE_WRITE") == "1"
    return Shared(local, address.strip(), token.strip(), writing)


def _is_result(body: bytes) -> bool:
    """A result starts with its declared key, and a shape with a mapping or null."""
    return body.startswith(b'["') or body == REFUTED


class Shared:
    def __init__(self, local: LocalStore, address: str, token: str, writing: bool) -> None:
        self.local, self.writing = local, writing
        self.warnings: list[str] = []
        self._greeting = os.path.dirname(local.folder), address, token
        self._courier: subprocess.Popen[bytes] | None = None
        self._ended = False
        self._asked: set[str] = set()
        self._unkept: dict[str, bytes] = {}  # in a dry run, or where the disk is full
        self._tried: set[str] = set()
        self._signals: list[int] = []
        self._cleanup = ExitStack()

    def get(self, key: str) -> bytes | None:
        self.prefetch([key])
        return self._unkept.get(key) or self.local.get(key)

    def prefetch(self, keys: Iterable[str]) -> None:
        held = {key: self.local.get(key) or b"" for key in keys if key not in self._asked}
        self._asked.update(held)
        lines = {key: body.splitlines() for key, body in held.items() if not _is_result(body)}
        wanted = [(key, list(map(sha256, known))) for key, known in lines.items()]
        for key, fetched in zip(lines, self._ask("records", wanted), strict=False):
            if fetched:
                self._keep(key, b"\n".join(lines[key][:MAX_SHAPES] + fetched))

    def _keep(self, key: str, body: bytes) -> None:
        self._unkept[key] = body
        if self.local.touch:
            with suppress(OSError):
                self.local.put(key, body, {})
                del self._unkept[key]

    def put(self, key: str, body: bytes, blobs: Mapping[str, int]) -> None:
        self.local.put(key, body, blobs)
        self._unkept.pop(key, None)
        if not self.writing:
            return
        if _is_result(body):
            self._tell("result", key, body, dict(blobs))
            # Its shape is put next only if that is new here, and it may be new only to the server.
            key = body[2:66].decode()
            body = self.local.get(key) or b"" if key else b""
        if body:
            self._tell("shape", key, body.partition(b"\n")[0])

    def prefetch_blobs(self, blobs: Mapping[str, int]) -> None:
        new = [blob for blob in blobs.items() if blob[0] not in self._tried]
        wanted = [blob for blob in new if not self._holds(*blob)]
        self._tried.update(digest for digest, _ in wanted)
        for (_, size), fetched in zip(wanted, self._ask("blobs", wanted), strict=False):
            self.local.added += size + 4096 if fetched else 0

    def _holds(self, digest: str, size: int) -> bool:
        with suppress(OSError), self.local.open_blob(digest, size) as blob:
            return os.fstat(blob.fileno()).st_size == size
        return False

    def open_blob(self, digest: str, size: int) -> BinaryIO:
        self.prefetch_blobs({digest: size})
        try:
            return self.local.open_blob(digest, size)
        except FileNotFoundError:
            raise OSError(errno.ENOENT, "neither cache has a sound copy") from None

    def add_blob(self, chunks: Iterable[bytes]) -> tuple[str, int]:
        return self.local.add_blob(chunks)

    def close(self) -> None:
        """Waits for the uploads, unless the run was interrupted."""
        if self._courier:
            self._ask("finish", [()])
        self._end()

    def _end(self) -> None:
        self._ended = True
        self._cleanup.close()

    def _tell(self, *message: object) -> None:
        if self._ended:
            return
        try:
            courier = self._courier or self._start()
            assert courier.stdin
            channel.send(courier.stdin.fileno(), message)
        except OSError as error:
            self._give_up(error.strerror)

    def _ask(self, question: str, items: list[Any]) -> list[Any]:
        """An answer for each item; or none, once the server has been given up."""
        if items:
            self._tell(question, items)
        if self._ended or not items:
            return []
        assert self._courier and self._courier.stdout
        answers = self._courier.stdout.fileno()
        while not (self._signals or select.select([answers], [], [], 0.1)[0]):
            pass
        if self._signals or not (reply := channel.receive(answers)):
            self._give_up("its transfers were cut short")
            return []
        found, warning, down = reply
        self.warnings[:] = [warning] if warning else []
        if down:
            self._end()
        return list(found)

    def _give_up(self, why: str | None) -> None:
        if not (self._signals or self.warnings):
            self.warnings.append(f"the shared cache could not be used: {why}")
        self._end()

    def _start(self) -> "subprocess.Popen[bytes]":
        from gatewright.workspace.signals import noticing

        self._signals = self._cleanup.enter_context(noticing())
        command = [sys.executable, "-P", "-m", "gatewright.cache.courier"]
        pipe = subprocess.PIPE
        courier = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        self._courier = self._cleanup.enter_context(courier)
        self._cleanup.callback(self._dismiss, courier)
        self._tell(*self._greeting)
        return courier

    @staticmethod
    def _dismiss(courier: "subprocess.Popen[bytes]") -> None:
        # Closing its pipe is not enough: a forked supervisor may hold that open too.
        with suppress(OSError, subprocess.TimeoutExpired):
            assert courier.stdin
            channel.send(courier.stdin.fileno(), ())
            courier.wait(1)
        courier.kill()
