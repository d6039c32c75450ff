"""The differences between two JSON values: exact and type-strict, except where a rule says."""

import math
import sys
import zlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from typing import Any, NamedTuple

from gatewright.kinds.corpus.outcomes import MAX_DEPTH
from gatewright.kinds.corpus.rules import Key, Place

# Each level of unordered rows takes seven frames.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 10 * MAX_DEPTH))

ABSENT: Any = object()

Path = tuple[Key | None, ...]  # None is some row of an unordered list


class Difference(NamedTuple):
    path: Path
    want: Any  # the reference's value, or ABSENT
    got: Any
    pin: str  # the two values, less whatever the rules let vary from run to run


def differences(want: Any, got: Any, place: Place) -> list[Difference]:
    """All of them, in the order of the reference."""
    found: list[Difference] = []
    _compare(want, got, place, [], found)
    return found


def _compare(want: Any, got: Any, place: Place, path: list[Any], found: list[Difference]) -> None:
    kind = type(want)
    if place.ignored:
        return
    if kind is type(got) and kind in (dict, list):
        if kind is dict:
            members = [(key, value, got.get(key, ABSENT)) for key, value in want.items()]
            members += [(key, ABSENT, value) for key, value in got.items() if key not in want]
        elif place.unordered:
            members = [(None, *pair) for pair in _unmatched(want, got, place.child(None))]
        else:
            members = [
                (n, want[n] if n < len(want) else ABSENT, got[n] if n < len(got) else ABSENT)
                for n in range(max(len(want), len(got)))
            ]
        for key, left, right in members:
            if left is right or (type(left) is str and left == right):
                continue  # most members are, and need no call
            path.append(key)
            _compare(left, right, place.child(key), path, found)
            path.pop()
    elif place.tolerance and _is_finite(want) and _is_finite(got):
        if not _close(want, got, *place.tolerance):
            found.append(Difference(tuple(path), want, got, f"{_clamp(_gap(want, got)):.2g}"))
    # A float's repr makes NaN equal itself, and keeps -0.0 apart from 0.0.
    elif kind is not type(got) or (repr(want) != repr(got) if kind is float else want != got):
        pin = f"{_outline(want, place, 1, [])} {_outline(got, place, 1, [])}"
        found.append(Difference(tuple(path), want, got, pin))


def _is_finite(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _close(want: float, got: float, relative: float, absolute: float) -> bool:
    if type(want) is type(got) is float:
        return abs(got - want) <= max(relative * abs(want), absolute)
    # Fractions, because a float cannot tell large whole numbers apart.
    return abs(_gap(want, got)) <= max(Fraction(relative) * abs(Fraction(want)), Fraction(absolute))


def _gap(want: float, got: float) -> Fraction:
    return Fraction(got) - Fraction(want)


def _clamp(number: float | Fraction) -> float:
    return float(max(-1e290, min(number, 1e290)))


def _outline(value: Any, place: Place, route: int, numbers: list[tuple[float, float]]) -> str:
    """Text that is the same for values that may be equal.

    Numbers under a tolerance are left out of it, and go to `numbers` with their allowance, both
    times a weight that depends on their route.
    """
    if isinstance(value, dict | list):
        loose = place.unordered and isinstance(value, list)
        parts = []
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            label = "" if loose else repr(key)
            if not (inner := place.child(None if loose else key)).ignored:
                onward = zlib.crc32(label.encode(), route)
                parts.append(f"{label}:{_outline(member, inner, onward, numbers)}")
        return f"{type(value).__name__}({','.join(sorted(parts))})"
    if place.tolerance and _is_finite(value):
        weight, number = 1 + route % 1009 / 1009, _clamp(value)
        allowance = max(place.tolerance[0] * abs(number), place.tolerance[1])
        rounding = abs(number) * 1e6 * sys.float_info.epsilon
        numbers.append((weight * number, weight * (allowance + rounding)))
        return "~"
    return "absent" if value is ABSENT else repr(value)


class _Row(NamedTuple):
    total: float  # of its weighted numbers; that of a row that equals it is within `slack`
    slack: float
    value: Any


def _unmatched(want: list[Any], got: list[Any], place: Place) -> list[tuple[Any, Any]]:
    """The rows that have no equal on the other side, each beside ABSENT."""
    buckets: dict[str, tuple[list[_Row], list[_Row]]] = defaultdict(lambda: ([], []))
    for side, rows in enumerate((want, got)):
        for row in rows:
            numbers: list[tuple[float, float]] = []
            outline = _outline(row, place, 1, numbers)
            total, slack = sum(n for n, _ in numbers), sum(s for _, s in numbers)
            buckets[outline][side].append(_Row(total, slack, row))
    missing, extra = [], []
    for _, (left, right) in sorted(buckets.items()):
        if any(row.slack or row.total for row in chain(left, right)):
            left, right = _match(left, right, place)
        else:
            left, right = left[len(right) :], right[len(left) :]
        missing += [(row.value, ABSENT) for row in left]
        extra += [(ABSENT, row.value) for row in right]
    return missing + extra


def _match(left: list[_Row], right: list[_Row], place: Place) -> tuple[list[_Row], list[_Row]]:
    """What a largest pairing leaves over. Sorting alone would mispair rows that nearly tie."""
    left, right = (sorted(rows, key=lambda row: row.total) for rows in (left, right))
    totals = [row.total for row in right]
    owner: dict[int, int] = {}  # for a row on the right, its partner on the left
    partner: dict[int, int] = {}
    taken: dict[int, int] = {}
    # A search that fails leaves its rows here, because they will never lead to a free one.
    searched: dict[int, int] = {}

    def equals(index: int, skipped: dict[int, int]) -> Iterator[int]:
        total, slack, value = left[index]
        other, end = bisect_left(totals, total - slack), bisect_right(totals, total + slack)
        while (other := _next_outside(skipped, other)) < end:
            if not differences(value, right[other].value, place):
                yield other
            other += 1

    def pair(start: int) -> bool:
        """Find it a free row, if need be by moving other rows to other partners."""
        queue, reached = [start], {}
        for index in queue:
            for other in equals(index, taken):
                taken[other], reached[other] = other + 1, index
                while other >= 0:
                    taker = owner[other] = reached[other]
                    partner[taker], other = other, partner.get(taker, -1)
                searched.clear()
                return True
            for other in equals(index, searched):
                searched[other], reached[other] = other + 1, index
                queue.append(owner[other])
        return False

    alone = [row for index, row in enumerate(left) if not pair(index)]
    return alone, [row for index, row in enumerate(right) if index not in owner]


def _next_outside(skipped: dict[int, int], index: int) -> int:
    """`skipped` maps an index to a later one, and learns short cuts: repeated rows stay cheap."""
    passed = []
    while index in skipped:
        passed.append(index)
        index = skipped[index]
    skipped.update(dict.fromkeys(passed, index))
    return index
