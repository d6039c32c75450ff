"""Inputs that one check alone decides."""

import json
from collections import deque
from types import SimpleNamespace

import pytest

from gatewright.kinds.corpus import outcomes, server
from harness import codes

CAT = {"run": "cat $CASE"}
GOLDEN = {"golden": "out.json"}


def listing(corpus, *cases, **options):
    """A task whose ledger lists cases/0.txt."""
    project = corpus(*cases, **{"a": CAT, "b": CAT, "ledger": "known.yaml"} | options)
    known = [{"reason": "it differs", "cases": {"cases/0.txt": "differs"}}]
    project.write("known.yaml", json.dumps({"version": 1, "known": known}))
    return project


def test_an_entry_is_stale_only_if_its_case_was_chosen(corpus):
    project = listing(corpus, ["1", "2"])
    assert codes(project.gate("t", "--case", "cases/0.txt")) == ["corpus/stale"]
    assert codes(project.gate("t", "--case", "cases/1.txt")) == []


def test_an_entry_whose_case_is_gone_is_stale_unless_some_cases_were_not_read(corpus):
    assert codes(listing(corpus, {"cases/1.txt": "1"}).gate("t")) == ["corpus/stale"]
    project = listing(corpus, {"cases/1.txt": "1"}, source=["cases", "missing"])
    assert codes(project.gate("t")) == ["corpus/no-cases"]


def test_an_entry_whose_case_agrees_is_stale_though_others_were_not_read(corpus):
    project = listing(corpus, ["1"], source=["cases", "missing"])
    assert codes(project.gate("t")) == ["corpus/no-cases", "corpus/stale"]


def test_an_entry_whose_case_could_not_be_judged_is_not_stale(corpus):
    assert codes(listing(corpus, ["1"], b=GOLDEN).gate("t")) == ["corpus/incomplete"]


def test_a_crash_in_a_frozen_corpus_is_reported_as_a_crash(corpus):
    project = corpus(["1"], a={"run": "kill -KILL $$"}, b=GOLDEN | {"frozen": True})
    project.write("cases/0.txt.out.json", "1")
    assert codes(project.accept("t")) == ["corpus/crash"]


def test_sides_that_disagree_are_not_blamed_on_values_that_are_not_frozen(project):
    sides = {"a": CAT, "b": {"run": "echo 2"}, "expected": GOLDEN}
    project.write({"cases/0.txt": "1", "cases/0.txt.out.json": "1"})
    project.manifest({"t": {"uses": "corpus", "cases": "cases", "sides": sides}})
    assert codes(project.accept("t")) == ["corpus/divergence"]


def test_a_null_is_no_rejection(corpus):
    reply = """echo '{"id": '$(echo "$r" | tr -cd 0-9)', "rejected": null}'"""
    side = {"serve": f"exec > $REPLIES; echo ready; read r; {reply}; read r"}
    (finding,) = (
        corpus(["x"], a=side, b=CAT).gate("t", "--case=cases/0.txt", "--no-shrink").findings
    )
    assert "breaks the protocol" in finding.message


class Dripping(server.Server):
    """Has more of a reply at every look, and the end of it at the last."""

    def __init__(self, looks):
        self.looks, self.lines, self.tick = looks, deque(), 0
        self.process = SimpleNamespace()

    def _pump(self, wait):
        self.looks -= 1
        self.lines += [b"reply"] * (self.looks == 0)
        return True


def test_a_reply_may_come_in_pieces_but_not_past_the_time_limit():
    assert Dripping(looks=3)._line(timeout=600) == b"reply"
    assert Dripping(looks=1)._line(timeout=-1) == b"reply"
    with pytest.raises(server._Lost, match="timed out"):
        Dripping(looks=3)._line(timeout=-1)


def test_only_depth_and_not_width_passes_the_limit_on_nesting():
    deepest = "[" * outcomes.MAX_DEPTH + "]" * outcomes.MAX_DEPTH
    assert len(outcomes.parse(f"[{deepest[1:-1]}, {deepest[1:-1]}]")) == 2
    with pytest.raises(ValueError, match="nested over"):
        outcomes.parse(f"[{deepest}]")
