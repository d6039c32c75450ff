import hashlib
import json
import venv

import pytest

from gatewright.workspace import git
from harness import Project, codes
from measure.lanes import cohort, declare, samples


@pytest.fixture
def history(project):
    """Two commits of main and one of a branch, each with a lock file of its own."""
    shas = []
    for name in ("first", "second", "branch"):
        if name == "branch":
            project.git("checkout", "-q", "-b", name)
        project.write({"Cargo.lock": f"{name}\r\n".encode(), "uv.lock": "uv"})
        shas.append(project.commit())
    project.git("checkout", "-q", "main")
    return dict(zip(shas, ["main-history", "main-history", "pull-request"], strict=True))


def by_hand(lanes, key, contents):
    records = [
        {"measured_sha": sha, "lane": lane, key: hashlib.sha256(content).hexdigest()}
        for (sha, lane), content in zip(lanes.items(), contents, strict=True)
    ]
    text = json.dumps(records, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def test_each_commit_is_measured_with_its_ancestry_and_the_cohort_s_digest(
    project, history, gatewright
):
    project.write("lane.sh", f"cat Cargo.lock >> {project.box}/seen")
    declare(project, {"a": "sh lane.sh"}, cohort=cohort(project, history), harness="lane.sh")
    head = project.commit()
    assert codes(project.gate("measure")) == []
    assert (project.box / "seen").read_text().split() == ["first", "second", "branch"]
    taken = samples(project)
    assert {sample["tree"]["sha"]: sample["tree"]["lane"] for sample in taken} == history
    answers = [{"ancestor": word, "main_sha": head} for word in ("yes", "yes", "no")]
    assert [sample["ancestry"] for sample in taken] == answers
    assert {sample["harness"]["commit"] for sample in taken} == {head}
    expected = by_hand(history, "cargo_lock_sha256", [b"first\r\n", b"second\r\n", b"branch\r\n"])
    assert {sample["cohort_sha256"] for sample in taken} == {expected}
    assert gatewright("digest", "cohort", "--expect", expected)[:2] == (0, f"{expected}\n")
    assert project.inventory("measure") == [f"{sha} a" for sha in history]
    assert project.git("worktree", "list").count("\n") == 0


def test_the_lock_file_names_its_key(project, history, gatewright):
    command = "digest", "cohort", cohort(project, history), "--lockfile", "uv.lock"
    assert gatewright(*command).out.strip() == by_hand(history, "uv_lock_sha256", [b"uv"] * 3)
    wrong = gatewright(*command, "--expect", "0" * 64)
    assert wrong.code == 1 and "digest/mismatch" in wrong.err
    project.write("records.json", gatewright(*command, "--records").out)
    assert gatewright("digest", "cohort", "records.json", *command[3:]) == gatewright(*command)


def test_a_task_without_a_cohort_has_no_digest(project, gatewright):
    declare(project)
    assert "digest/no-cohort" in gatewright("digest", "cohort").err


def test_main_history_that_is_no_ancestor_fails_before_anything_is_measured(project, history):
    declare(project, cohort=cohort(project, dict.fromkeys(history, "main-history")))
    (finding,) = project.gate("measure").findings
    assert finding.code == "measure/not-an-ancestor"
    assert (
        list(history)[2]
        in project.read(finding.location.path).split("\n")[finding.location.line - 1]
    )
    assert samples(project) == []


def test_a_shallow_clone_says_unknown_and_gives_the_fix(project, history):
    first, url = next(iter(history)), f"file://{project.root}"
    project.git("clone", "-q", "--depth=1", url, str(project.box / "shallow"))
    shallow = Project(project.box, "shallow")
    declare(
        shallow, {"a": "grep first Cargo.lock"}, cohort=cohort(shallow, {first: "main-history"})
    )
    (missing,) = shallow.gate("measure").findings
    assert (missing.code, missing.hint) == ("measure/unknown-commit", git.UNSHALLOW)
    shallow.git("fetch", "-q", "--depth=1", "origin", first)
    (unknown,) = shallow.gate("measure").findings
    assert (unknown.code, unknown.hint) == ("measure/ancestry-unknown", git.UNSHALLOW)
    (sample,) = samples(shallow)
    assert (sample["status"], sample["ancestry"]["ancestor"]) == ("passed", "unknown")


@pytest.mark.parametrize(
    ("change", "settings", "code"),
    [
        (lambda entry: [entry, entry], {}, "measure/repeated-commit"),
        (lambda entry: [entry | {"measured_sha": "a" * 40}], {}, "measure/unknown-commit"),
        (lambda entry: [entry | {"measured_sha": "main"}], {}, "schema/bad-value"),
        (lambda entry: [entry | {"cargo_lock_sha256": "a" * 64}], {}, "measure/wrong-lockfile"),
        (lambda entry: [entry], {"lockfile": "yarn.lock"}, "measure/no-lockfile"),
        (lambda entry: [entry], {"dir": "manifests"}, "measure/no-folder"),
        (lambda entry: [], {}, "schema/bad-value"),
    ],
)
def test_a_cohort_that_cannot_be_vouched_for_is_refused(project, history, change, settings, code):
    entry = {"measured_sha": next(iter(history)), "lane": "main-history"}
    project.write("cohort.json", json.dumps(change(entry)))
    declare(project, cohort="/cohort.json", **settings)
    assert codes(project.gate("measure")) == [code]


def test_submodules_are_checked_out_at_the_commit_or_as_they_are(project):
    library = Project(project.box, "library")
    library.write("file", "committed")
    library.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "lib")
    head = project.commit()
    project.write("lib/file", "edited")
    declare(project, {"a": "grep edited lib/file"})
    assert codes(project.gate("measure")) == []
    declare(project, {"a": "grep committed lib/file"}, cohort=cohort(project, {head: "x"}))
    assert codes(project.gate("measure")) == []


def test_the_project_may_be_a_folder_of_its_repository(project):
    inner = Project(project.box, "repo/inner", git=False)
    project.write({"shared": "", "inner/uv.lock": "uv"})
    declare(inner, {"a": "test -e uv.lock -a -e ../shared"}, samples=2)
    project.commit()
    assert codes(inner.gate("measure")) == codes(inner.gate("measure")) == []
    assert samples(inner)[-1]["tree"]["dirty"] is False


def test_a_harness_file_is_never_written_through_a_commit_s_link(project):
    outside = project.write("../outside/lane.sh", "precious")
    (project.root / "tools").symlink_to(outside.parent.resolve())
    old = project.commit()
    (project.root / "tools").unlink()
    project.write("tools/lane.sh", "true")
    settings = {"cohort": cohort(project, {old: "x"}), "harness": "tools"}
    declare(project, {"a": "sh tools/lane.sh"}, **settings)
    assert codes(project.gate("measure")) == []
    assert outside.read_text() == "precious"


@pytest.mark.parametrize("row", ["{}\t{}", "| `{}` | `{}` |", '"{:.10}",{}', "{1}  {0}"])
def test_a_table_of_harness_commits_is_checked(project, history, gatewright, row):
    contents = b"first\r\n", b"second\r\n", b"branch\r\n"
    digests = [hashlib.sha256(content).hexdigest() for content in contents]
    rows = [row.format(*pair) for pair in zip(history, digests, strict=True)]
    project.write("table", "\r\n".join(["Harness commit, SHA-256", "", *rows]).encode("utf-8-sig"))
    said = gatewright("digest", "harness", "table", "--file", "Cargo.lock")
    assert (said.code, said.out.count("ok ")) == (0, 3)


@pytest.mark.parametrize(
    ("row", "file", "place", "code"),
    [
        ("{sha} " + "0" * 64, "uv.lock", "table:1", "mismatch"),
        ("{sha} {digest:.63}", "uv.lock", "table:1", "bad-row"),
        ("a" * 40 + " {digest}", "uv.lock", "table:1", "unknown-commit"),
        ("{sha} {digest}", "other", "table:1", "no-file"),
        ("# {sha} {digest}", "uv.lock", "table", "empty"),
    ],
)
def test_a_wrong_row_fails(project, history, gatewright, row, file, place, code):
    digest = hashlib.sha256(b"uv").hexdigest()
    project.write("table", row.format(sha=next(iter(history)), digest=digest))
    said = gatewright("digest", "harness", "table", "--file", file)
    assert said.code == 1 and said.err.startswith(f"{place}: ") and f"[digest/{code}]" in said.err


@pytest.mark.parametrize("finder", [False, True])
def test_an_editable_install_does_not_stand_in_for_the_commit(project, finder):
    project.write("src/lib/__init__.py", "WHICH = 'commit'")
    old = project.commit()
    project.write("src/lib/__init__.py", "WHICH = 'work tree'")
    venv.create(project.box / "venv", symlinks=True)
    (site,) = project.box.glob("venv/lib/*/site-packages")
    (site / "__editable___lib.py").write_text(f"MAPPING = {{'lib': '{project.root}/src/lib'}}")
    (site / "lib.pth").write_text("import __editable___lib" if finder else f"{project.root}/src")
    step = "python -c 'import lib; print(lib.WHICH)' | grep commit"
    declare(project, {"a": step}, cohort=cohort(project, {old: "x"}))
    path = f"{project.box}/venv/bin:{project.env['PATH']}"
    assert codes(project.gate("measure", PATH=path)) == []


def test_an_inherited_build_folder_is_used_only_if_the_task_asks_for_it(project):
    project.commit()
    declare(project, {"a": "env | grep CARGO_TARGET_DIR"})
    assert codes(project.gate("measure", CARGO_TARGET_DIR="/shared")) == ["measure/failed"]
    declare(project, {"a": "env | grep CARGO_TARGET_DIR"}, pass_env="CARGO_TARGET_DIR")
    assert codes(project.gate("measure", CARGO_TARGET_DIR="/shared")) == []
