"""The one message of Bazel's protocol that we use: an `ActionResult` that lists files.

bazel-remote refuses any other body under /ac/, and keeps the listed blobs as long as the entry.
"""

import re
from collections.abc import Iterator, Mapping

Files = Mapping[str, tuple[str, int]]  # by path: SHA-256 and size

_OUTPUT_FILES, _EXECUTION_METADATA = 2, 9
_VARINT, _BYTES = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}


def encode(files: Files) -> bytes:
    parts = []
    for path, (sha, size) in files.items():
        digest = _field(1, sha.encode()) + _varint(2 << 3 | _VARINT) + _varint(size)
        parts.append(_field(_OUTPUT_FILES, _field(1, path.encode()) + _field(2, digest)))
    # Without a `worker`, bazel-remote writes the client's address there for every reader to see.
    return b"".join([*parts, _field(_EXECUTION_METADATA, _field(1, b"gatewright"))])


def decode(message: bytes) -> dict[str, tuple[str, int]]:
    """Raises ValueError."""
    files = {}
    for number, value in _fields(message):
        if number == _OUTPUT_FILES:
            file = dict(_fields(value))
            digest = dict(_fields(file.get(2, 0)))
            path, sha, size = file.get(1), digest.get(1), digest.get(2, 0)
            if not (isinstance(path, bytes) and isinstance(sha, bytes) and isinstance(size, int)):
                raise ValueError("a file has no path or no digest")
            if not re.fullmatch(b"[0-9a-f]{64}", sha):
                raise ValueError("a digest is not a SHA-256")
            files[path.decode()] = sha.decode(), size
    return files


def _field(number: int, body: bytes) -> bytes:
    return _varint(number << 3 | _BYTES) + _varint(len(body)) + body


def _varint(value: int) -> bytes:
    return bytes([value & 127 | 128]) + _varint(value >> 7) if value > 127 else bytes([value])


def _fields(message: bytes | int) -> Iterator[tuple[int, bytes | int]]:
    if isinstance(message, int):
        raise ValueError("a message is missing")
    at = 0
    while at < len(message):
        tag, at = _read_varint(message, at)
        if tag & 7 == _VARINT:
            value, at = _read_varint(message, at)
            yield tag >> 3, value
            continue
        if tag & 7 == _BYTES:
            length, at = _read_varint(message, at)
        elif not (length := _FIXED_WIDTHS.get(tag & 7, 0)):
            raise ValueError("a field is of no known type")
        if at + length > len(message):
            raise ValueError("it is cut short")
        yield tag >> 3, message[at : at + length]
        at += length


def _read_varint(message: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(message[at : at + 10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    raise ValueError("a number does not end")
