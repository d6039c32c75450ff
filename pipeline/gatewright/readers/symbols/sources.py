"""Source files, and a memo of what was parsed from them, kept by content."""

import os
import pickle
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from gatewright.model import text
from gatewright.model.canonical import sha256
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.workspace import files

T = TypeVar("T")

MAX_SOURCE_BYTES = 16 << 20
_SPARE_ENTRIES = 2000  # kept beyond those that the run used, for another branch or command


class Unparsable(Exception):
    """Raised by a parser, which does not know the file's name."""

    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message


class Sources:
    """Paths are absolute. `version` must change whenever a parser's results could."""

    def __init__(self, root: str, memo: Path, version: str) -> None:
        self.root = root
        self._file, self._version = memo, version.encode()
        self._read: dict[str, tuple[bytes, str]] = {}
        self._clean: dict[str, bytes] = {}
        self._stored: dict[Hashable, bytes] = self._load()
        self._used: dict[Hashable, Any] = {}
        self._grew = False

    def show(self, path: str | os.PathLike[str]) -> str:
        return os.fspath(path).removeprefix(f"{self.root}/")

    def at(self, path: str, line: int = 0) -> Location:
        return Location(self.show(path), line)

    def text(self, path: str) -> str:
        return text.decode(self.data(path), self.show(path))

    def data(self, path: str) -> bytes:
        if path not in self._read:
            data = text.read_bytes(path, self.show(path), MAX_SOURCE_BYTES)
            self._read[path] = data, sha256(data)
        return self._read[path][0]

    def digest(self, path: str) -> str:
        self.data(path)
        return self._read[path][1]

    def parsed(self, path: str, parser: Callable[..., T], *args: Hashable, raw: bool = False) -> T:
        """`parser(contents, *args)`, where the contents are UTF-8 with LF unless `raw`."""
        data = self.data(path)

        def parse() -> T:
            if raw or (data.isascii() and b"\r" not in data):
                return parser(data, *args)
            if path not in self._clean:
                self._clean[path] = self.text(path).encode()
            return parser(self._clean[path], *args)

        try:
            return self.memo((self.digest(path), parser.__module__, parser.__name__, args), parse)
        except Unparsable as error:
            hint = "what cannot be parsed could hide an item or a test, so mend or reword it"
            where = self.at(path, error.line)
            raise Refusal(Finding("surface/unparsable", error.message, where, hint)) from None
        except (RecursionError, MemoryError):
            message = "this code is nested too deeply to be read"
            raise Refusal(Finding("input/too-deep", message, self.at(path))) from None

    def memo(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._used:
            if key in self._stored:
                self._used[key] = pickle.loads(self._stored[key])
            else:
                self._used[key] = make()
                self._stored[key], self._grew = pickle.dumps(self._used[key]), True
        value: T = self._used[key]
        return value

    def _load(self) -> dict[Hashable, bytes]:
        with suppress(OSError):
            seal, _, body = self._file.read_bytes().partition(b"\n")
            if seal == self._seal(body):
                return dict(pickle.loads(body))
        return {}

    def _seal(self, body: bytes) -> bytes:
        """A memo that is damaged, or from another version, is not opened."""
        return self._version + sha256(body).encode()

    def save(self) -> None:
        if self._grew:
            spare = [key for key in self._stored if key not in self._used][-_SPARE_ENTRIES:]
            body = pickle.dumps({key: self._stored[key] for key in [*spare, *self._used]})
            with suppress(OSError):
                files.write(self._file, self._seal(body) + b"\n" + body)


def missing(what: str, where: Location) -> Finding:
    """For a module that is named and not there, which could hold anything."""
    hint = "restore it; if a task generates it, name that task in `needs`"
    return Finding("surface/unparsable", f"{what} cannot be found", where, hint)


def nearest(path: str, top: str, *names: str) -> list[str]:
    """The files with one of these names in the folders above `path`, up to `top`; closest first."""
    paths = (f"{folder}/{name}" for folder in folders_above(path, top) for name in names)
    return list(filter(os.path.isfile, paths))


def folders_above(path: str, top: str) -> Iterator[str]:
    while path != top and path != (path := os.path.dirname(path)):
        yield path
