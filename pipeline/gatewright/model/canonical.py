"""One spelling for each JSON value, so that equal values have equal digests."""

import hashlib
import json

_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def canonical(value: object) -> bytes:
    """Sorted keys, no spaces, and ASCII: file names need not be valid Unicode."""
    return _encode(value).encode()


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest(value: object) -> str:
    return sha256(canonical(value))
