import itertools
import math
import random
from collections import Counter
from statistics import median

import pytest

from gatewright.kinds.measure import schedule, statistics
from measure.drift import DRIFTS, campaign


def verdicts(drift, gap, trials):
    found = Counter()
    for seed in range(trials):
        taken = campaign(random.Random(seed), drift, {"a": 1, "b": gap})
        times = {(slot.round, slot.variant): seconds for slot, seconds in taken}
        found[statistics.ratio([(times[n, "a"], times[n, "b"]) for n in range(1, 11)]).verdict] += 1
    return found


@pytest.mark.parametrize("drift", DRIFTS)
def test_identical_variants_are_seldom_called_different(drift):
    assert verdicts(drift, 1, 400)["no difference shown"] >= 380


@pytest.mark.parametrize("drift", DRIFTS)
def test_a_gap_of_a_fifth_is_found(drift):
    found = verdicts(drift, 1.2, 200)
    assert found["slower"] >= 180
    assert not found["faster"]


def rejected(logs, shift):
    """The test itself, by trying every way in which the signs could have fallen."""
    ranked = sorted((value - shift for value in logs), key=abs)
    scores = [min(rank, math.ceil(len(logs) / 2)) for rank in range(1, len(logs) + 1)]
    above = sum(itertools.compress(scores, (gap > 0 for gap in ranked)))
    sums = [sum(chosen) for chosen in itertools.product(*((0, score) for score in scores))]
    return sum(one <= min(above, sum(scores) - above) for one in sums) / len(sums) <= 0.025


@pytest.mark.parametrize("count", range(6, 14))
def test_the_interval_ends_exactly_where_the_test_begins_to_reject(count):
    generator = random.Random(count)
    logs = [generator.gauss(0, 1) for _ in range(count)]
    low, high = map(math.log, statistics.ratio([(2, 2 * math.exp(v)) for v in logs]).interval)
    edges = low - 1e-6, low + 1e-6, high - 1e-6, high + 1e-6
    assert [rejected(logs, edge) for edge in edges] == [True, False, False, True]


@pytest.mark.parametrize("count", [1, 2, 7, 60, 61, 300])
def test_swapping_the_variants_inverts_the_ratio(count):
    generator = random.Random(count)
    pairs = [(generator.uniform(1, 2), generator.uniform(2, 3)) for _ in range(count)]
    there, back = statistics.ratio(pairs), statistics.ratio([pair[::-1] for pair in pairs])
    assert there.estimate * back.estimate == pytest.approx(1)
    assert there.estimate == pytest.approx(median(b / a for a, b in pairs), rel=0.1)


def test_the_approximation_for_many_pairs_agrees_with_the_exact_count(monkeypatch):
    generator = random.Random(0)
    pairs = [(1, generator.uniform(1, 2)) for _ in range(80)]
    approximate = statistics.ratio(pairs).interval
    monkeypatch.setattr(statistics, "_EXACT_UP_TO", 80)
    statistics._critical.cache_clear()
    assert approximate == pytest.approx(statistics.ratio(pairs).interval, rel=1e-3)


@pytest.mark.parametrize("alpha", [0.05, 0.025, 0.01])
def test_an_interval_needs_exactly_the_stated_pairs(alpha):
    needed = statistics.pairs_needed(alpha)
    assert statistics.ratio([(5, 1)] * (needed - 1), alpha).verdict == "too few samples"
    assert statistics.ratio([(5, 1)] * needed, alpha).verdict == "faster"


def test_a_steady_gap_under_one_percent_is_not_called_a_difference():
    assert statistics.ratio([(1, 1.005)] * 20).verdict == "no difference shown"


@pytest.mark.parametrize("count", range(1, 8))
def test_each_variant_takes_each_place_and_follows_each_other_equally_often(count):
    names = list("abcdefg"[:count])
    rows = [schedule.order(names, turn) for turn in range(2 * count)]
    places = Counter(place for row in rows for place in enumerate(row))
    follows = Counter(pair for row in rows for pair in itertools.pairwise(row))
    assert list(places.values()) == [2] * count**2
    assert list(follows.values()) == [2] * (count * (count - 1))


def test_one_sample_a_commit_is_still_balanced():
    slots = schedule.slots(["1", "2", "3", "4"], ["cold"], 1, ["a", "b"])
    assert "".join(slot.variant for slot in slots) == "abbaabba"
