"""Seeded properties of the small pieces that everything rests on."""

import random
import subprocess
from itertools import pairwise

import pytest

from gatewright.manifest import graph
from gatewright.model import units
from gatewright.model.task import Task, file_name
from gatewright.workspace import globs, processes
from gatewright.workspace.masking import Masker, forms, mask

SEEDS = pytest.mark.parametrize("seed", range(5))


@SEEDS
def test_walking_matching_and_bisecting_agree(tmp_path, seed):
    rng = random.Random(seed)
    folders, names = ["a", "ab", ".c"], ["x.py", "y.rs", ".z", "[x].py"]
    paths = sorted(
        {
            "/".join([*rng.choices(folders, k=rng.randrange(4)), rng.choice(names)])
            for _ in range(60)
        }
    )
    for path in paths:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    pieces = [*folders, "*", "**", "a?", "{a,.c}", "{a/ab,.c}"]
    ends = [*pieces, "*.py", "*.{py,rs}", "[xy].*", globs.escape("[x].py")]
    for _ in range(60):
        one, two = (
            "/".join([*rng.choices(pieces, k=rng.randrange(3)), rng.choice(ends)]) for _ in "12"
        )
        patterns = rng.choice([[one], [one, two], [one, f"!{two}"]])
        expected = list(filter(globs.matcher(patterns), paths))
        assert (
            globs.expand(str(tmp_path), patterns)
            == sorted(globs.among(paths, patterns))
            == expected
        )


@SEEDS
def test_a_stream_is_masked_wherever_it_is_cut(seed):
    rng, secrets = random.Random(seed), forms(["abcab", "line one\nline two"])
    for _ in range(200):
        text = "".join(rng.choices(["abcab", "ab", "c", "line one", "\n", "line two"], k=12))
        cuts = sorted(rng.sample(range(1, len(text)), 5))
        masker = Masker(secrets)
        chunks = [text[a:b].encode() for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]
        assert b"".join(map(masker.feed, [*chunks, b""])).decode() == mask(text, secrets)


@SEEDS
def test_order_respects_edges_and_a_back_edge_is_a_cycle(seed):
    rng = random.Random(seed)
    names = [f"t{n}" for n in range(40)]
    tasks = {
        name: Task(name, needs=tuple(rng.sample(names[:n], min(n, 2))))
        for n, name in enumerate(names)
    }
    order = graph.in_order(tasks, rng.sample(names, 40))
    assert all(
        order.index(need) < order.index(name) for name in names for need in tasks[name].needs
    )
    assert not graph.cycles(tasks)
    tasks["t0"] = Task("t0", after=(rng.choice(names),))
    cycle = graph.cycles(tasks)[0]
    assert all(b in tasks[a].waits_for for a, b in pairwise(cycle))


def test_file_names_are_distinct_and_short():
    names = ["a/b", "a:b", "a%2Fb", "é" * 99, "é" * 300, "é" * 301, "/" * 100, "語" * 100]
    encoded = {file_name(name).encode() for name in names}
    assert len(encoded) == len(names) and max(map(len, encoded)) < 230


def test_units():
    assert [units.seconds(text) for text in ("1h30m", "250ms", 2)] == [5400, 0.25, 2]
    assert [units.show_seconds(s) for s in (0.25, 2, 119.8)] == ["250ms", "2.0s", "2m00s"]
    assert [units.show_size(units.size(text)) for text in ("12", "1.5 GiB")] == ["12 B", "1.5 GB"]


def test_a_command_is_bounded_in_output_and_time(tmp_path):
    def run(command, **limits):
        return processes.run(command, tmp_path, {"PATH": "/usr/bin:/bin"}, **limits)

    done = run("cat; echo end", stdin=b"x" * 300_000, limit=10)
    assert (done.stdout, done.truncated, done.ok) == (b"xxxxxxend\n", True, True)
    assert run("sleep 100", timeout=0.05).timed_out
    assert run("sleep 100 & echo left", stdin=b"x" * 300_000).tail() == "left"
    assert run(["no-such-program"]).code == subprocess.call(
        "no-such-program 2>/dev/null", shell=True
    )
