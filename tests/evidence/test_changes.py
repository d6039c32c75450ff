import random

import pytest

from gatewright.workspace.changes import changed_lines

TEN = "".join(f"line {n}\n" for n in range(1, 11))
EDITED = TEN.replace("line 5", "five")


def test_committed_staged_unstaged_and_untracked_lines_all_count(project):
    project.write({"a": TEN, "b": TEN + "b\n", "c": TEN + "c\n", ".gitignore": "ignored\n"})
    base = project.commit()
    project.write("a", EDITED)
    project.commit()
    project.write("b", EDITED + "b\n")
    project.git("add", "b")
    project.write({"c": TEN + "no newline", "new": "x\ny", "empty": "", "ignored": "x"})
    (project.root / "link").symlink_to("a")
    assert changed_lines(project.root, base) == {"a": {5}, "b": {5}, "c": {11}, "new": {1, 2}}


def test_a_rename_changes_only_its_edited_lines_and_a_deletion_none(project):
    project.write({"old": TEN, "gone": "x\n", "shorter": "p\nq\n"})
    base = project.commit()
    project.git("mv", "old", "new")
    project.git("rm", "gone")
    project.write({"new": EDITED, "shorter": "p\n"})
    assert changed_lines(project.root, base) == {"new": {5}}


@pytest.mark.parametrize("name", ["é ü.py", 'q"uote', "tab\there", "back\\slash", "b/b", "sp ace"])
def test_any_name_and_any_text(project, name):
    project.write(name, "a\n")
    base = project.commit()
    project.write(name, b"a\n++ b/other\n@@ -1 +90 @@\n\x00\xff\r\x0c\n")
    assert changed_lines(project.root, base) == {name: {2, 3, 4}}


def test_the_users_configuration_changes_nothing(project, monkeypatch):
    project.write({"sub/é": TEN, "outside": TEN, ".gitattributes": "* -diff\n"})
    base = project.commit()
    project.write({"sub/é": EDITED.replace("line 7", "seven"), "outside": EDITED, "sub/new": "x"})
    for setting in (
        *("diff.noprefix=true", "diff.mnemonicPrefix=true", "diff.context=5", "color.ui=always"),
        *("diff.interHunkContext=9", "diff.external=false", "core.quotePath=false"),
        *("diff.relative=false", "status.showUntrackedFiles=no", "diff.suppressBlankEmpty=true"),
    ):
        project.git("config", *setting.split("="))
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u4")
    assert changed_lines(project.root / "sub", base) == {"é": {5, 7}, "new": {1}}


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_git_takes_on_trust_is_compared(project, flag):
    project.write({"a": TEN, "b": TEN})
    base = project.commit()
    project.git("update-index", flag, "a", "b")
    project.write("a", EDITED)
    assert changed_lines(project.root, base) == {"a": {5}}


def test_exactly_the_inserted_lines_are_found(project):
    chance = random.Random(7)
    project.write({f"f{n}": "".join(f"{n}.{k}\n" for k in range(40)) for n in range(30)})
    base, wanted = project.commit(), {}
    for n in range(30):
        lines = [f"{n}.{k}" for k in range(40) if chance.random() > 0.2]
        for k in range(chance.randint(1, 9)):
            lines.insert(chance.randint(0, len(lines)), f"+new {k}")
        project.write(f"f{n}", "\n".join(lines) + "\n")
        wanted[f"f{n}"] = {number for number, line in enumerate(lines, 1) if "new" in line}
    assert changed_lines(project.root, base) == wanted
