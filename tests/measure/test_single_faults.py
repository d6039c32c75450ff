"""Inputs that one check alone decides."""

import json

import pytest

from gatewright.kinds.measure import checkout, github, log, provenance
from gatewright.kinds.measure.cohort import Tree, freeze_main, mislabelled
from gatewright.model.findings import Refusal
from harness import Project, codes
from measure.actions_server import job, serving
from measure.lanes import declare, sample, samples


def test_a_link_to_another_repository_is_copied_as_a_link(project):
    other = Project(project.box, "other")
    other.commit()
    (project.root / "link").symlink_to(other.root)
    copy = checkout.make(project.root, project.commit(), project.box / "copy", work_tree=True)
    assert (copy / "link").readlink() == other.root


def test_a_submodule_that_was_never_fetched_stays_empty(project):
    (project.root / "lib").mkdir()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'a' * 40},lib")
    copy = checkout.make(project.root, project.commit(), project.box / "copy", work_tree=False)
    assert list((copy / "lib").iterdir()) == []


def test_a_named_main_branch_may_be_missing_only_from_a_shallow_clone(project):
    project.commit()
    head = project.commit()
    assert freeze_main(project.root, "main") == head
    with pytest.raises(Refusal):
        freeze_main(project.root, "trunk")
    project.git("clone", "-q", "--depth=1", f"file://{project.root}", "../shallow")
    assert freeze_main(project.box / "shallow", "trunk") is None


def test_a_main_branch_that_was_not_named_may_be_missing(project):
    assert freeze_main(project.root, None) is None


@pytest.mark.parametrize(("lane", "faults"), [("main-history", 1), ("pull-request", 0)])
def test_only_main_history_needs_a_known_ancestry(lane, faults):
    unknown = {"ancestor": "unknown", "fix": "fetch"}
    assert len(list(mislabelled([Tree("a" * 40, lane, {})], [unknown]))) == faults


@pytest.mark.parametrize(("count", "code"), [("1", "interrupted"), ("10001", "usage")])
def test_a_cancelled_last_sample_and_too_many_samples_both_fail(project, count, code):
    declare(project, {"a": "kill $PPID; sleep 60"})
    project.commit()
    assert codes(project.gate("measure", "--samples", count)) == [f"measure/{code}"]


def test_a_run_that_makes_no_valid_sample_is_not_logged(project, gatewright):
    project.commit()
    chosen = "--repo o/r --workflow ci.yml --job Cargo --step Test* --since 2027-01-01"
    with serving() as actions:
        actions.add("no-commit-id", [job("Cargo")])
        said = gatewright(
            "import", "measure", "--api", actions.url, *chosen.split(), "--until", "2027-01-01"
        )
    assert said.code != 0 and "makes no valid sample" in said.err
    assert samples(project) == []


@pytest.mark.parametrize("address", ["ftp://x.invalid", "https:///api/v3"])
def test_an_address_needs_a_web_scheme_and_a_host(address):
    with pytest.raises(Refusal):
        github.api_url(address)


def test_a_token_is_ascii_and_only_a_token_needs_encryption():
    assert github.token_for("http://x.invalid", {}) == ""
    with pytest.raises(Refusal):
        github.token_for("https://x.invalid", {"GH_ENTERPRISE_TOKEN": "é"})


def test_a_sample_needs_its_required_keys():
    whole = sample()
    assert log.is_valid(whole)
    del whole["status"]
    assert not log.is_valid(whole)


def test_an_unfinished_last_line_that_is_not_ours_is_kept_and_reported(tmp_path):
    path, text = tmp_path / "log", f"{json.dumps(sample())}\na note"
    path.write_text(text)
    with pytest.raises(Refusal):
        log.read(path, "log")
    log.append(path, [sample()])
    assert path.read_text().startswith(f"{text}\n")


def test_the_harness_may_exclude_files_but_not_leave_the_repository(project):
    def files(*patterns):
        declare(project, harness=patterns)
        context = project.context("measure")
        return provenance.harness_files(context.task.settings, context)

    project.write({"a.sh": "", "b.sh": "", "../outside.sh": ""})
    assert files("*.sh", "!b.sh") == ["a.sh"]
    with pytest.raises(Refusal) as refusal:
        files("../outside.sh")
    assert codes(refusal.value) == ["measure/no-harness"]
