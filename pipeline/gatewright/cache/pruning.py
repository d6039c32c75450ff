"""Keeps the local cache under its cap, least recently used first."""

import os
import re
import time
from contextlib import suppress
from typing import NamedTuple

from gatewright.model import units
from gatewright.model.findings import Finding, Refusal
from gatewright.workspace import files

DEFAULT_CAP = "5GB"
_DAY = 24 * 3600
_KEY = re.compile(rb"[0-9a-f]{64}|[0-9a-f]{32}")
_RESULT = re.compile(r"/records/[0-9a-f]{64}$")  # those with shorter keys refer to nothing


class Item(NamedTuple):
    used: float
    size: int
    path: str


def cap() -> int:
    try:
        return units.size(os.environ.get("GATEWRIGHT_CACHE_SIZE") or DEFAULT_CAP)
    except ValueError as error:
        raise Refusal(Finding("cache/size", f"GATEWRIGHT_CACHE_SIZE: {error}")) from None


def contents(folder: str) -> list[Item]:
    items = []
    for part in ("records", "blobs", "kinds"):
        for parent, _, names in os.walk(f"{folder}/{part}"):
            for name in names:
                with suppress(OSError):
                    status = os.lstat(f"{parent}/{name}")
                    items.append(Item(status.st_mtime, status.st_size, f"{parent}/{name}"))
    return items


def prune(folder: str, limit: int) -> int:
    """Delete down to `limit` bytes, and give the size that is left."""
    items = contents(folder)
    total = sum(item.size for item in items)
    if total > limit:
        # A hit touches only its result, so whatever that refers to counts as used with it.
        referred: dict[str, float] = {}
        for item in sorted(items):
            if _RESULT.search(item.path) and item.size < 1 << 24:
                with suppress(OSError), open(item.path, "rb") as record:
                    keys = map(bytes.decode, _KEY.findall(record.read(), 64))
                    referred |= dict.fromkeys(keys, item.used)
        items = [
            item._replace(used=max(item.used, referred.get(os.path.basename(item.path), 0)))
            for item in items
        ]
    for item in sorted(items):
        abandoned = item.path.endswith(".tmp") and item.used < time.time() - _DAY
        if total > limit or abandoned:
            with suppress(OSError):
                os.unlink(item.path)
                total -= item.size
    with suppress(OSError):
        files.write(f"{folder}/size", f"{total}\n".encode())
    return total


def after_adding(folder: str, added: int, limit: int) -> None:
    """Keep a running total, so that most runs need not walk the cache."""
    with suppress(OSError), open(f"{folder}/size", "a+b") as tally:
        tally.write(f"{added}\n".encode())
        tally.seek(0)
        amounts = [int(word) for word in tally.read().split() if word.isdigit()]
        if sum(amounts) > limit:
            prune(folder, limit * 9 // 10)
        elif len(amounts) > 200:  # gates' own caches are not in the total
            prune(folder, limit)
