"""How records and blobs lie on a server, and their way there and back.

An entry under /ac/ lists blobs. A result's has `result` and each `blob/DIGEST`. A declared key's
has each `shape/DIGEST`, newest first, so that only unknown shapes are fetched. Records are zlib.
"""

import hashlib
import io
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress

from gatewright.cache import action_result, vetting
from gatewright.cache.results import MAX_SHAPES
from gatewright.cache.server import Fault, Server
from gatewright.cache.store import LAYOUT, LocalStore
from gatewright.model.canonical import sha256
from gatewright.model.units import show_size

MAX_RECORD = 64 << 20  # of a result, and of one key's shapes together
Blob = tuple[str, int]


class Exchange:
    """Every method may raise Fault, and may be called from any thread."""

    def __init__(self, server: Server, local: LocalStore) -> None:
        self.server, self.local = server, local
        self.sound: set[str] = set()  # blobs that the server is known to have
        self.unsound: set[str] = set()  # and those that it would wrongly claim to have

    def entry(self, key: str) -> dict[str, Blob]:
        try:
            return action_result.decode(self.server.read(_entry_path(key), MAX_RECORD) or b"")
        except ValueError:
            raise Fault("sent an entry that is not an ActionResult") from None

    def fetch_result(self, key: str, blob: Blob) -> bytes:
        body = self._fetch_record(blob, MAX_RECORD)
        if not vetting.is_result(key, body):
            raise Fault("sent a result that is malformed, or is another's")
        return body

    def fetch_shape(self, blob: Blob, limit: int) -> bytes:
        line = self._fetch_record(blob, limit)
        if not vetting.is_shape(line):
            raise Fault("sent a malformed list of inputs")
        return line

    def _fetch_record(self, blob: Blob, limit: int) -> bytes:
        inflater = zlib.decompressobj()
        with suppress(zlib.error):
            if blob[1] <= limit:
                body = inflater.decompress(b"".join(self._verified(*blob)), limit + 1)
                if inflater.eof and len(body) <= limit:
                    return body
        raise Fault(f"sent a record that is damaged, or is over {show_size(MAX_RECORD)}")

    def fetch_blob(self, digest: str, size: int) -> bool:
        try:
            self.local.add_blob(self._verified(digest, size) if size else ())
        except OSError as error:
            raise Fault(f"sent a file that could not be kept here: {error.strerror}") from None
        return True

    def _verified(self, digest: str, size: int) -> Iterator[bytes]:
        """Raises before it ends if the blob is wrong, so that nothing of it is kept."""
        self.unsound.add(digest)
        with self.server.get(f"cas/{digest}", size) as chunks:
            if chunks is None:
                raise Fault("has lost a file that one of its entries lists")
            actual, left = hashlib.sha256(), size
            for chunk in chunks:
                actual.update(chunk)
                left -= len(chunk)
                yield chunk
        if left or actual.hexdigest() != digest:
            raise Fault("sent a file that does not match its digest")
        self.unsound.discard(digest)
        self.sound.add(digest)

    def send_blob(self, digest: str, size: int, data: bytes | None = None) -> None:
        """From the local store, unless its `data` is given."""
        if digest in self.sound:
            return
        if digest in self.unsound or not self.server.has(digest, size):
            try:
                file = self.local.open_blob(digest, size) if data is None else io.BytesIO(data)
            except OSError as error:
                raise Fault(f"missed a file that is no longer here: {error.strerror}") from None
            with file:
                self.server.put(f"cas/{digest}", file, size)
        self.sound.add(digest)

    def send_result(self, key: str, body: bytes, blobs: Mapping[str, int]) -> None:
        """Once its blobs are there. A result that has been refuted leaves an empty entry."""
        files = {f"blob/{digest}": (digest, size) for digest, size in blobs.items()}
        self._send_entry(key, {} if body == b"[]" else {"result": self._send_record(body)} | files)

    def send_shape(self, key: str, line: bytes) -> None:
        name = f"shape/{sha256(line)}"
        try:
            theirs = self.entry(key)
        except Fault:
            theirs = {}  # a damaged entry is mended by writing over it
        ours = {name: self._send_record(line)}
        others = {n: b for n, b in theirs.items() if n != name and b[0] not in self.unsound}
        merged = dict(list((ours | others).items())[:MAX_SHAPES])
        if list(merged.items()) != list(theirs.items()):
            self._send_entry(key, merged)

    def _send_record(self, body: bytes) -> Blob:
        data = zlib.compress(body)
        self.send_blob(digest := sha256(data), len(data), data)
        return digest, len(data)

    def _send_entry(self, key: str, files: Mapping[str, Blob]) -> None:
        message = action_result.encode(files)
        self.server.put(_entry_path(key), io.BytesIO(message), len(message))


def _entry_path(key: str) -> str:
    """A prefix in the URL does not keep formats apart on bazel-remote, so the key itself must."""
    return "ac/" + sha256(f"gatewright {LAYOUT} {key}".encode())
