"""`gatewright.api`, used as a kind from another package would use it."""

import subprocess
from dataclasses import replace

import pytest

from gatewright.api import Context, Finding, Location, Refusal, listed


@pytest.fixture
def context(project) -> Context:
    project.write({"app/a.txt": b"\xef\xbb\xbfone\r\n", "app/b.md": "", "top.txt": ""})
    project.manifest("gate:\n  uses: surface\n  dir: app\n  ledger: decided.yaml")
    return project.context("gate", GREETING="hello")


def test_paths_are_relative_to_the_tasks_folder(context):
    assert context.dir == context.root / "app"
    assert context.show(context.path("a.txt")) == "app/a.txt"
    assert context.path("/top.txt") == context.root / "top.txt"
    assert context.files("*.txt") == [context.root / "app/a.txt"]
    assert [*map(context.matcher("*.txt"), ("app/a.txt", "top.txt"))] == [True, False]
    assert context.out.is_dir() and context.out.is_relative_to(context.root / ".gatewright")


def test_files_are_read_or_refused(context):
    file = context.path("a.txt")
    assert context.read_text(file) == "one\n"
    assert context.read_bytes(file).endswith(b"\r\n")
    with pytest.raises(Refusal, match="input/too-large"):
        context.read_bytes(file, limit=2)
    file.write_text("version: 2")
    with pytest.raises(Refusal, match=r"a\.txt:1:10"):
        context.document(file, "ledgers/surface")


def test_a_setting_has_a_place(context):
    assert context.where("ledger") == Location("manifests/pipeline.yaml", 6, 5)


def test_commands_run_in_the_tasks_folder_and_environment(context):
    assert context.run("echo $GREETING; ls a.*").stdout == b"hello\na.txt\n"
    with context.scratch() as folder:
        process = context.spawn(["pwd"], cwd=folder, stdout=subprocess.PIPE)
        assert process.communicate()[0].decode().strip() == str(folder)
    assert not folder.exists()


def test_the_merge_base_is_where_the_branch_began(project, context):
    began = project.commit()
    project.git("switch", "-qc", "topic")
    project.commit()
    assert context.merge_base() == began


def test_the_base_is_the_one_that_was_asked_for(project, context):
    assert (context.base, project.context("gate", base="main").base) == (None, "main")


def test_arguments_are_passed_on(project, context):
    assert (context.args, project.context("gate", "--case", "a").args) == ((), ("--case", "a"))


def test_progress_goes_to_whoever_listens(context):
    heard = []
    context.progress(1, 2, "unheard")
    replace(context, progress=lambda *said: heard.append(said)).progress(1, 2, "half")
    assert heard == [(1, 2, "half")]


def test_a_finding_survives_json():
    finding = Finding("kind/code", "wrong", Location("a.txt", 2), "mend it")
    assert Finding.from_json(finding.to_json()) == finding


def test_a_setting_may_be_one_text_or_several():
    assert (listed("a"), listed(("a", "b")), listed(None)) == (["a"], ["a", "b"], [])
