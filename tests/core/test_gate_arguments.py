"""What every kind shares: its command line, and where its ledger is."""

import pytest

from gatewright import kinds
from gatewright.kinds import ledger
from gatewright.model.findings import Refusal
from harness import codes

# The least that each schema takes. None of it exists, so any work would give another finding.
LEAST = {
    "catalog": {"files": "x", "listed_in": "x.md"},
    "conformance": {"command": "false"},
    "corpus": {"cases": "x", "sides": {"a": {"run": "false"}, "b": {"run": "false"}}},
    "coverage": {"floor": 1},
    "crash": {"save": "false", "verify": "false"},
    "features": {},
    "hostile": {"cases": "x", "command": "false"},
    "layers": {"python": "x"},
    "measure": {"variants": {"a": "false"}},
    "mutation": {"files": "x", "test": "false"},
    "stress": {"command": "false"},
    "surface": {"python": "x"},
}


@pytest.mark.parametrize("kind", kinds.BUILT_IN)
@pytest.mark.parametrize(("flag", "what"), [("--help", "help"), ("--bogus", "usage")])
def test_every_kind_answers_for_its_flags_before_any_work(project, kind, flag, what):
    project.manifest({"t": {"uses": kind, **LEAST[kind]}})
    expected = [f"{kind}/{what}"]
    assert codes(project.gate("t", flag)) == expected
    if hasattr(kinds.module(kind), "accept"):
        assert codes(project.accept("t", flag)) == expected
    if hasattr(kinds.module(kind), "inventory"):
        with pytest.raises(Refusal) as refused:
            project.inventory("t", flag)
        assert codes(refused.value) == expected


def test_help_lists_the_flags_and_is_never_a_pass(project):
    project.manifest({"t": {"uses": "hostile", **LEAST["hostile"]}})
    accept, inventory = (project.gatewright(c, "t", "--help") for c in ("accept", "inventory"))
    assert accept.code == inventory.code == 0
    assert "--reason TEXT" in accept.out and "--seed N" in inventory.out
    run = project.doit("t", "--", "--help")
    assert run.code == 1 and "--no-shrink" in run.out


def test_a_wrong_value_is_named(project):
    project.manifest({"t": {"uses": "stress", **LEAST["stress"]}})
    [finding] = project.gate("t", "--seed", "many").findings
    assert finding.message == "--seed takes a whole number, not 'many'"


@pytest.mark.parametrize("kind", ["corpus", "crash", "hostile", "mutation", "stress", "surface"])
def test_a_ledger_is_named_after_its_task_and_lies_at_the_root(project, kind):
    project.write("sub/a/b.txt")
    project.manifest({"t:x": {"uses": kind, "dir": "sub", "each": "a/*", **LEAST[kind]}})
    path = ledger.path(project.context("t:x:a/b.txt"))
    assert path == project.root / "manifests/t-x-a-b.txt.yaml"


def test_accept_writes_the_default_ledger_and_the_gate_reads_it(project):
    project.manifest({"a:b": {"uses": "stress", "command": 'test "${SEED:?}" != 7', "rounds": 1}})
    assert codes(project.gate("a:b")) == codes(project.accept("a:b", "--case", "7")) == []
    assert "7:" in project.read("manifests/a-b.yaml")
    assert codes(project.gate("a:b")) == ["stress/failed"]


@pytest.mark.parametrize("names", [["a:b", "a-b"], ["pipeline"]])
def test_a_default_ledger_is_never_another_tasks_or_the_manifest(project, names):
    project.manifest({name: {"uses": "stress", **LEAST["stress"]} for name in names})
    with pytest.raises(Refusal) as refused:
        project.context(names[0])
    assert codes(refused.value) == ["manifest/shared-ledger"]
