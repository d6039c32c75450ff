"""The two-step look-up: a task's declared key gives the shapes that it has had, and the present
state of one shape gives the key of a result."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from gatewright.cache.store import Store
from gatewright.model.canonical import canonical
from gatewright.model.fingerprint import Fingerprint

MAX_SHAPES = 32


class Unusable(Exception):
    """Says, as part of a sentence, why outputs cannot be stored or restored."""


class Shape(NamedTuple):
    """What a run of a task depended on, without its state."""

    files: dict[str, str] | None  # what it was seen to read; None if it was not observed
    also: list[str]  # parts such as git's state, which only some runs depend on


class Output(NamedTuple):
    state: str  # as `Files` gives it, to tell whether the file in place is this one
    mode: int
    blob: str  # or a link's target
    size: int


class Result(NamedTuple):
    declared: dict[str, str]
    found: dict[str, str]
    outputs: dict[str, Output]
    # Files that it left without declaring them, with their state. They cannot be restored, so it
    # is reused only while they are in place: always, or for `incidental` ones when they are wanted.
    products: dict[str, str]
    incidental: dict[str, str]
    details: dict[str, Any]  # its fields in the run record

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.declared, self.found)

    @property
    def blobs(self) -> dict[str, int]:
        return {o.blob: o.size for o in self.outputs.values() if o.state[:1] in ("f", "x")}


def shapes(store: Store, key: str) -> Iterator[Shape]:
    """Newest first. Each is parsed only if those before it missed."""
    for line in (store.get(key) or b"").splitlines():
        try:
            shape = Shape(*json.loads(line))
        except (ValueError, TypeError, RecursionError):
            continue
        yield shape


def load(store: Store, digest: str) -> Result | None:
    try:
        declared, found, outputs, *rest = json.loads(store.get(digest) or b"")[1:]
        return Result(declared, found, {p: Output(*o) for p, o in outputs.items()}, *rest)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None


def save(store: Store, shape: Shape, result: Result) -> None:
    key = result.fingerprint.key
    # The key leads the record so that pruning keeps the shapes for as long as the result.
    store.put(result.fingerprint.digest, canonical([key, *result]), result.blobs)
    promote(store, key, shape)


def promote(store: Store, key: str, shape: Shape) -> None:
    """Make this the first shape to try."""
    line, lines = canonical(shape), (store.get(key) or b"").splitlines()
    if lines[:1] != [line]:
        kept = [line, *(other for other in lines if other != line)][:MAX_SHAPES]
        store.put(key, b"\n".join(kept), {})


def refute(store: Store, digest: str) -> None:
    """The same inputs have now failed, so the pass on record proves nothing."""
    store.put(digest, b"[]", {})
