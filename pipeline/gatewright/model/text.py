"""Reading a user's file, with a refusal in place of each way that it can go wrong."""

import os

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.units import show_size

MAX_BYTES = 64 << 20


def read_bytes(path: str | os.PathLike[str], shown: str, limit: int = MAX_BYTES) -> bytes:
    """The file's contents. Findings name it as `shown`."""
    try:
        with open(path, "rb") as file:
            data = None if os.fstat(file.fileno()).st_size > limit else file.read()
    except OSError as error:
        message = f"cannot read this file: {error.strerror}"
        raise Refusal(Finding("input/unreadable", message, Location(shown))) from None
    if data is None:
        message = f"this file is larger than the limit of {show_size(limit)}"
        raise Refusal(Finding("input/too-large", message, Location(shown)))
    return data


def decode(data: bytes, shown: str) -> str:
    """UTF-8, with or without a byte order mark, and with every line ending as LF."""
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        where = Location(shown, data.count(b"\n", 0, error.start) + 1)
        problem = Finding("input/encoding", "this file is not UTF-8", where, "save it as UTF-8")
        raise Refusal(problem) from None


def read_text(path: str | os.PathLike[str], shown: str, limit: int = MAX_BYTES) -> str:
    return decode(read_bytes(path, shown, limit), shown)
