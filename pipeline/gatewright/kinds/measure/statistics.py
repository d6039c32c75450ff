"""The ratio of paired timings, and an interval for it that assumes no distribution.

The interval holds every ratio that a signed-rank test on the pairs' logarithms would not reject.
Pairing cancels drift. The upper half of the ranks all count the same: with Wilcoxon's own ranks,
one stall of the machine in ten pairs is enough to hide a real gap.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from statistics import NormalDist
from typing import NamedTuple

ALPHA = 0.05
# Two checkouts of one commit can differ by this much for reasons that more samples do not remove.
RESOLUTION = 1.01
_EXACT_UP_TO = 60


class Ratio(NamedTuple):
    estimate: float
    interval: tuple[float, float] | None  # None if the pairs are too few for the confidence

    @property
    def verdict(self) -> str:
        if not self.interval:
            return "too few samples"
        if self.interval[0] > RESOLUTION:
            return "slower"
        return "faster" if self.interval[1] < 1 / RESOLUTION else "no difference shown"


def pairs_needed(alpha: float) -> int:
    """With fewer, even a variant that won every pair may have won by chance."""
    return math.ceil(math.log2(2 / alpha))


def ratio(pairs: Sequence[tuple[float, float]], alpha: float = ALPHA) -> Ratio:
    """Each pair's second time over its first. There is at least one, and no time is zero."""
    logs = sorted(math.log(second) - math.log(first) for first, second in pairs)
    total = sum(_scores(len(logs)))
    middle = (_shift(logs, total // 2) + _shift(logs, (total - 1) // 2)) / 2
    if (critical := _critical(len(logs), alpha)) < 0:
        return Ratio(math.exp(middle), None)
    low, high = _shift(logs, total - critical - 1), _shift(logs, critical)
    return Ratio(math.exp(middle), (math.exp(low), math.exp(high)))


@cache
def _scores(count: int) -> list[int]:
    return [min(rank, (count + 1) // 2) for rank in range(1, count + 1)]


@cache
def _critical(count: int, alpha: float) -> int:
    """The highest sum of scores that chance reaches or undercuts at most alpha / 2 of the time."""
    scores = _scores(count)
    if count > _EXACT_UP_TO:
        spread = math.sqrt(sum(score**2 for score in scores)) / 2
        return math.floor(sum(scores) / 2 + NormalDist().inv_cdf(alpha / 2) * spread - 0.5)
    ways = [1]
    for score in scores:
        ways = [a + b for a, b in zip(ways + [0] * score, [0] * score + ways, strict=True)]
    return bisect_right(list(accumulate(ways)), alpha / 2 * 2**count) - 1


def _shift(values: Sequence[float], score: int) -> float:
    """The lowest point at which the sorted values above it score no more than `score`."""
    low, high, scores = values[0], values[-1], _scores(len(values))
    while high - low > 1e-9:
        guess = (low + high) / 2
        ranked = sorted([value - guess for value in values], key=abs)
        above = sum(points for points, gap in zip(scores, ranked, strict=True) if gap > 0)
        low, high = (low, guess) if above <= score else (guess, high)
    return high
