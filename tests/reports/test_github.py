import json
import random

import pytest

from gatewright.engine import github
from gatewright.engine.publish import publish
from gatewright.model.findings import Refusal
from gatewright.report.summary import LIMIT
from gatewright.workspace import git
from harness import Project
from reports.records import MARKUP, all_markup, every_status, finding, noise, record, task
from reports.runner import errors, obeyed

COMMANDS = "::error::forged\n   ::add-mask::e\nsee ##[set-env name=A]b\r::endgroup::\n::token::"


@pytest.fixture
def step(project, monkeypatch, capfd):
    """Publishes a record as a step would, and gives what it printed."""
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.box / "summary.md"))

    def run(record, root=project.root):
        publish(str(root), record, "")
        return capfd.readouterr().out

    return run


def test_findings_are_annotations_on_their_lines(project, step):
    project.write(".gatewright/logs/lint", "\x1b[1munused import\x1b[0m\n")
    test, lint = errors(step(every_status()))
    assert test.properties == {
        "file": "tests/test_rank.py",
        "line": "7",
        "title": "test: test/failed",
    }
    assert test.data == "test_rank: 2 != 3\nE  2 != 3"
    assert (lint.properties["file"], lint.properties["line"]) == ("manifests/pipeline.yaml", "3")
    assert lint.data == "exited with status 2\nunused import"


def test_paths_are_given_from_the_top_of_the_repository(project, step):
    faults = [finding("in", "src/a.py", 1), finding("out", "/usr/lib/b.py", 2), finding("nowhere")]
    found = errors(step(record({"a": task("failed", findings=faults)}), project.root / "backend"))
    assert [(error.properties.get("file"), error.data) for error in found] == [
        ("backend/src/a.py", "in"),
        (None, "/usr/lib/b.py:2: out"),
        (None, "nowhere"),
    ]


def test_the_ten_annotations_are_shared_between_tasks(step):
    many = [finding("vague"), *(finding(f"fault {n}", "a.py", n + 1) for n in range(30))]
    many.insert(2, finding("on the same line", "a.py", 1))
    tasks = {"noisy": task("failed", findings=many), "quiet": task("failed")}
    *found, notice = obeyed(step(record(tasks)))
    assert [error.data for error in found[:3]] == ["fault 0", "failed", "fault 1"]
    assert len(found) == 10
    assert (notice.name, notice.data) == (
        "notice",
        "The report has 23 more errors.",
    )


TOOLS = """\
\x1b[1merror[E0308]\x1b[0m: mismatched types
  --> core/src/lib.rs:12:5
warning: unused variable: `x`
 --> core/src/lib.rs:3:9
app/café 1.py:7: error: Missing return statement  [return]
app/café 1.py:7: error: Missing return statement  [return]
app/café 1.py:8: note: See the docs
app/café 1.py:9: DeprecationWarning: old
app/café 1.py:9: in test_it
./index.ts(4,11): error TS2322: not assignable
ROOT/cli/src/lib.rs:1:2: by its whole path
src/lib.rs:1:2: which one?
/usr/lib/index.ts:1:2: not ours
untracked.py:1: not in git
"""


def test_errors_that_a_failed_command_printed_go_on_their_lines(project, step):
    project.write(dict.fromkeys(["core/src/lib.rs", "cli/src/lib.rs", "app/café 1.py"], ""))
    project.write("web/index.ts")
    project.commit()
    project.write({"untracked.py": "", "log": TOOLS.replace("ROOT", str(project.root)).encode()})
    exited = [finding("it exited with status 1", code="task/exit")]
    tasks = {"a": task("failed", findings=exited, log="log"), "b": task(log="log")}
    found = [(*error.properties.values(), error.data) for error in errors(step(record(tasks)))]
    assert [(*entry[:-2], entry[-1]) for entry in found] == [
        ("core/src/lib.rs", "12", "5", "error[E0308]: mismatched types"),
        ("app/café 1.py", "7", "error: Missing return statement  [return]"),
        ("web/index.ts", "4", "11", "error TS2322: not assignable"),
        ("cli/src/lib.rs", "1", "2", "by its whole path"),
    ]
    project.write("log", "no place here")
    assert errors(step(record(tasks)))[0].data == "it exited with status 1\nno place here"


def test_a_pending_task_is_no_error_and_an_interruption_is(step):
    tasks = {"a": task("pending", pending="later", findings=[finding("known", "a.py", 1)])}
    assert errors(step(record(tasks))) == []
    assert [error.data for error in errors(step(record(tasks, "interrupted")))] == [
        "Interrupted: 1 pending"
    ]


def test_logs_are_folded_and_cannot_issue_commands(project, step):
    project.write("log", COMMANDS)
    tasks = {name: task(name, log="log", seconds=2) for name in ("failed", "passed", "reused")}
    out = step(record(tasks))
    assert out.count(COMMANDS) == 2
    assert [(command.name, command.data[:22]) for command in obeyed(out)] == [
        ("group", "passed: passed in 2.0s"),
        ("endgroup", ""),
        ("group", "failed: failed in 2.0s"),
        ("endgroup", ""),
        ("error", "failed\n::error::forged"),
    ]


def test_markup_arrives_whole(step):
    error = errors(step(all_markup()))[1]
    assert error.properties == {"file": MARKUP, "line": "3", "title": f"{MARKUP}: {MARKUP}"}
    assert error.data == f"{MARKUP}\nFix: {MARKUP}\n{MARKUP}"


def test_no_text_adds_or_hides_a_command(project, step):
    rng = random.Random(7)
    for _ in range(25):
        text = noise(rng)
        project.write(".gatewright/logs/markup.log", b"x" + text.encode(errors="replace"))
        names = [command.name for command in obeyed(step(all_markup(text)))]
        assert names == ["group", "endgroup", "error", "error", "error", "warning"], repr(text)


def test_the_summary_fits_beside_what_the_step_already_wrote(project, step):
    file = project.box / "summary.md"
    file.write_bytes(b"x" * (LIMIT - 400))
    step(every_status())
    assert file.stat().st_size <= LIMIT
    assert "x\n## ❌ Failed" in file.read_text()


def test_an_unfinished_run_says_nothing(project, step):
    assert step(record({"a": task("cancelled")}, "unfinished")) == ""
    assert not (project.box / "summary.md").exists()


def test_a_summary_that_cannot_be_written_is_only_a_warning(project, step):
    (project.box / "summary.md").mkdir()
    (warning,) = obeyed(step(record({"a": task()})))
    assert warning.name == "warning" and "summary.md" in warning.data


def test_the_shield_holds_until_its_block_ends_however_it_ends(step, capfd):
    with pytest.raises(KeyboardInterrupt), github.shield():
        print(COMMANDS, end="")
        raise KeyboardInterrupt
    print("::notice::ours")
    first = capfd.readouterr().out
    assert [command.data for command in obeyed(first)] == ["ours"]
    with github.shield():
        pass
    assert capfd.readouterr().out.split("\n")[0] != first.split("\n")[0]


def test_elsewhere_nothing_is_printed(project, capfd):
    with github.shield():
        publish(str(project.root), every_status(), "")
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def commits(project):
    """A branch whose tip merges main in, and GitHub's merge of it into a main that moved on."""
    made = {"old": project.commit("old")}
    project.git("checkout", "-q", "-b", "topic")
    project.commit("work")
    project.git("checkout", "-q", "main")
    project.commit("meanwhile")
    project.git("checkout", "-q", "topic")
    project.git("merge", "-q", "--no-ff", "main", "-m", "catch up")
    made["tip"] = git.commit(project.root)
    project.git("checkout", "-q", "main")
    made["main"] = project.commit("later")
    project.git("checkout", "-q", "-b", "merge")
    project.git("merge", "-q", "--no-ff", "topic", "-m", "merge")
    return made | {"merge": git.commit(project.root)}


@pytest.fixture
def trigger(project, commits, monkeypatch):
    def set_up(name, sha="merge", **event):
        sides = {"head": {"sha": commits["tip"]}, "base": {"sha": commits["old"], "ref": "main"}}
        (project.box / "event.json").write_text(json.dumps(event or {"pull_request": sides}))
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(project.box / "event.json"))
        monkeypatch.setenv("GITHUB_EVENT_NAME", name)
        monkeypatch.setenv("GITHUB_SHA", commits[sha])

    return set_up


def test_on_a_merge_commit_the_base_is_its_first_parent(project, commits, trigger):
    trigger("pull_request")
    assert github.base(str(project.root)) == commits["main"]
    (project.box / "event.json").unlink()
    assert github.base(str(project.root)) == commits["main"]


def test_on_the_branch_itself_the_base_is_the_base_branch(project, commits, trigger):
    trigger("pull_request")
    project.git("checkout", "-q", "topic")
    assert github.base(str(project.root)) == commits["old"]
    project.git("update-ref", "refs/remotes/origin/main", "main")
    assert github.base(str(project.root)) == "origin/main"


def test_pull_request_target_has_a_base_only_with_the_change_checked_out(project, commits, trigger):
    trigger("pull_request_target", sha="main")
    assert github.base(str(project.root)) == commits["main"]
    project.git("checkout", "-q", "main")
    assert github.base(str(project.root)) is None


def test_a_merge_queue_has_a_base_and_a_push_has_none(project, commits, trigger):
    trigger("merge_group", merge_group={"base_sha": commits["main"], "base_ref": "refs/heads/main"})
    assert github.base(str(project.root)) == commits["main"]
    project.git("update-ref", "refs/remotes/origin/main", commits["old"])
    assert github.base(str(project.root)) == "origin/main"
    trigger("push", before=commits["old"])
    assert github.base(str(project.root)) is None


def test_a_shallow_clone_gets_the_exact_fix(project, commits, trigger):
    trigger("pull_request")
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(project.box / "shallow"))
    root = str(Project(project.box, "shallow").root)
    assert github.base(root) == commits["main"]
    with pytest.raises(Refusal, match="give actions/checkout `fetch-depth: 0`"):
        git.merge_base(root, github.base(root))
