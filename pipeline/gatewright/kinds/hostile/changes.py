"""Every way to change one thing in a file. Each has a name, and is made only when it is needed."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple

from gatewright.kinds.hostile import fields

POSITIONS = 48  # how many cuts, and how many flipped bytes, a file gets

# Written as JSON, which YAML reads too.
JUNK = {
    "null": "null",
    "true": "true",
    "0": "0",
    "-1": "-1",
    "0.5": "0.5",
    "2^31": str(2**31),
    "2^53+1": str(2**53 + 1),
    "2^64-1": str(2**64 - 1),
    "-2^63": str(-(2**63)),
    "1e308": "1e308",
    "1e999": "1e999",
    "1e-320": "1e-320",
    "NaN": "NaN",
    "5000 digits": "9" * 5000,
    "empty text": '""',
    "blank text": '" "',
    "a word": '"junk"',
    "long text": json.dumps("x" * 70_000),
    "Unicode": '"é\u202e日本😀İ²"',
    "NUL": r'"a\u0000b"',
    "lone surrogate": r'"\ud800"',
    "line breaks": r'"a\r\nb\n"',
    "punctuation": json.dumps("%s%n{0}{[(*?\\'\""),
    "[]": "[]",
    "[null]": "[null]",
    "[[]]": "[[]]",
    "{}": "{}",
    "a mapping": '{"junk": 1}',
    "deep nesting": "[" * 5000 + "]" * 5000,
}
_MASKS = (0x80, 0x01, 0x20, 0xFF)  # not UTF-8; a neighbour; another case; anything


class Family(NamedTuple):
    size: int
    name: Callable[[int], str]
    make: Callable[[int], bytes]
    limit: int | None = None  # how many to try, if not all


def families(data: bytes, suffix: str, extra: Sequence[Any] = ()) -> list[Family]:
    """`extra` are the user's own junk values."""
    junk = JUNK | {json.dumps(value)[:60]: json.dumps(value) for value in extra}
    edits: list[tuple[str, str | None]] = [(f"= {name}", text) for name, text in junk.items()]
    edits.append(("removed", None))
    found, lines = fields.find(data, suffix), data.splitlines(keepends=True)

    def flipped(at: int) -> bytes:
        return data[:at] + bytes([data[at] ^ _MASKS[at % len(_MASKS)]]) + data[at + 1 :]

    def with_line(n: int) -> bytes:
        return b"".join(lines[: n // 2] + [lines[n // 2]] * (n % 2 * 2) + lines[n // 2 + 1 :])

    return [
        Family(
            len(found) * len(edits),
            lambda n: f"{found[n // len(edits)].name} {edits[n % len(edits)][0]}",
            lambda n: found[n // len(edits)].change(edits[n % len(edits)][1]),
        ),
        Family(
            2 * len(lines),
            lambda n: f"line {n // 2 + 1} {'repeated' if n % 2 else 'removed'}",
            with_line,
            2 * POSITIONS,
        ),
        Family(min(len(data), 1), lambda n: "emptied", lambda n: b""),
        Family(
            max(len(data) - 1, 0), lambda n: f"cut at {n + 1}", lambda n: data[: n + 1], POSITIONS
        ),
        Family(len(data), lambda n: f"byte {n} flipped", flipped, POSITIONS),
    ]


def pick(
    every: Sequence[Family], random: Random, sample: int | None, named: Collection[str]
) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Each family up to its limit, or about `sample` in all; and always those that are named."""
    counts = [min(family.size, family.limit or family.size) for family in every]
    share = min(1, sample / max(sum(counts), 1)) if sample else 1
    for family, count in zip(every, counts, strict=True):
        numbers = set(random.sample(range(family.size), min(count, max(1, round(count * share)))))
        if named:
            numbers.update(n for n in range(family.size) if family.name(n) in named)
        yield from ((family.name(n), partial(family.make, n)) for n in sorted(numbers))
