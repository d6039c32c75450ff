import copy
import itertools
import math
import random

import pytest

from gatewright.kinds.corpus import rules
from gatewright.kinds.corpus.compare import differences


def place(**compare):
    limits = compare.get("tolerance", {})
    compare["tolerance"] = {path: {"rel": 0, "abs": 0} | limit for path, limit in limits.items()}
    return rules.Place.root(rules.read({"compare": compare}, None))


def paths(want, got, **compare):
    return [rules.spell_path(d.path) for d in differences(want, got, place(**compare))]


@pytest.mark.parametrize(
    ("want", "got"),
    [(-15, -15.0), (1, True), (0.0, -0.0), (None, False), ("1", 1), ([], {}), (2**53, 2**53 + 1)],
)
def test_comparison_is_exact_and_type_strict(want, got):
    assert paths({"k": [want]}, {"k": [got]}) == ["$.k[0]"]
    assert len(paths([want], [got], unordered="$")) == 2


def test_nan_equals_itself_and_the_order_of_keys_does_not_matter():
    assert paths({"a": math.nan, "b": 1}, {"b": 1, "a": float("nan")}) == []


def test_missing_and_extra_members_are_differences():
    want, got = {"a": None, "odd key": [1]}, {"odd key": [1, 2], "z": None}
    assert paths(want, got) == ["$.a", '$["odd key"][1]', "$.z"]


@pytest.mark.parametrize(
    ("ignore", "left"),
    [
        ("$..span", ["$.l[0].v", "$.l[1].v"]),
        ("$.span", ["$.l[0].span", "$.l[0].v", "$.l[1].v"]),
        ("$.l[*].v", ["$.span", "$.l[0].span"]),
        ("$['l'][0].*", ["$.span", "$.l[1].v"]),
        ("$..[1]", ["$.span", "$.l[0].span", "$.l[0].v"]),
    ],
)
def test_a_path_ignores_only_what_it_names(ignore, left):
    want = {"span": 1, "l": [{"span": 1, "v": 1}, {"v": 1}]}
    assert paths(want, {"span": 2, "l": [{"v": 2}, {"v": 2}]}, ignore=ignore) == left


@pytest.mark.parametrize(
    ("want", "got", "limit", "close"),
    [
        (100.0, 101.0, {"rel": 0.01}, True),
        (100.0, 101.005, {"rel": 0.01}, False),  # a share of the reference, not of the larger
        (0.0, 1e-9, {"rel": 0.5}, False),
        (0.0, 1e-9, {"abs": 1e-9}, True),
        (1, 1.0, {}, True),
        (2**53, 2**53 + 1, {}, False),
        (10**400, 1.0, {"rel": 0.5}, False),
        (math.inf, 1.0, {"rel": 0.5}, False),
        (math.inf, math.inf, {}, True),
        (math.nan, 1.0, {"abs": 9}, False),
        (1, True, {"abs": 9}, False),
    ],
    ids=lambda value: str(value)[:16],
)
def test_tolerance(want, got, limit, close):
    assert (paths({"v": [want]}, {"v": [got]}, tolerance={"$.v": limit}) == []) == close
    assert (paths([want], [got], tolerance={"$": limit}, unordered="$") == []) == close


def test_the_nearest_tolerance_wins_and_the_rest_stays_exact():
    tolerance = {"$.m": {"abs": 5}, "$.m.count": {}}
    want, got = {"m": {"v": 1, "count": 1}, "n": 1}, {"m": {"v": 2, "count": 2}, "n": 2}
    assert paths(want, got, tolerance=tolerance) == ["$.m.count", "$.n"]


def test_unordered_counts_repeats_and_leaves_inner_lists_ordered():
    assert paths([[1, 2], [3]], [[3], [1, 2]], unordered="$") == []
    assert paths([[1, 2]], [[2, 1]], unordered="$") == ["$[*]", "$[*]"]
    assert paths([[1, 2], []], [[], [2, 1]], unordered=["$", "$[*]"]) == []
    assert paths([1, 1, 2], [1, 2, 2], unordered="$") == ["$[*]", "$[*]"]
    assert paths([{"t": 1}, {"k": 1}], [{"k": 1, "t": 2}, {}], unordered="$", ignore="$..t") == []


def test_unordered_rows_with_tolerance_agree_with_trying_every_pairing():
    generator, equal = random.Random(5), 0
    loose = {"tolerance": {"$": {"abs": 1, "rel": 0.2}}}

    def rows():
        return [[generator.randint(0, 5), generator.randint(0, 2)] for _ in range(4)]

    for _ in range(300):
        want, got = rows(), rows()
        fits = [[not paths(a, b, **loose) for b in got] for a in want]
        orders = itertools.permutations(range(4))
        best = max(sum(fits[a][b] for a, b in enumerate(order)) for order in orders)
        assert len(paths(want, got, unordered="$", **loose)) == 2 * (4 - best)
        equal += best == 4
    assert 10 < equal < 290


def test_thousands_of_jittered_rows_are_paired():
    generator = random.Random(1)
    want = [[x, y] for x in range(50) for y in range(50)] + [[0, 0]] * 1000
    got = [[n + generator.uniform(-1e-7, 1e-7) for n in row] for row in want]
    generator.shuffle(got)
    loose = {"unordered": "$", "tolerance": {"$": {"abs": 1e-6}}}
    assert paths(want, got, **loose) == []
    assert len(paths(want + [[0, 0]] * 1000, [*got, [99, 99]], **loose)) == 1001


def test_any_one_change_is_found_at_its_path():
    generator = random.Random(2)

    def tree(depth):
        if not depth:
            return generator.choice([0, 1.5, "a", None, True])
        members = [tree(depth - 1) for _ in range(generator.randint(1, 3))]
        return members if generator.random() < 0.5 else dict(zip("xyz", members, strict=False))

    for _ in range(200):
        want = tree(4)
        node = got = copy.deepcopy(want)
        assert paths(want, got) == []
        keys = []
        for _ in range(4):
            keys.append(generator.choice(list(node) if type(node) is dict else range(len(node))))
            parent, node = node, node[keys[-1]]
        parent[keys[-1]] = "changed"
        assert paths(want, got) == [rules.spell_path(keys)]


def test_values_at_the_limit_of_depth_are_compared():
    want, got = 1.0, 2.0
    for _ in range(400):
        want, got = [want], [got]
    assert len(paths(want, got)) == 1
    assert len(paths(want, got, unordered=["$", "$..*"], tolerance={"$": {"abs": 0.5}})) == 2
    assert paths(want, got, unordered=["$", "$..*"], tolerance={"$": {"abs": 1}}) == []
